"""The systems and the sizes that `synmt init` proposes."""

import re
from pathlib import Path

import pytest
from ruamel.yaml import YAML

from synmt.base.errors import SynmtError
from synmt.base.files import write_lines
from synmt.config.ladder import with_control_trees
from synmt.config.load import read_config
from synmt.config.systems import read_systems
from synmt.corpus.formats import Reading
from synmt.experiment.budget import CorpusSize, fit_budget
from synmt.experiment.folder import presets
from synmt.experiment.own_data import OwnData, Wishes, params_for
from synmt.experiment.proposal import propose_systems
from synmt.plan import Plan
from synmt.template import TEMPLATE
from synmt.verdicts.controls import find_controls

KYOTO = CorpusSize(pairs=20_000, words=450_000, characters=200, valid_pairs=1000, test_pairs=1000)
WMT = CorpusSize(pairs=4_500_000, words=110_000_000, characters=200, valid_pairs=2000, test_pairs=2000)


@pytest.fixture(autouse=True)
def machine(monkeypatch):
    """Two cores, each of which trains a model of size 128 on 5,000 tokens a second."""
    speed = {"tokens": 5000}
    monkeypatch.setattr("os.sched_getaffinity", lambda _: {0, 1})
    monkeypatch.setattr("synmt.experiment.budget.local_gpus", list)
    monkeypatch.setattr(
        "synmt.experiment.budget._tokens_a_second", lambda shape, *_: speed["tokens"] * 128 / shape.size
    )
    return speed


