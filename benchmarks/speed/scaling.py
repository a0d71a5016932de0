"""Tokenising, parsing and BPE, as Snakemake runs them from nothing on one core and on two."""

from contextlib import chdir
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.speed.material import PARSER, params, snakemake, write_experiment
from benchmarks.speed.turns import Timing, on_cores
from synmt.config.load import read_config
from synmt.files import read_lines, remove, write_lines
from synmt.pipeline.plan import Plan
from synmt.pipeline.store import ARTIFACTS, MANIFEST, STORE

PAIRS = 10_000
_WANTED = ("trees/parsed/source/train", "trees/parsed/target/train", "subwords/train")


def measure_scaling(rounds: int) -> dict[int, Timing]:
    """Pairs a second, by cores. Start-up is a dry run's time; importing and loading the parsers count as work."""
    settings, artifacts = params(), ARTIFACTS.resolve()
    files = {name: [f"{name}.en", f"{name}.de"] for name in ("train", "valid")}
    settings["data"] = {"langs": ["en", "de"], "keep_out": [], **files}
    settings["parsing"]["parsers"]["en"] = {"parser": "benepar", "model": str(PARSER.resolve())}
    with TemporaryDirectory() as folder, chdir(folder):
        write_experiment(Path(), settings)
        for name, own in files.items():
            for file, side in zip(own, ("source", "target"), strict=True):
                write_lines(Path(file), islice(read_lines(artifacts / f"tokenize/{name}/{side}.txt"), PAIRS))
        targets = [STORE.folder(job.id) / MANIFEST for job in Plan(read_config(settings)).jobs if job.name in _WANTED]
        timings = {}
        for cores in (2, 1) * rounds:
            remove(STORE.root)
            with on_cores(cores):
                if cores not in timings:
                    timings[cores] = Timing(snakemake(*targets, "--dry-run"))
                seconds = snakemake(*targets, "--cores", cores) - timings[cores].startup
            timings[cores].rates.append(PAIRS / seconds)
        return timings
