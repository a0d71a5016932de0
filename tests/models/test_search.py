"""Beam search against exhaustive search, the choice of its length penalty, and its limit on length."""

import json
from itertools import product

import pytest
import sacrebleu
import torch

from models.opened import search
from models.tiny_published import write_model
from support import Experiment, bleu_rows, lines, read_table, tiny_params
from synmt import api
from synmt.base.files import read_json, write_lines
from synmt.config.schema import Decoding
from synmt.inference.export import export
from synmt.inference.trained import Trained
from synmt.models import create_model
from synmt.models.published.codec import ID_OFFSET
from synmt.models.published.model import PublishedModel
from synmt.opennmt.batches import Examples
from synmt.subwords.arrays import Rows
from synmt.subwords.vocabulary import END, PADDING, SPECIALS, START, UNKNOWN, Vocabulary
from synmt_plugins.methods.transformer import Transformer, TransformerSettings

TRAINED = {"method": "transformer", "layers": 1, "dropout": 0.0, "learning_rate": 0.01, "warmup": 30}
TRAINED |= {"updates": 500, "validate_every": 250}
LIMIT = 5
PENALTIES = (0.0, 1.0, 2.5)
WORDS = Vocabulary([*SPECIALS, "a", "b"])


def every_output(words, end):
    """Each one that ends within the limit, and each one that is cut there."""
    ended = [[*start, end] for length in range(LIMIT) for start in product(words, repeat=length)]
    return ended + [list(cut) for cut in product(words, repeat=LIMIT)]


def random_model(never=(UNKNOWN, PADDING, START)):
    torch.manual_seed(1)
    options = Transformer(TransformerSettings(layers=1, size=8, feed_forward=8, heads=2)).network([WORDS.tokens])
    model = create_model(options, WORDS, WORDS)
    model.network.eval().generator.bias.data[END] = -1  # or the empty translation would always win
    model.network.generator.bias.data[list(never)] = -1e9
    return model


def examples_of(sources):
    return Examples(Rows.of(sources), [Rows.of(sources)], Rows.of([[]] * len(sources)), {})


@torch.no_grad()
def test_a_wide_beam_finds_what_exhaustive_search_finds():
    model, outputs = random_model(), every_output([4, 5], END)
    sources = [[4], [5, 4], [4, 4, 5], [5, 5, 5, 4]]

    def log_probability(source, output):
        target = torch.tensor([[START, *output]])[..., None]
        states = model.network(torch.tensor([source])[..., None], target, torch.tensor([len(source)]))[0]
        return model.network.generator(states)[0].log_softmax(-1)[range(len(output)), output].sum().item()

    scores = [[log_probability(source, output) for output in outputs] for source in sources]
    winners = []
    for penalty in PENALTIES:
        # OpenNMT-py's length counts the start token too.
        best = [max(zip(outputs, row, strict=True), key=lambda o: o[1] / (len(o[0]) + 1) ** penalty) for row in scores]
        winners.append([[number for number in output if number != END] for output, _ in best])
        decoding = Decoding(beam=64, length_penalty=penalty, max_length=LIMIT)
        assert search(model, examples_of(sources), decoding) == winners[-1]
    assert winners[0] != winners[1] != winners[2]


@torch.no_grad()
def test_so_does_a_published_models_even_if_it_asks_to_stop_early(tmp_path):
    write_model("t5", tmp_path / "t5", ["the dog sleeps", "der Hund schläft"])
    saved = tmp_path / "t5/generation_config.json"
    saved.write_text(json.dumps(read_json(saved) | {"early_stopping": True, "num_beams": 4}))
    model = PublishedModel.adopt(tmp_path / "t5", ["en", "de"], None, None)
    theirs, words, end = model.network.model.eval(), [5, 6], 1
    theirs.generation_config.suppress_tokens = sorted(set(range(theirs.config.vocab_size)) - {*words, end})
    source, outputs = model.codec.encode("source", "the dog", []).ids, every_output(words, end)
    inputs = torch.tensor([source]) - ID_OFFSET
    scores = {tuple(ids): -len(ids) * theirs(inputs, labels=torch.tensor([ids])).loss.item() for ids in outputs}

    winners = set()
    for penalty in PENALTIES:
        best = max(scores, key=lambda ids: scores[ids] / len(ids) ** penalty)
        winners.add(best)
        (found,) = model.search(examples_of([source]), Decoding(beam=64, length_penalty=penalty, max_length=LIMIT))
        assert [number - ID_OFFSET for number in found] == [number for number in best if number != end]
    assert len(winners) > 1

    (hypotheses,) = model.all_hypotheses(examples_of([source]), Decoding(beam=8, length_penalty=0, max_length=LIMIT))
    assert len(hypotheses) == 8
    for ids, log_probability, length in hypotheses:
        output = (*(number - ID_OFFSET for number in ids), end)
        assert (log_probability, length) == pytest.approx((scores[output], len(output)), abs=1e-4)


def test_the_default_limit_follows_each_source_whatever_its_batch():
    endless = random_model(never=(UNKNOWN, PADDING, START, END))
    found = search(endless, examples_of([[4] * 95, [4] * 9, [], [4] * 10]), Decoding(beam=1))
    assert list(map(len, found)) == [310, 40, 0, 70]


def test_each_model_gets_the_penalty_that_is_best_on_validation_data(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    params = tiny_params(tmp_path, systems={"model": TRAINED})

    def bleu(penalty):
        experiment = Experiment(params | {"decoding": {"length_penalty": penalty}, "evaluation": {"test": False}})
        output = lines(experiment.make("translations/model/seed1") / "valid.out")
        return sacrebleu.corpus_bleu(output, [lines(tmp_path / "corpus/valid.de")]).score

    fixed = [bleu(penalty) for penalty in (0, 0.5, 1, 1.5, 2, 3)]
    assert bleu("auto") >= max(fixed) > min(fixed)


def test_the_choice_ignores_the_test_set_and_goes_into_the_report_and_the_export(tmp_path, monkeypatch, caplog):
    monkeypatch.chdir(tmp_path)
    params = tiny_params(tmp_path, systems={"model": TRAINED}, decoding={"beam": 4})
    params["data"]["keep_out"] = []
    Experiment(params).finish()
    (shown,) = read_table(tmp_path / "results/tables/length-penalty.tsv")
    chosen = float(shown["by seed"])
    assert chosen != 1
    assert {float(row["length_penalty"]) for row in bleu_rows(tmp_path)} == {chosen}

    export(Trained(tmp_path, "model", None), tmp_path / "exported")
    saved = read_json(tmp_path / "exported/synmt.json")
    assert saved["settings"]["decoding"] == {"beam": 4, "length_penalty": chosen, "max_length": None}
    sources = lines(tmp_path / "corpus/test.en")
    assert list(api.load("exported").translate(sources)) == lines(
        tmp_path / "artifacts/translations/model/seed1/test.out"
    )

    def translated(engine, **decoding):
        saved["settings"]["decoding"] |= decoding
        (tmp_path / "exported/synmt.json").write_text(json.dumps(saved))
        return "".join(api.load("exported", engine=engine).translate(sources))

    for engine in ("opennmt", "ctranslate2"):
        assert len(translated(engine, length_penalty=3)) > len(translated(engine, length_penalty=1))
    caplog.clear()
    translated("ctranslate2", max_length=2)
    assert "was cut at 2 subwords" in caplog.text

    write_lines(tmp_path / "corpus/test.de", ["Ja."] * len(sources))
    again = Experiment(params).make("translations/model/seed1")
    assert read_json(again / "report.json")["test"]["length_penalty"] == chosen
