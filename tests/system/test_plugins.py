"""The example of docs/plugins.md, dropped into an experiment folder."""

import re
import sys
from importlib import import_module

import pytest
from ruamel.yaml import YAML

from support import REPOSITORY, bleu_rows, computed, run, tiny_params, write_params
from synmt.base.files import write_lines
from synmt.experiment.folder import create_experiment

PAGE = (REPOSITORY / "docs" / "plugins.md").read_text(encoding="utf-8")
CODE, SYSTEMS = (re.search(rf"```{kind}\n(.*?)```", PAGE, re.DOTALL)[1] for kind in ("python", "yaml"))


@pytest.fixture
def folder(tmp_path):
    create_experiment(tmp_path)
    write_params(tmp_path, tiny_params(tmp_path, systems=YAML(typ="safe").load(SYSTEMS)))
    (tmp_path / "plugins").mkdir()
    return tmp_path


def test_the_documented_method_gets_a_row_and_a_verdict_and_an_edit_reruns_only_it(folder):
    assert len(CODE.splitlines()) < 60
    plugin = folder / "plugins" / "span_labels.py"
    plugin.write_text(CODE)
    run(folder, "snakemake", "--cores", "all")
    assert [row["test_set"] for row in bleu_rows(folder) if row["system"] == "span-labels"] == ["valid", "test"]
    assert "against transformer-continued" in (folder / "results/tables.md").read_text()
    models = [(folder / f"artifacts/models/{name}/seed1/model.pt") for name in ("span-labels", "transformer-continued")]
    assert models[0].read_bytes() != models[1].read_bytes()
    assert "models/span-labels/seed1" in computed(folder)

    plugin.write_text(f"# A comment.\n{CODE}")
    assert "results/ matches the current settings" in run(folder, "synmt", "status").stdout
    plugin.write_text(CODE.replace("dim=-1", "dim=1"))
    assert re.findall(r"^to do: (\S+)", run(folder, "synmt", "status").stdout, re.MULTILINE) == [
        "models/span-labels/seed1"
    ]

    shown = run(folder, "snakemake", "--cores", "all", "show-data")
    assert "Training pairs" in shown.stderr
    assert "to do: models/span-labels" in run(folder, "synmt", "status").stdout


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("import math\nmath.nothing\n", "mine.py, line 2: AttributeError"),
        ("x = 1\n", "mine.py has no subclass of Method, Parser or Metric with a `name`"),
        (CODE.replace('"span-labels"', '"continued"'), "another plugin is named `continued`"),
    ],
    ids=["raises", "empty", "taken"],
)
def test_a_faulty_plugin_is_named(folder, code, message):
    (folder / "plugins" / "mine.py").write_text(code)
    result = run(folder, "synmt", "status", check=False)
    assert message in result.stderr
    assert "Traceback" not in result.stderr


@pytest.mark.parametrize("data_file", ["mine/conf/width.json", "width.json", "mine/linked/width.json"])
def test_a_plugins_data_file_is_in_its_key_and_an_editors_leavings_are_not(folder, data_file):
    def keys():
        planning = "from synmt.experiment.results import plan_here; print(*(run.train.key for run in plan_here().runs))"
        return set(run(folder, sys.executable, "-c", planning).stdout.split())

    write_lines(folder / "plugins/mine/__init__.py", [CODE])
    (folder / "plugins/mine/linked").symlink_to(folder / "profiles")
    write_lines(folder / "plugins" / data_file, ["1"])
    before = keys()
    write_lines(folder / "plugins/mine/.DS_Store", ["x"])
    write_lines(folder / "plugins" / data_file, ["2"])
    assert len(keys() - before) == 1
    write_lines(folder / "plugins" / data_file, ["1"])
    assert keys() == before


def test_the_changelog_gives_the_new_home_of_each_name_that_a_copied_plugin_imports():
    changelog, homes = (REPOSITORY / "CHANGELOG.md").read_text(encoding="utf-8"), {}
    for old, new in re.findall(r"^\| (`synmt\..*) \| (.*) \|$", changelog, re.MULTILINE):
        homes |= dict(zip(re.findall(r"[\w.]+", old), re.findall(r"[\w.]+", new), strict=True))
    moved = {"errors": "SynmtError", "section": "Section", "files": "read_json", "progress": "track"}
    moved |= {"adam": "adam", "escaping": "escape", "opennmt.training.fused_attention": "PaddedEncoder"}
    for module, name in moved.items():
        assert hasattr(import_module(homes[f"synmt.{module}"]), name)
