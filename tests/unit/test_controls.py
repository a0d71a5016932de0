import pytest

from synmt.base.errors import SynmtError
from synmt.config.load import read_config
from synmt.plan import Plan
from synmt.plugin.registry import METHODS, installed
from synmt.verdicts.controls import find_controls
from synmt_plugins.methods.continued import Continued

ALIGNER = {"method": "syntaligner", "from": "base"}
SYSTEMS = {
    "base": {"method": "transformer"},
    "deep": {"method": "transformer", "layers": 3},
    "more": {"method": "continued", "from": "base"},
    "aligner": ALIGNER,
    "shuffled": ALIGNER | {"trees": "shuffled"},
    "other-parser": ALIGNER | {"trees": "benepar"},
    "other-variant": ALIGNER | {"variant": "src", "trees": "right"},
    "longer": ALIGNER | {"updates": 99},
    "other-parent": ALIGNER | {"from": "deep"},
    "named": {"method": "transformer", "dropout": 0.3, "control": "base"},
    "rnn": {"method": "seq2seq"},
    "reader": {"method": "parse2seq"},
    "wide-reader": {"method": "parse2seq", "size": 256},
    "two": {"method": "multisource", "binarize": True},
    "two-words": {"method": "multisource", "second": "words"},
}


def controls(entries, parser="spacy", **sections):
    parsing = {"parsers": {"en": {"parser": "spacy"}, "de": {"parser": parser}}}
    config = read_config(
        {"data": {"corpus": "toy", "langs": ["en", "de"]}, "parsing": parsing, "systems": entries} | sections
    )
    return {system.name: find_controls(system, config) for system in config.systems}


def test_each_method_is_compared_with_its_proper_control_and_its_baseline():
    found = {name: own for name, own in controls(SYSTEMS).items() if not own.is_plain}
    assert {
        name: (own.control and own.control.name, own.baseline and own.baseline.name) for name, own in found.items()
    } == {
        "aligner": ("more", "base"),
        "shuffled": ("more", "base"),
        "other-parser": ("more", "base"),
        "other-variant": ("more", "base"),
        "longer": (None, "base"),
        "other-parent": (None, "deep"),
        "named": ("base", "base"),
        "reader": ("rnn", "rnn"),
        "wide-reader": (None, None),
        "two": ("two-words", "rnn"),
    }
    assert [name for name, own in found.items() if own.lacks_control] == ["longer", "other-parent", "wide-reader"]


def test_a_system_on_control_trees_differs_in_its_trees_alone():
    found = {name: [other.name for other in its.on_control_trees] for name, its in controls(SYSTEMS).items()}
    assert {name: others for name, others in found.items() if others} == {
        "aligner": ["shuffled"],
        "other-parser": ["shuffled"],
    }
    assert controls(SYSTEMS, parser="balanced")["aligner"].on_control_trees == []


def test_without_the_two_encoder_control_the_plain_rnn_is_one():
    assert controls({name: SYSTEMS[name] for name in ("rnn", "two")})["two"].control.name == "rnn"


def test_a_plugin_that_extends_a_baseline_is_a_method_and_no_control(monkeypatch):
    monkeypatch.setitem(installed(METHODS), "noise", lambda: type("Noise", (Continued,), {}))
    found = controls({"noisy": {"method": "noise", "from": "base"}} | SYSTEMS)
    assert (found["noisy"].is_plain, found["noisy"].control.name, found["aligner"].control.name) == (
        False,
        "more",
        "more",
    )


def test_each_value_of_a_sweep_has_its_own_control():
    more = {"deep-more": {"method": "continued", "from": "deep"}}
    found = controls(SYSTEMS | more, sweeps={"aligner": {"from": ["base", "deep", "named"]}})
    names = [found[f"aligner@from={parent}"].control for parent in ("base", "deep", "named")]
    assert [control and control.name for control in names] == ["more", "deep-more", None]


def test_one_line_gives_each_primary_the_rungs_that_it_can_see_and_lacks():
    entries = {
        "base": {"method": "transformer"},
        "features": {"method": "features", "dropout": 0.3, "control": "base"},
        "listed": {"method": "features", "dropout": 0.3, "trees": "lexical"},
        "pascal": {"method": "pascal"},
        "aligner": ALIGNER,
        "aligner-right": ALIGNER | {"trees": "right"},
        "exploratory": {"method": "multitask"},
    }
    found = controls(
        entries, evaluation={"primary": ["features", "pascal", "aligner"], "controls": ["tagged", "lexical"]}
    )
    assert list(found) == [*entries, "features-tagged", "pascal-tagged"]
    assert [other.name for other in found["features"].on_control_trees] == ["listed", "features-tagged"]
    assert found["features-tagged"].control.name == "base"


@pytest.mark.parametrize(
    ("entry", "rungs", "message"),
    [
        ({}, ["taged"], "Did you mean `tagged`"),
        ({}, ["spacy"], "not a kind of control trees"),
        ({"dropout": 0.3}, ["tagged"], "adds a system named `a-tagged`"),
        ({"parser": "big"}, [], "systems.a-tagged.parser: no parser is named 'big'"),
        ({"parser": "lexical"}, [], "reuses a real parser's trees"),
        ({"parser": "conllu"}, [], "under `parsing.named`, and give the system `parser: mine`"),
        ({"trees": "conllu"}, [], "systems.a-tagged.trees: `conllu` needs settings of its own, so remove this key"),
    ],
)
def test_wrong_rungs_and_parsers_are_refused(entry, rungs, message):
    with pytest.raises(SynmtError, match=message):
        controls(
            {"a": {"method": "features"}, "a-tagged": {"method": "features", **entry}}, evaluation={"controls": rungs}
        )


def test_a_sweep_is_planned_where_trees_are_read_only_in_training():
    systems = {name: {"method": name} for name in ("transformer", "multitask")}
    params = {"data": {"corpus": "toy", "langs": ["en", "de"]}, "systems": systems}
    params |= {"parsing": {"parsers": {"en": {"parser": "spacy"}}}, "sweeps": {"multitask": {"tree_noise": [0.3]}}}
    assert "constructions" in Plan(read_config(params)).analyses
