"""The systems that `synmt init` proposes when the target language has no parser."""

from pathlib import Path

import pytest
from ruamel.yaml import YAML

from synmt.base.files import write_lines
from synmt.config.load import read_config
from synmt.corpus.formats import Reading
from synmt.experiment.folder import presets
from synmt.experiment.own_data import OwnData, params_for
from synmt.plan import Plan
from synmt.template import TEMPLATE
from synmt.verdicts.controls import find_controls


@pytest.fixture
def proposed(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def config(source, preset=None):
        files = [Path(f"a.{lang}") for lang in (source, "fi")]
        for path in files:
            write_lines(path, (f"sentence {number}" for number in range(100)))
        corpus = OwnData({"train": files}, Reading((source, "fi")))
        template = presets()[preset] if preset else TEMPLATE / "workflow" / "own-data.yaml"
        text = params_for(corpus, {path: path.name for path in files}, template, resize=not preset)
        return read_config(YAML(typ="safe").load(text))

    return config


def test_each_source_method_comes_with_its_control_and_control_trees(proposed):
    config, found = proposed("en"), {}
    for system in config.systems:
        controls = find_controls(system, config)
        if trees := [other.trees for other in controls.on_control_trees]:
            found[system.method_name] = (controls.control.name, *trees)
    assert found == {
        "multisource-transformer": ("multisource-transformer-words", "shuffled"),
        "features": ("transformer", "shuffled"),
        "multitask": ("transformer", "shuffled"),
        "pascal": ("transformer", "chain"),
    }
    assert config.params.evaluation.primary == ["multisource-transformer", "features"]
    assert "models/pascal/seed3" in [job.name for job in Plan(config).jobs]


def test_pascal_is_left_out_where_the_parser_gives_no_heads(proposed, caplog):
    config = proposed("pl")
    assert "benepar gives no dependency heads, so these are left out: pascal, pascal-chain." in caplog.text
    assert {run.system.method_name for run in Plan(config).runs} == {
        "transformer",
        "multisource-transformer",
        "features",
        "multitask",
    }


def test_a_preset_keeps_its_systems_that_need_no_target_trees(proposed, caplog):
    names = [system.name for system in proposed("en", "multi30k-quick").systems]
    assert {"transformer", "multisource-lex"} <= set(names)
    assert not [name for name in names if name.startswith(("syntaligner", "features"))]
    assert "no parser for `fi`, so these systems are left out: transformer-continued, syntaligner-" in caplog.text


@pytest.mark.parametrize(("source", "parsers"), [("ar", []), ("he", []), ("pl", ["pl"])])
def test_a_parser_for_segmented_text_is_not_chosen_for_raw_text(proposed, source, parsers):
    assert list(proposed(source).parsers) == parsers
