"""Runs that are killed or run out of room, `synmt status` and `synmt prune`."""

import os
import resource
import shutil
import signal
import subprocess
import sys
import time
from contextlib import chdir
from functools import partial

import pytest

from support import Experiment, environment, run, tiny_params, write_params
from synmt.base.files import locked
from synmt.engine.run import JobSpec
from synmt.experiment.folder import create_experiment

pytestmark = pytest.mark.xdist_group("interruption")

SCHEDULE = {"updates": 200, "validate_every": 20, "learning_rate": 0.01}
SYSTEMS = {
    "transformer": {"method": "transformer", "patience": None, **SCHEDULE},
    "aligner": {"method": "syntaligner", "from": "transformer", "schedule": "alternate", **SCHEDULE, "updates": 140},
}
MODELS = ["transformer/seed1/model.pt", "aligner/seed1/model.pt", "aligner/seed1/auxiliary.pt"]


def start(folder):
    create_experiment(folder)
    params = tiny_params(folder, systems=SYSTEMS, evaluation={"test": False})
    write_params(folder, params)
    return params


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    folder = tmp_path_factory.mktemp("unbroken")
    with chdir(folder):
        params = start(folder)
        Experiment(params).finish()
    return folder, params


def kill_when(folder, happened):
    """Starts a run, and kills it with all of its jobs."""
    command = ["snakemake", "--cores", "2"]
    with subprocess.Popen(
        command, cwd=folder, env=environment(), stderr=subprocess.DEVNULL, start_new_session=True
    ) as own:
        while not happened():
            assert own.poll() is None, "the run ended first"
            time.sleep(0.01)
        os.killpg(own.pid, signal.SIGKILL)


def test_a_run_killed_in_parsing_training_and_fine_tuning_ends_with_the_same_weights(unbroken, tmp_path):
    start(tmp_path)

    def found(pattern):
        try:
            return list((tmp_path / "work").glob(pattern))
        except FileNotFoundError:  # a job has just removed its scratch folder
            return []

    def reached(step, update):
        return any(int(path.stem.partition("-")[2]) >= update for path in found(f".scratch/{step}/*/weights-*.pt"))

    kill_when(tmp_path, lambda: found("parse/*/manifest.json"))
    shards = {path: path.stat().st_mtime_ns for path in found("parse/*/trees.txt")}
    kill_when(tmp_path, lambda: len(found("parse/*/manifest.json")) > len(shards))
    for step, update in (("train", 40), ("train", 100), ("finetune", 20), ("finetune", 60)):
        kill_when(tmp_path, partial(reached, step, update))
    assert "interrupted: models/aligner/seed1" in run(tmp_path, "synmt", "status").stdout

    assert {path: path.stat().st_mtime_ns for path in shards} == shards
    run(tmp_path, "snakemake", "--cores", "all")
    for name in ("transformer", "aligner"):
        assert (tmp_path / f"artifacts/models/{name}/seed1/log.txt").read_text().count("resuming after update") == 2
    for name in MODELS:
        assert (tmp_path / "artifacts/models" / name).read_bytes() == (
            unbroken[0] / "artifacts/models" / name
        ).read_bytes()


def test_a_full_disk_is_named_and_changed_settings_resume_nothing(unbroken, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(unbroken[0], tmp_path / "copy"))
    experiment = Experiment(unbroken[1])
    job = experiment.jobs["models/transformer/seed1"]
    shutil.rmtree(experiment.store.folder(job.id))
    JobSpec.of(job, experiment.config.params.hardware).save(experiment.store)

    # Room for the weights, and not for Adam's two moments beside them.
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (500_000, 500_000))

    command = [sys.executable, "-m", "synmt.engine.run", "work", job.id]
    result = subprocess.run(command, preexec_fn=limit, capture_output=True, text=True)
    assert "the disk is full" in result.stderr
    assert "Traceback" not in result.stderr

    other = Experiment(unbroken[1] | {"systems": {"transformer": SYSTEMS["transformer"] | {"updates": 4}}})
    assert "resuming" not in (other.make(job.name) / "log.txt").read_text()
    assert (experiment.make(job.name) / "model.pt").read_bytes() == (
        unbroken[0] / "artifacts/models" / MODELS[0]
    ).read_bytes()


def test_prune_lists_first_and_deletes_only_what_nothing_needs(unbroken, tmp_path, monkeypatch):
    folder = shutil.copytree(unbroken[0], tmp_path / "copy")
    monkeypatch.chdir(folder)
    params = unbroken[1]

    def tried(updates):
        return params | {"systems": SYSTEMS | {"short": {"method": "transformer", "updates": updates}}}

    store = Experiment(params).store
    old, needed = (Experiment(tried(updates)).make("models/short/seed1") for updates in (2, 3))
    resumable, running, abandoned = (
        store.aside("scratch", job_id)
        for job_id in (Experiment(tried(3)).jobs["translations/short/seed1"].id, "train/0a", "train/0b")
    )
    for path in (resumable, running, abandoned):
        path.mkdir(parents=True)
    last_runs = store.folder(Experiment(params).jobs["models/aligner/seed1"].id)
    write_params(folder, tried(3) | {"systems": {"short": tried(3)["systems"]["short"]}})

    with locked(store.aside("locks", "train/0a")):
        listing = run(folder, "synmt", "prune").stdout
        assert str(old.relative_to(folder)) in listing
        assert old.exists()
        with store.claim():
            assert "another run is using this folder" in run(folder, "synmt", "prune", "--yes", check=False).stderr
        assert "Deleted 2 folder(s)" in run(folder, "synmt", "prune", "--yes").stdout
    paths = (old, abandoned, needed, resumable, running, last_runs)
    assert [path.exists() for path in paths] == [False, False, True, True, True, True]
    with locked(store.aside("locks", resumable.relative_to(store.aside("scratch", "")).as_posix())):
        assert "running: translations/short/seed1" in run(folder, "synmt", "status").stdout
