"""The committed study: its settings are the preset's, and the README quotes its results."""

import re

import yaml

from support import REPOSITORY, read_table
from synmt.config.load import load_config
from synmt.experiment.folder import presets
from synmt.plan import Plan

STUDY = REPOSITORY / "studies/multi30k"
RESULTS = STUDY / "results"


def test_the_study_has_the_presets_settings():
    study, preset = (yaml.safe_load(path.read_bytes()) for path in (STUDY / "params.yaml", presets()["multi30k-en-de"]))
    assert study == preset


def test_the_results_have_every_run_of_the_settings():
    planned = {(run.system.name, run.seed) for run in Plan(load_config(STUDY / "params.yaml")).runs}
    assert {(row["system"], int(row["seed"])) for row in read_table(RESULTS / "bleu.tsv")} == planned


def test_the_tuning_scores_no_test_set():
    assert load_config(STUDY / "tuning.yaml").params.evaluation.test is False


def test_the_readmes_table_is_the_studys():
    bleu = {row["system"]: row["test2016"] for row in read_table(RESULTS / "tables/bleu.tsv")}
    compared = {
        (row["system"], row["against"], bleu.get(row["system"]), row["Δ BLEU"], row["95% interval"])
        for row in read_table(RESULTS / "tables/comparisons-test2016.tsv")
    }
    readme = (REPOSITORY / "README.md").read_text(encoding="utf-8")
    quoted = re.findall(r"^\| `([\w-]+)` \| (.*?) \| `([\w-]+)` \| (.*?) \| (.*?) \| (.*?) \|$", readme, re.MULTILINE)
    assert len(quoted) >= 5
    for system, score, control, control_score, difference, interval in quoted:
        assert (system, control, score, difference, interval) in compared
        assert control_score == bleu[control]
