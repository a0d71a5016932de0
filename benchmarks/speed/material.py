"""The experiment that the benchmarks read: `multi30k-quick`'s data, parsers and Transformer, made once."""

import os
import subprocess
import sys
import time
from collections.abc import Collection
from copy import deepcopy
from pathlib import Path
from typing import Any

import yaml

from benchmarks.speed.turns import ROOT
from synmt.base.files import remove
from synmt.config.load import read_config
from synmt.engine.job import Job
from synmt.engine.rules import ALLOCATOR, ONE_CORE
from synmt.engine.run import Hardware, JobSpec, execute
from synmt.engine.store import ARTIFACTS, MANIFEST, STORE
from synmt.experiment.folder import create_experiment, presets
from synmt.plan import Plan

FOLDER = ROOT / "runs" / "bench"
# These are inside that folder.
SCRATCH = Path("bench")
PARSER = ARTIFACTS / "parser/parsed/source/model"

_TIMED = ("transformer-continued", "syntaligner-bi", "seq2seq", "multisource-lex")
# By their row in the table. The preset's English parser gives no heads, and any heads cost the same.
SOURCE_SYNTAX = {
    "features": {"method": "features"},
    "pascal": {"method": "pascal", "trees": "chain"},
    "multitask": {"method": "multitask"},
    "multisource_transformer": {"method": "multisource-transformer"},
}

PUBLISHED = {
    "t5": {"method": "pretrained", "model": "google-t5/t5-small"},
    "t5-continued": {"method": "continued", "from": "t5", "batch_tokens": 384},
    "t5-features": {"method": "features", "from": "t5", "batch_tokens": 384},
    "t5-syntaligner": {"method": "syntaligner", "from": "t5", "batch_tokens": 384, "variant": "attention"},
}


def params(system: str = "transformer", changes: dict[str, Any] | None = None) -> dict[str, Any]:
    """The content of the experiment's `params.yaml`, with any changes to one system's settings."""
    preset = yaml.safe_load(presets()["multi30k-quick"].read_text(encoding="utf-8"))
    systems = {"transformer": preset["systems"]["transformer"]}
    timed = {name: preset["systems"][name] for name in _TIMED} | SOURCE_SYNTAX
    for name, entry in timed.items():  # these are here for their inputs, so they need no training
        systems[name] = entry | {"updates": 1}
    if system in PUBLISHED:
        systems = deepcopy(PUBLISHED)
    systems[system] |= changes or {}
    return preset | {
        "systems": systems,
        "evaluation": {"test": False},
        "analysis": {"inputs": False, "alignment": False},
        "hardware": {"device": "cpu"},
    }


def enter() -> None:
    """Goes to the experiment's folder."""
    write_experiment(FOLDER, params())
    os.chdir(FOLDER)
    SCRATCH.mkdir(exist_ok=True)


def make(system: str | None = None) -> None:
    """Makes what is missing of the whole experiment, or of all that one system's training reads."""
    print(f"Making what is missing of the data and models in {FOLDER}", file=sys.stderr)
    write_experiment(Path(), params(system or "transformer"))
    inputs = training_job(system, {}).parents if system else []
    snakemake(*(ARTIFACTS / job.name / MANIFEST for job in inputs), "--cores", "all")


def write_experiment(folder: Path, settings: dict[str, Any]) -> None:
    """Makes the folder an experiment with these settings."""
    if not (folder / "Snakefile").exists():
        create_experiment(folder, "multi30k-quick")
    (folder / "params.yaml").write_text(yaml.safe_dump(settings, sort_keys=False), encoding="utf-8")


def artifact(name: str) -> Path:
    """A result of the experiment, such as `subwords/train`."""
    return ARTIFACTS / name


def environment(allocator: bool) -> dict[str, str]:
    """This process's environment with one thread and no GPU, with or without our jobs' allocator settings."""
    variables = os.environ | ONE_CORE | {"CUDA_VISIBLE_DEVICES": ""}
    if not allocator:
        for name in ALLOCATOR:
            del variables[name]
    return variables


def training_job(system: str, changes: dict[str, Any]) -> Job:
    """A system's, with any changes to its settings."""
    plan = Plan(read_config(params(system, changes)))
    return next(run.train for run in plan.runs if run.system.name == system)


def train(system: str, changes: dict[str, Any]) -> Path:
    """Runs a system's training job from its start, in this process, and returns the job's folder."""
    job = training_job(system, changes)
    for earlier in (STORE.folder(job.id), STORE.aside("scratch", job.id)):
        remove(earlier)
    execute(JobSpec.of(job, Hardware(device="cpu")), STORE)
    return STORE.folder(job.id)


def make_from_nothing(names: Collection[str], *options: object) -> float:
    """Deletes the current folder's results, has Snakemake make the named ones, and returns the seconds that it took."""
    remove(STORE.root)
    remove(ARTIFACTS)
    return snakemake(*(ARTIFACTS / name / MANIFEST for name in names), *options)


def snakemake(*arguments: object) -> float:
    """Runs Snakemake in the current folder, and returns the seconds that it took."""
    started = time.perf_counter()
    result = subprocess.run(["snakemake", *map(str, arguments)], capture_output=True, text=True, check=False)
    if result.returncode:
        raise SystemExit(f"Snakemake failed in {Path.cwd()}:\n{result.stderr[-3000:]}")
    return time.perf_counter() - started
