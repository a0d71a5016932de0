"""The experiment that the benchmarks read: `multi30k-quick`'s data, parsers and Transformer, made once."""

import os
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

import yaml

from benchmarks.speed.turns import ROOT
from synmt.experiment.folder import create_experiment, presets
from synmt.pipeline.store import ARTIFACTS

FOLDER = ROOT / "runs" / "bench"
SCRATCH = Path("bench")
PARSER = ARTIFACTS / "parser/parsed/source/model"
EXPORTED = Path("exported")
_TIMED = ("transformer-continued", "syntaligner-bi", "seq2seq", "multisource-lex")


def params() -> dict[str, Any]:
    preset = yaml.safe_load(presets()["multi30k-quick"].read_text(encoding="utf-8"))
    # These are here for their inputs. Only their speed is measured, so they need no training.
    untrained = {name: preset["systems"][name] | {"updates": 1} for name in _TIMED}
    return preset | {
        "systems": {"transformer": preset["systems"]["transformer"], **untrained},
        "evaluation": {"test": False},
        "analysis": {"inputs": False, "alignment": False},
        "hardware": {"device": "cpu"},
    }


def enter() -> None:
    """Makes what is missing, and goes to the experiment's folder."""
    print(f"Making what is missing of the data and models in {FOLDER}", file=sys.stderr)
    write_experiment(FOLDER, params())
    os.chdir(FOLDER)
    SCRATCH.mkdir(exist_ok=True)
    snakemake("--cores", "all")


def with_settings(system: str, settings: dict[str, Any]) -> dict[str, Any]:
    changed = params()
    changed["systems"][system] |= settings
    return changed


def write_experiment(folder: Path, settings: dict[str, Any]) -> None:
    if not (folder / "Snakefile").exists():
        create_experiment(folder, "multi30k-quick")
    (folder / "params.yaml").write_text(yaml.safe_dump(settings, sort_keys=False), encoding="utf-8")


def snakemake(*arguments: object) -> float:
    """Runs it in the current folder, and returns the seconds that it took."""
    started = time.perf_counter()
    result = subprocess.run(["snakemake", *map(str, arguments)], capture_output=True, text=True, check=False)
    if result.returncode:
        raise SystemExit(f"Snakemake failed in {Path.cwd()}:\n{result.stderr[-3000:]}")
    return time.perf_counter() - started
