"""The committed studies: their settings are the presets', and the docs quote their results."""

import re
import shutil

import pytest
import yaml

from support import REPOSITORY, read_table, run
from synmt.config.load import load_config
from synmt.experiment.folder import presets
from synmt.plan import Plan

STUDIES = REPOSITORY / "studies"
PRESETS = {"multi30k": "multi30k-en-de", "pretrained": "t5-multi30k", "tanaka": "tanaka-en-ja"}


def quoted_rows(page, cells):
    """The rows of a page's tables that start with a system's name and have so many cells."""
    rows = re.findall(r"^\| (`.*) \|$", (REPOSITORY / page).read_text(encoding="utf-8"), re.MULTILINE)
    return [row.replace("`", "").split(" | ") for row in rows if row.count(" | ") == cells - 1]


@pytest.mark.parametrize("study", PRESETS)
def test_a_study_has_its_presets_settings(study):
    ours, preset = STUDIES / study / "params.yaml", presets()[PRESETS[study]]
    assert yaml.safe_load(ours.read_bytes()) == yaml.safe_load(preset.read_bytes())


@pytest.mark.parametrize("study", PRESETS)
def test_the_results_have_every_run_of_the_settings(study):
    planned = [(run.system.plain_name, run.seed) for run in Plan(load_config(STUDIES / study / "params.yaml")).runs]
    rows = read_table(STUDIES / study / "results/bleu.tsv")
    scored = [
        (row["system"], int(row["seed"])) for row in rows if (row["test_set"], row["input"]) == ("valid", "normal")
    ]
    assert sorted(scored) == sorted(planned)


def test_the_tuning_scores_no_test_set():
    assert load_config(STUDIES / "multi30k/tuning.yaml").params.evaluation.test is False


@pytest.mark.parametrize("study", PRESETS)
def test_the_kept_statistics_give_the_committed_tables(study, tmp_path):
    for name in ("params.yaml", "statistics.zip"):
        shutil.copy(STUDIES / study / name, tmp_path)
    run(tmp_path, "synmt", "report", "--kept")
    for name in ("tables.md", "bleu.tsv"):
        made, committed = (folder / "results" / name for folder in (tmp_path, STUDIES / study))
        assert made.read_bytes() == committed.read_bytes(), f"run `synmt report --kept` in studies/{study}"


def test_the_tanaka_page_quotes_its_comparisons():
    columns = ("system", "against", "train_pairs", "Δ BLEU", "95% interval", "verdict")
    table = read_table(STUDIES / "tanaka/results/tables/comparisons-test.tsv")
    compared = [[row[column].partition(" (")[0] for column in columns] for row in table]
    quoted = quoted_rows("docs/tanaka.md", len(columns))
    assert len(quoted) >= 9
    for row in quoted:
        assert [cell.replace(",", "") for cell in row] in compared


def test_the_page_on_t5_quotes_its_comparisons_scores_and_alignment():
    tables = STUDIES / "pretrained/results/tables"

    def rows(name, *columns):
        return [[row[column].partition(" ±")[0] for column in columns] for row in read_table(tables / name)]

    compared = rows("comparisons-test2016.tsv", "system", "against", "Δ BLEU", "95% interval", "verdict")
    quoted = quoted_rows("docs/pretrained.md", 5)
    assert len(quoted) == 4
    assert all(row in compared for row in quoted)
    quoted = quoted_rows("docs/pretrained.md", 4)
    assert quoted[:6] == rows("bleu.tsv", "system", "test2016", "test2017", "newstest2014")
    aligned = [[system, before, after] for system, _, before, after in quoted[6:9]]
    assert aligned == rows("alignment-smultron.tsv", "system", "before", "after")[:3]


def test_the_multi30k_page_quotes_its_comparisons_and_scores():
    tables = STUDIES / "multi30k/results/tables"

    def rows(name, *columns):
        table = read_table(tables / name)
        return [[row[column].partition(" (")[0].rstrip(" ↑⇑") for column in columns] for row in table]

    compared = rows("comparisons-both.tsv", "system", "against", "Δ BLEU", "95% interval", "verdict")
    quoted = quoted_rows("docs/multi30k.md", 5)
    assert len(quoted) >= 6
    assert all(row in compared for row in quoted)
    scored = rows("bleu.tsv", "system", "valid", "both", "test2016", "test2017")
    quoted = [[system, *scores] for system, _seeds, *scores in quoted_rows("docs/multi30k.md", 6)]
    assert len(quoted) >= 10
    assert all(row in scored for row in quoted)
