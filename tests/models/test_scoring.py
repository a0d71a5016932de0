"""Scores of given translations, n-best lists and ensembles, for synmt's own models."""

import contextlib
import math
import re
import shutil
from pathlib import Path

import pytest
import sacrebleu
import torch

from models.opened import opened, whole_batch
from support import Experiment, lines, read_table, run, tiny_params, write_params
from synmt import api
from synmt.base.errors import SynmtError
from synmt.base.files import read_json, write_lines
from synmt.config.schema import Decoding
from synmt.engine.store import STORE
from synmt.inference.export import export
from synmt.inference.trained import Trained
from synmt.models import load_ensemble
from synmt.opennmt.batches import Examples
from synmt.subwords.arrays import Rows

pytestmark = pytest.mark.xdist_group("scoring")

LEARNS = {"updates": 100, "validate_every": 100, "learning_rate": 0.02, "dropout": 0}
SYSTEMS = {
    "transformer": {"method": "transformer", **LEARNS},
    "two": {"method": "multisource", **LEARNS},
    **{name: {"method": name, "max_seeds": 1} for name in ("multisource-transformer", "pascal", "lightconv")},
    "mg-sa": {"method": "mg-sa", "heads": 4, "max_seeds": 1},
    "features": {"method": "features", "from": "transformer", "max_seeds": 1, "learning_rate": 0.01},
    "multitask": {"method": "multitask", "from": "transformer", "max_seeds": 1, "learning_rate": 0.01},
    "continued": {"method": "continued", "from": "transformer", "max_seeds": 1, "learning_rate": 0.01},
}
SYSTEMS["pascal"]["trees"] = "chain"
EVALUATION = {"test": False, "ensembles": ["transformer"]}
ALL = pytest.mark.parametrize("name", [name for name in SYSTEMS if name != "continued"])


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    folder = tmp_path_factory.mktemp("scoring")
    params = tiny_params(folder, systems=SYSTEMS, seeds=[1, 2], evaluation=EVALUATION)
    params["analysis"]["inputs"] = False
    with contextlib.chdir(folder):
        experiment = Experiment(params)
        experiment.finish()
        experiment.sources, experiment.targets = (lines(Path(f"corpus/valid.{lang}")) for lang in ("en", "de"))
        yield experiment


@ALL
def test_scores_are_the_teacher_forced_loss_and_do_not_depend_on_the_batch(finished, name):
    translator = api.load(name)
    together = list(translator.score(finished.sources, finished.targets))
    alone = [next(translator.score([s], [t])) for s, t in zip(finished.sources, finished.targets, strict=True)]
    assert together == pytest.approx(alone, abs=1e-3)
    model, examples = opened(finished, name)
    assert sum(together) == pytest.approx(-model.network.loss(whole_batch(examples)).item(), rel=1e-5)


def test_scores_are_stock_opennmts_gold_scores_also_from_an_export_and_by_ctranslate2(finished, tmp_path):
    files = ["-src", "artifacts/subwords/valid/source.txt", "-tgt", "artifacts/subwords/valid/target.txt"]
    model = ["-model", "artifacts/models/transformer/seed1/model.pt", "-self_attn_type", "scaled-dot"]
    stock = run(".", "onmt_translate", *model, *files, "-verbose", "-max_length", "5", "-output", tmp_path / "out")
    expected = list(map(float, re.findall(r"^GOLD SCORE: (\S+)$", stock.stdout + stock.stderr, re.MULTILINE)))

    export(Trained(Path(), "transformer", None), tmp_path / "model")
    printed = run(".", "synmt", "score", tmp_path / "model", "corpus/valid.en", "corpus/valid.de").stdout
    assert list(map(float, printed.split())) == pytest.approx(expected, abs=1e-3)
    fast = api.load(tmp_path / "model", engine="ctranslate2")
    assert list(fast.score(finished.sources, finished.targets)) == pytest.approx(expected, abs=1e-3)
    assert [found[0].text for found in fast.n_best(finished.sources, 3)] == list(fast.translate(finished.sources))


def test_a_blank_source_has_only_the_blank_translation(finished):
    scores = list(api.load("transformer").score(["", "", "The dog."], ["", "Der Hund.", ""]))
    assert scores[:2] == [0, -math.inf]
    assert -math.inf < scores[2] < -1


@ALL
def test_the_first_of_an_n_best_list_is_the_plain_translation(finished, name):
    found = list(api.load(name).n_best([*finished.sources, ""], 3))
    assert [own[0].text for own in found] == [*lines(Path(f"artifacts/translations/{name}/seed1/valid.out")), ""]
    assert {len(own) for own in found[:-1]} == {3}
    assert all(own[0].score >= own[1].score >= own[2].score for own in found[:-1])


def test_n_best_lines_have_moses_format_and_a_split_line_has_one_list(finished):
    text = f"{finished.sources[0]}\n\n{' '.join(finished.sources)}\n"
    printed = run(".", "synmt", "translate", "transformer", "--n-best", "2", stdin=text).stdout.splitlines()
    numbers, texts, scores = zip(*(line.split(" ||| ") for line in printed), strict=True)
    assert numbers == ("0", "0", "1", "2", "2")
    assert [texts[0], texts[2], texts[3]] == list(api.load("transformer").translate(text.splitlines()))
    assert float(scores[3]) >= float(scores[4])
    with pytest.raises(SynmtError, match="as many entries as there are beams, which is 3"):
        api.load("transformer").n_best(["a"], 4)


