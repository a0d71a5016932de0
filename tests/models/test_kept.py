"""`synmt keep`, and the report that is made from its file alone."""

import shutil
from pathlib import Path
from zipfile import ZipFile

import pytest

from support import Experiment, lines, tiny_params
from synmt.base.errors import SynmtError
from synmt.base.files import checksum, files_in, read_json, remove, write_json, write_lines
from synmt.engine import job
from synmt.experiment.kept import KEPT, keep, report_from_kept

pytestmark = pytest.mark.xdist_group("kept")

SYSTEMS = {
    "transformer": {"method": "transformer"},
    "continued": {"method": "continued", "from": "transformer"},
    "aligner": {"method": "syntaligner", "from": "transformer", "variant": "base"},
}


def results(folder):
    """All but run.json, which has each analysis's seconds."""
    return {name: checksum(folder / "results" / name) for name in files_in(folder / "results") if name != "run.json"}


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    folder = tmp_path_factory.mktemp("kept")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        params = tiny_params(folder, systems=SYSTEMS, seeds=[1, 2], evaluation={"metrics": ["ribes"]})
        params["analysis"] = {"alignment": True}
        experiment = Experiment(params)
        experiment.finish()
        keep(experiment.plan)
    return folder, params


@pytest.fixture
def params(finished, tmp_path, monkeypatch):
    """In a copy of the finished folder."""
    shutil.copytree(finished[0], tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    return finished[1]


def as_cloned():
    for folder in ("work", "artifacts", "results"):
        remove(Path(folder))


def test_the_report_is_the_same_without_the_run_and_after_an_upgrade(finished, params, tmp_path, monkeypatch):
    as_cloned()
    real = job.library_version
    monkeypatch.setattr(job, "library_version", lambda name: "99.9" if name == "OpenNMT-py" else real(name))
    upgraded = Experiment(params).plan
    report_from_kept(upgraded.config)
    assert results(tmp_path) == results(finished[0])
    assert {"tables/reordering.tsv", "tables/length.tsv", "tables/alignment-valid.tsv"} < results(tmp_path).keys()
    ours, theirs = (read_json(folder / "results/run.json") for folder in (tmp_path, finished[0]))
    assert (ours["jobs"], ours["libraries"]) == (theirs["jobs"], theirs["libraries"])
    assert ours["seconds"]["models/aligner/seed2"] == theirs["seconds"]["models/aligner/seed2"]

    with pytest.raises(SynmtError, match="from other settings or code"):
        keep(upgraded)
    assert KEPT.read_bytes() == (finished[0] / KEPT).read_bytes()


def test_the_report_needs_no_corpus_but_checks_the_files_that_are_there(finished, params, tmp_path):
    config = Experiment(params).config
    as_cloned()
    remove(Path("corpus"))
    report_from_kept(config)
    assert results(tmp_path) == results(finished[0])
    write_lines(Path("corpus/train.de"), ["Ein anderer Satz."])
    with pytest.raises(SynmtError, match="another `content of your files`"):
        report_from_kept(config)


def test_it_has_no_word_of_the_corpus(params):
    with ZipFile(KEPT) as archive:
        kept = b" ".join(map(archive.read, archive.namelist()))
    german = {word for line in lines(Path("corpus/valid.de")) for word in line.split() if word.istitle() and word[4:]}
    assert len(german) > 5
    assert [word for word in german if word.encode() in kept] == []


def test_other_settings_or_data_are_refused(params):
    KEPT.unlink()
    remove(Path("work/describe"))
    keep(Experiment(params).plan)
    with pytest.raises(SynmtError, match="lacks describe"):  # so the settings have passed
        report_from_kept(Experiment(params | {"evaluation": {"metrics": ["ribes"], "margin": 7}}).config)
    with pytest.raises(SynmtError, match="another `decoding`"):
        report_from_kept(Experiment(params | {"decoding": {"beam": 3}}).config)
    with Path("corpus/train.de").open("a", encoding="utf-8") as file:
        file.write("\n")
    with pytest.raises(SynmtError, match="another `content of your files`"):
        report_from_kept(Experiment(params).config)


def test_seeds_from_two_machines_are_joined(finished, params):
    plan = Experiment(params).plan

    def keep_without(seed):
        shutil.copytree(finished[0] / "work", "work", dirs_exist_ok=True)
        for planned in plan.kept:
            if planned.labels.get("seed") == seed:
                remove(Path("work", planned.id))
        return keep(plan)

    KEPT.unlink()
    as_cloned()
    assert "It lacks 10 unfinished job(s)" in keep_without(2)
    with pytest.raises(SynmtError, match="lacks alignment/aligner/seed2"):
        report_from_kept(plan.config)
    keep_without(1)
    assert KEPT.read_bytes() == (finished[0] / KEPT).read_bytes()


def test_two_copies_of_a_parent_are_not_joined(params):
    """Here `continued` has started from other weights than `aligner`, which only the file has."""
    experiment = Experiment(params)
    parent, control = (experiment.jobs[f"models/{name}/seed1"] for name in ("transformer", "continued"))
    for name, planned in experiment.jobs.items():
        if name.endswith(("transformer/seed1", "aligner/seed1")):
            remove(Path("work", planned.id))
    manifest = read_json(Path("work", control.id, "manifest.json"))
    manifest["made_from"][parent.id] = "other weights"
    write_json(Path("work", control.id, "manifest.json"), manifest)
    with pytest.raises(SynmtError, match="a different copy of models/transformer/seed1"):
        keep(experiment.plan)


def test_a_missing_or_damaged_file_is_named(params):
    plan = Experiment(params).plan
    KEPT.write_bytes(KEPT.read_bytes()[:500])
    with pytest.raises(SynmtError, match="is damaged"):
        report_from_kept(plan.config)
    KEPT.unlink()
    with pytest.raises(SynmtError, match="`synmt keep` writes it"):
        report_from_kept(plan.config)