@pytest.fixture
def proposed(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def config(source, preset=None, target="et", **wishes):
        files = [Path(f"a.{lang}") for lang in (source, target)]
        for path in files:
            write_lines(path, (f"sentence {number}" for number in range(100)))
        corpus = OwnData({"train": files}, Reading((source, target)))
        template = presets()[preset] if preset else TEMPLATE / "workflow" / "own-data.yaml"
        text = params_for(corpus, {path: path.name for path in files}, template, None if preset else Wishes(**wishes))
        return read_config(YAML(typ="safe").load(text))

    return config


def budget(corpus, hours, methods=("features",)):
    entries = propose_systems(methods)
    with_rung = with_control_trees(entries, read_systems(entries, {}), None, ["tagged"])
    return fit_budget(corpus, read_systems(with_rung, {}), 3, hours)


def test_the_default_is_one_method_with_its_control_and_control_trees(proposed):
    config = proposed("en", target="de")
    assert [system.name for system in config.systems] == [
        "transformer",
        "features",
        "features-tagged",
        "features-lexical",
    ]
    assert config.params.evaluation.primary == ["features"]
    assert list(config.parsers) == ["en"]
    assert list(config.params.defaults) == ["transformer", "rnn", "finetune"]  # for systems that are added later


def test_each_method_comes_with_its_control_and_control_trees(proposed):
    expected = {
        "multisource-transformer": ("multisource-transformer-control", "tagged", "lexical"),
        "features": ("transformer", "tagged", "lexical"),
        "multitask": ("transformer", "tagged", "lexical"),
        "pascal": ("transformer", "chain"),
        "mg-sa": ("transformer", "tagged", "lexical"),
        "syntaligner": ("transformer-continued", "tagged"),
        "parse2seq": ("seq2seq", "tagged", "lexical"),
        "multisource": ("multisource-control", "tagged", "lexical"),
    }
    config, found = proposed("en", target="de", methods=list(expected)), {}
    for system in config.systems:
        controls = find_controls(system, config)
        if trees := [other.trees for other in controls.on_control_trees]:
            found[system.method_name] = (controls.control.name, *trees)
    assert found == expected
    assert config.params.evaluation.primary == list(expected)
    assert "models/syntaligner/seed3" in [job.name for job in Plan(config).jobs]


@pytest.mark.parametrize(
    ("source", "wishes", "message"),
    [
        ("hu", {"methods": ["pascal"]}, "`pascal` needs dependency heads, and benepar gives none"),
        ("en", {"methods": ["featurs"]}, "--methods.*features"),
        ("en", {"methods": ["transformer"]}, "`transformer` is a baseline"),
        ("en", {"parser": "spacey"}, "spacy"),
        ("hu", {"parser": "spacy"}, "--parser spacy cannot parse `hu`"),
        ("en", {"hours": 0.01}, "need at least 0.1 hours"),
    ],
)
def test_a_wish_that_cannot_be_met_is_refused(proposed, source, wishes, message):
    with pytest.raises(SynmtError, match=message):
        proposed(source, **wishes)


def test_a_flag_chooses_the_parser(proposed):
    assert proposed("en", parser="benepar").parsers["en"].name == "benepar"


@pytest.mark.parametrize("hours", [0.5, 1, 4])
def test_the_trainings_fill_the_budget(hours):
    fitted = budget(KYOTO, hours)
    model = fitted.defaults["transformer"]
    training_hours = 5 * model["updates"] * model["batch_tokens"] / (5000 * 128 / model["size"]) / 3600  # nine on two
    assert 0.6 * hours < training_hours < fitted.hours <= hours


def test_a_slower_machine_or_more_systems_get_a_shorter_training_and_less_dropout(machine):
    usual = budget(KYOTO, 4)
    assert budget(KYOTO, 4, ["features", "multitask"]).epochs < usual.epochs / 2
    machine["tokens"] = 1000
    slower = budget(KYOTO, 4)
    assert slower.epochs < usual.epochs / 2
    assert slower.defaults["transformer"]["dropout"] < usual.defaults["transformer"]["dropout"]


def test_the_corpus_limits_the_model_and_its_epochs_however_long_the_budget():
    fitted = budget(KYOTO, 1000)
    assert (fitted.defaults["transformer"]["size"], round(fitted.epochs)) == (128, 60)
    assert fitted.hours < 20
    assert budget(WMT, 10_000).defaults["transformer"]["size"] == 512


def test_the_hours_that_a_refusal_names_are_enough():
    with pytest.raises(SynmtError, match="need at least") as refusal:
        budget(WMT, 1)
    hours = float(re.search(r"at least ([\d.]+) hours", str(refusal.value))[1])
    assert 1 <= budget(WMT, hours).epochs < 1.5


def test_without_a_budget_a_large_corpus_gets_the_time_that_it_needs():
    assert budget(KYOTO, None).hours <= 2
    assert round(budget(WMT, None).epochs) == 5


def test_a_preset_keeps_its_systems_that_need_no_target_trees(proposed, caplog):
    names = [system.name for system in proposed("en", "multi30k-quick").systems]
    assert {"transformer", "multisource-lex"} <= set(names)
    assert not [name for name in names if name.startswith(("syntaligner", "features"))]
    assert "no parser for `et`, so these systems are left out: transformer-continued, syntaligner-" in caplog.text


@pytest.mark.parametrize(("source", "parsers"), [("ar", []), ("he", []), ("pl", ["pl"])])
def test_a_parser_for_segmented_text_is_not_chosen_for_raw_text(proposed, source, parsers):
    assert list(proposed(source).parsers) == parsers


@pytest.mark.parametrize("lang", "ca da de el en es fi fr hr it ko lt mk nb nl no pl pt ro ru sl sv uk".split())
def test_each_language_of_spacy_gets_a_pipeline_with_a_checksum(proposed, lang):
    (download,) = (job.step for job in Plan(proposed(lang)).jobs if job.step.rule == "download")
    assert download.resource.startswith(lang.replace("no", "nb"))
    assert len(download.sha256) == 64


def test_a_pipelines_own_packages_are_named_by_init_and_asked_for_before_the_run(proposed, monkeypatch, caplog):
    monkeypatch.setattr("synmt.plugin.parser.is_installed", lambda name: name == "spacy")
    config = proposed("ja")
    assert "Before you run, install what that needs: pip install sudachipy sudachidict-core" in caplog.text
    with pytest.raises(SynmtError, match=r"parsing\.parsers\.ja: .* `pip install sudachipy sudachidict-core`"):
        Plan(config)
    params = proposed("en").params.model_dump(exclude_unset=True)
    params["parsing"]["parsers"]["en"]["model"] = "en_core_web_trf"
    with pytest.raises(SynmtError, match="pip install 'spacy-curated-transformers<1'"):
        Plan(read_config(params))