@ALL
def test_an_ensemble_of_one_model_with_itself_is_that_model(finished, name):
    model, examples = opened(finished, name)
    twice = load_ensemble([Path(f"artifacts/models/{name}/seed1")] * 2)
    decoding = Decoding(beam=3, max_length=15)
    assert twice.search(examples, decoding) == model.search(examples, decoding)
    assert twice.log_probabilities(examples) == pytest.approx(model.log_probabilities(examples), abs=1e-3)


@pytest.mark.parametrize("name", ["transformer", "two"])
def test_an_ensemble_searches_and_scores_with_the_mean_of_its_members_probabilities(finished, name):
    _, examples = opened(finished, name)
    ensemble = load_ensemble([Path(f"artifacts/models/{name}/seed{seed}") for seed in (1, 2)])
    batch = whole_batch(examples)
    with torch.no_grad():
        networks = [network.eval() for network in (ensemble.network, *ensemble.partners)]
        mean = sum(network.generator(network.states(batch)).softmax(-1) for network in networks) / 2
    targets = batch["tgt"][:, 1:]
    expected = mean.gather(2, targets).log().masked_fill(targets == 1, 0).sum((1, 2))
    assert ensemble.log_probabilities(examples) == pytest.approx(expected.tolist(), abs=1e-3)

    best = [found[0] for found in ensemble.n_best(examples, Decoding(beam=3, max_length=60))]
    searched = Examples(examples.words, examples.streams, Rows.of([h.ids for h in best]), {})
    scored = zip(best, ensemble.log_probabilities(searched), strict=True)
    ended = [(found.log_probability, score) for found, score in scored if len(found.ids) < 60]
    assert len(ended) > 5
    assert [by_search for by_search, _ in ended] == pytest.approx([score for _, score in ended], abs=1e-3)


def test_an_exported_ensemble_translates_as_the_experiments_does(finished, tmp_path):
    run(".", "synmt", "export", "transformer", tmp_path / "all", "--ensemble")
    expected = list(api.load("transformer", ensemble=True).n_best(finished.sources, 1))
    assert list(api.load(tmp_path / "all").n_best(finished.sources, 1)) == expected
    assert expected != list(api.load("transformer").n_best(finished.sources, 1))
    assert "an ensemble of 2 models" in (tmp_path / "all/README.md").read_text()
    for source, options, message in [
        (tmp_path / "all", {"engine": "ctranslate2"}, "cannot run an ensemble"),
        ("pascal", {"ensemble": True}, "has only one finished model"),
        ("transformer", {"ensemble": True, "seed": 1}, "do not name one"),
    ]:
        with pytest.raises(SynmtError, match=message):
            api.load(source, **options)


def test_the_report_scores_the_ensemble_that_a_user_gets(finished):
    output = lines(Path("artifacts/translations/transformer/ensemble/valid.out"))
    assert output == list(api.load("transformer", ensemble=True).translate(finished.sources))
    assert output != lines(Path("artifacts/translations/transformer/seed1/valid.out"))
    (row,) = read_table(Path("results/tables/ensembles.tsv"))
    assert row["ensemble"] == f"{sacrebleu.corpus_bleu(output, [finished.targets]).score:.2f}"

    params = finished.config.params.model_dump(exclude_unset=True)
    for name, message in {"pascal": "`pascal` has only one model", "pascall": "Did you mean `?pascal"}.items():
        with pytest.raises(SynmtError, match=f"evaluation.ensembles: .*{message}"):
            Experiment(params | {"evaluation": {"ensembles": [name]}})


def test_fine_tuned_features_and_multitask_have_continued_as_their_control_and_learn_their_new_weights(finished):
    study = finished.plan.analyses["verdicts"].step
    assert [study.systems[name].control for name in ("features", "multitask")] == ["continued"] * 2
    tables = opened(finished, "features")[0].network.encoder.embeddings.emb_luts
    assert [bool(table.weight.any()) for table in tables] == [True] * 3
    assert api.load("multitask")._bundle.trees is None
    before, after = read_json(Path("artifacts/models/multitask/seed1/report.json"))["second_loss"]
    assert after < 0.95 * before


def test_files_of_different_lengths_are_refused_with_the_file_and_the_line(finished, tmp_path):
    write_lines(tmp_path / "short", finished.targets[:10])
    result = run(".", "synmt", "score", "transformer", "corpus/valid.en", tmp_path / "short", check=False)
    assert f"corpus/valid.en has 12 lines and {tmp_path}/short has 10, so line 11 of corpus/valid.en" in result.stderr
    assert not result.stdout


def test_a_finished_model_is_used_while_the_rest_of_its_run_goes_on(tmp_path, monkeypatch, caplog):
    monkeypatch.chdir(tmp_path)
    params = tiny_params(tmp_path, seeds=[1, 2], evaluation={"test": False})
    Experiment(params).finish()
    sources = lines(Path("corpus/valid.en"))
    old = list(api.load("transformer").n_best(sources, 1))
    params["systems"]["transformer"]["updates"] = 30
    write_params(tmp_path, params)
    experiment = Experiment(params)
    with STORE.claim():
        assert list(api.load("transformer").n_best(sources, 1)) == old
        assert "has not finished `transformer`" in caplog.text
        experiment.make("scores/transformer/seed1")
        new = list(api.load("transformer").n_best(sources, 1))
        assert [found[0].text for found in new] == lines(
            experiment.make("translations/transformer/seed1") / "valid.out"
        )
        assert new != old
    assert list(api.load("transformer").n_best(sources, 1)) == old
    shutil.rmtree("artifacts")
    export(Trained(tmp_path, "transformer", None), tmp_path / "early")
    assert list(api.load(tmp_path / "early").n_best(sources, 1)) == new
    with pytest.raises(SynmtError, match="no finished model of that name"):
        api.load("transformer", seed=2)
