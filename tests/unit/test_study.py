"""The committed studies: their settings are the presets', and the docs quote their results."""

import re
import shutil

import pytest
import yaml

from support import DATA, REPOSITORY, read_table, run
from synmt.base.files import read_json
from synmt.config.load import load_config
from synmt.experiment.folder import presets
from synmt.plan import Plan

pytestmark = pytest.mark.xdist_group("studies")

STUDIES = REPOSITORY / "studies"
PRESETS = {"multi30k": "multi30k-en-de", "pretrained": "t5-multi30k", "tanaka": "tanaka-en-ja"}
NAMES = (*PRESETS, "kyoto")  # synmt cannot download that corpus, so it has no preset
COMPARISON = ("system", "against", "Δ BLEU", "95% interval", "verdict")


def quoted_rows(page, cells):
    """The rows of a page's tables that start with a system's name and have so many cells."""
    rows = re.findall(r"^\| (`.*) \|$", (REPOSITORY / page).read_text(encoding="utf-8"), re.MULTILINE)
    return [row.replace("`", "").split(" | ") for row in rows if row.count(" | ") == cells - 1]


@pytest.fixture(scope="module")
def reports(tmp_path_factory):
    """Each study's results, as `synmt report --kept` makes them from the committed files."""
    results = {}
    for study in NAMES:
        folder = tmp_path_factory.mktemp(study)
        for name in ("params.yaml", "statistics.zip"):
            shutil.copy(STUDIES / study / name, folder)
        run(folder, "synmt", "report", "--kept")
        results[study] = folder / "results"
    return results


def result_rows(results, table, columns, cut_at):
    """Those columns of a study's table. Each cell is cut where the part that its page leaves out begins."""
    rows = read_table(results / "tables" / table)
    return [[row[column].partition(cut_at)[0] for column in columns] for row in rows]


def score_rows(results, sets):
    """Each system's BLEU on those sets, without the marks of its verdicts."""
    marked = result_rows(results, "bleu.tsv", ("system", *sets), cut_at=" (")
    return [[cell.rstrip(" ↑⇑↓⇓") for cell in row] for row in marked]


@pytest.mark.parametrize("study", PRESETS)
def test_a_study_is_its_preset(study):
    ours, preset = STUDIES / study / "params.yaml", presets()[PRESETS[study]]
    assert yaml.safe_load(ours.read_bytes()) == yaml.safe_load(preset.read_bytes())


@pytest.mark.parametrize("study", NAMES)
def test_the_results_have_every_run_of_the_settings(study, reports):
    plan = Plan(load_config(STUDIES / study / "params.yaml"), needs_files=False)
    planned = [(run.system.plain_name, run.seed) for run in plan.runs]
    rows = read_table(reports[study] / "bleu.tsv")
    scored = [
        (row["system"], int(row["seed"])) for row in rows if (row["test_set"], row["input"]) == ("valid", "normal")
    ]
    assert sorted(scored) == sorted(planned)


def test_the_tuning_scores_no_test_set():
    assert load_config(STUDIES / "multi30k/tuning.yaml").params.evaluation.test is False


@pytest.mark.parametrize("study", NAMES)
def test_the_kept_statistics_give_the_committed_tables(study, reports):
    made, committed = (folder / "tables.md" for folder in (reports[study], STUDIES / study / "results"))
    assert made.read_bytes() == committed.read_bytes(), f"run `synmt report --kept` in studies/{study}"


def test_the_statistics_of_an_earlier_release_give_that_releases_scores(tmp_path):
    released = DATA / "statistics-1"
    shutil.copytree(released, tmp_path, dirs_exist_ok=True)
    run(tmp_path, "synmt", "report", "--kept")
    assert read_json(tmp_path / "results/bleu.json") == read_json(released / "bleu.json")


def test_the_tanaka_page_quotes_its_comparisons_and_scores(reports):
    def quoted(cells):
        return sorted([cell.replace(",", "") for cell in row] for row in quoted_rows("docs/tanaka.md", cells))

    columns = ("system", "against", "train_pairs", "Δ BLEU", "95% interval", "verdict")
    assert quoted(6) == sorted(result_rows(reports["tanaka"], "comparisons-test.tsv", columns, cut_at=" ("))
    assert quoted(5) == sorted(score_rows(reports["tanaka"], ("train_pairs", "valid", "test", "official")))


def test_the_page_on_t5_quotes_its_comparisons_scores_and_alignment(reports):
    compared = result_rows(reports["pretrained"], "comparisons-fresh.tsv", (*COMPARISON, "to decide"), cut_at=" (")
    assert quoted_rows("docs/pretrained.md", 6) == compared
    assert quoted_rows("docs/pretrained.md", 3) == score_rows(reports["pretrained"], ("valid", "fresh"))
    aligned = [[system, before, after] for system, _, before, after in quoted_rows("docs/pretrained.md", 4)]
    measured = result_rows(reports["pretrained"], "alignment-smultron.tsv", ("system", "before", "after"), cut_at=" ±")
    assert aligned == measured[:2]


def test_the_multi30k_page_quotes_its_comparisons_and_scores(reports):
    compared = result_rows(reports["multi30k"], "comparisons-fresh.tsv", (*COMPARISON, "to decide"), cut_at=" (")
    assert quoted_rows("docs/multi30k.md", 6) == compared
    scored = score_rows(reports["multi30k"], ("valid", "fresh", "test2016"))
    assert sorted(quoted_rows("docs/multi30k.md", 4)) == sorted(scored)


def test_the_kyoto_page_quotes_its_comparisons_scores_and_constructions(reports):
    assert quoted_rows("docs/kyoto.md", 5) == result_rows(reports["kyoto"], "comparisons-test.tsv", COMPARISON, " (")
    assert sorted(quoted_rows("docs/kyoto.md", 3)) == sorted(score_rows(reports["kyoto"], ("valid", "test")))
    expected = []
    for row in read_table(reports["kyoto"] / "tables/constructions-test.tsv"):
        if row["system"] == "features" and row["construction"] != "question":
            cells = [row[column] for column in ("construction", "sentences", "BLEU", "Δ BLEU", "95% interval")]
            expected.append(f"| {' | '.join(cells)} |")
    page = (REPOSITORY / "docs/kyoto.md").read_text(encoding="utf-8")
    assert "--:|\n" + "\n".join(expected) + "\n\n" in page
