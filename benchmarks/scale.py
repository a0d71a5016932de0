"""Time and peak memory of every step, on a corpus and on every tenth pair of it, with spaCy's trees of the source.

    python -m benchmarks.scale steps FILE [FILE] --langs SRC TGT
    python -m benchmarks.scale rate

`steps` runs each job as a process of its own, and compares CPU seconds. A small job runs before and after its large
one, so a drift in the machine's speed affects both alike. It fails if a step's time grows over 12 times, or its
memory over 1.5 times unless it holds the vocabulary.

`rate` then has Snakemake prepare the larger corpus again on two cores, with the trees given. Run it on an idle machine.
"""

import argparse
import os
import subprocess
import sys
from collections import defaultdict
from contextlib import chdir
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from statistics import mean
from typing import Any

from benchmarks.speed.material import snakemake, write_experiment
from benchmarks.speed.turns import ROOT, on_cores
from synmt.base.files import REPORT, read_json, remove, write_lines
from synmt.corpus.formats import Reading
from synmt.corpus.pairs import read_pairs
from synmt.engine.job import with_ancestors
from synmt.engine.run import JobSpec
from synmt.engine.store import ARTIFACTS, MANIFEST, STORE
from synmt.experiment.results import plan_here

SMALL, LARGE = ROOT / "runs" / "scale" / "small", ROOT / "runs" / "scale" / "large"
FACTOR = 10
MOST_TIME, MOST_MEMORY = 12, 1.5
VOCABULARY_STEPS = ("truecase", "learn_bpe", "apply_bpe")
PARSER_STEPS = ("download", "parse", "merge")

# A child's peak memory starts from its parent's, so each job gets a small parent of its own.
_METER = """
import os, sys
_, status, usage = os.wait4(os.spawnv(os.P_NOWAIT, sys.argv[1], sys.argv[1:]), 0)
print(usage.ru_utime + usage.ru_stime, usage.ru_maxrss)
sys.exit(bool(status))
"""


@dataclass
class Cost:
    """What a job took, or all jobs of a step."""

    seconds: float = 0  # of CPU time
    memory_mb: float = 0  # at the peak
    disk_mb: float = 0

    def add(self, other: "Cost") -> None:
        """Counts one more job of the step."""
        self.seconds += other.seconds
        self.memory_mb = max(self.memory_mb, other.memory_mb)
        self.disk_mb += other.disk_mb


@dataclass
class Job:
    """A job of the experiment in a folder."""

    experiment: Path
    step: str
    id: str

    @property
    def output(self) -> Path:
        """The folder that the job writes."""
        return self.experiment / STORE.folder(self.id)

    def run(self) -> Cost:
        """From nothing, even if it has run before."""
        remove(self.output)
        job = [sys.executable, "-m", "synmt.engine.run", str(STORE.root), self.id]
        figures = subprocess.check_output(
            [sys.executable, "-S", "-c", _METER, *job], cwd=self.experiment, env=os.environ | {"OMP_NUM_THREADS": "1"}
        )
        seconds, kilobytes = map(float, figures.split())
        disk = sum(path.stat().st_size for path in self.output.rglob("*"))
        return Cost(seconds, kilobytes / 1024, disk / 1e6)


def params(langs: list[str]) -> dict[str, Any]:
    """An experiment that prepares the source's trees, and starts a training that reads them."""
    return {
        "data": {"langs": langs, "train": "corpus.tsv", "header": False, "tokenizer": "auto"},
        "parsing": {"shards": 2, "parsers": {langs[0]: {"parser": "spacy"}}},
        "subwords": {"merges": 8000},
        "systems": {"two-sources": {"method": "multisource-transformer", "updates": 20, "validate_every": 20}},
        "evaluation": {"test": False},
        "analysis": {"alignment": False},
        "hardware": {"device": "cpu"},
    }


def plan_jobs(experiment: Path, files: list[Path], langs: list[str], every: int) -> list[Job]:
    """Writes an experiment on one pair in `every`, and returns its jobs in an order in which they can run."""
    write_experiment(experiment, params(langs))
    pairs = islice(read_pairs(files, Reading(langs)), 0, None, every)
    write_lines(experiment / "corpus.tsv", map("\t".join, pairs))
    with chdir(experiment):
        plan, jobs = plan_here(), []
        for job in with_ancestors([plan.runs[0].train, plan.describe]):
            JobSpec.of(job, plan.config.params.hardware).save(STORE)
            jobs.append(Job(experiment, job.step.rule, job.id))
    return jobs


def measure(files: list[Path], langs: list[str]) -> tuple[dict[str, Cost], dict[str, Cost]]:
    """Each step's cost on a tenth of the corpus, and on all of it."""
    small: dict[str, Cost] = defaultdict(Cost)
    large: dict[str, Cost] = defaultdict(Cost)
    for small_job, job in zip(plan_jobs(SMALL, files, langs, FACTOR), plan_jobs(LARGE, files, langs, 1), strict=True):
        before, large_cost, after = small_job.run(), job.run(), small_job.run()
        small[job.step].add(Cost(mean([before.seconds, after.seconds]), before.memory_mb, before.disk_mb))
        large[job.step].add(large_cost)
    return small, large


def print_rate() -> None:
    """The pairs a second from the file to the arrays that a model reads, less the parser's jobs."""
    with chdir(LARGE), on_cores(2):
        jobs = {job.name: job for job in plan_here().jobs}
        wanted = [ARTIFACTS / name / MANIFEST for name in ("subwords/train", "syntax/parsed/source/train")]
        remove(ARTIFACTS)
        for job in jobs.values():
            if job.step.rule not in PARSER_STEPS:
                remove(STORE.folder(job.id))
        seconds = snakemake(*wanted, "--cores", 2)
        pairs = read_json(STORE.folder(jobs["tokenize/train"].id) / REPORT)["pairs"]
    print(f"{pairs:,} pairs in {seconds:.0f} s: {pairs / seconds:,.0f} a second.")


def print_steps(files: list[Path], langs: list[str]) -> None:
    """Measures the corpus, and prints a table in Markdown."""
    small_costs, large_costs = measure(files, langs)
    print("| step | CPU seconds | ratio | peak MB | ratio | disk MB |\n|---|--:|--:|--:|--:|--:|")
    over = []
    for step, small in small_costs.items():
        large = large_costs[step]
        time, memory = large.seconds / small.seconds, large.memory_mb / small.memory_mb
        print(
            f"| `{step}` | {small.seconds:,.0f} → {large.seconds:,.0f} | {time:.1f} "
            f"| {small.memory_mb:,.0f} → {large.memory_mb:,.0f} | {memory:.2f} "
            f"| {small.disk_mb:,.0f} → {large.disk_mb:,.0f} |"
        )
        if time > MOST_TIME or (memory > MOST_MEMORY and step not in VOCABULARY_STEPS):
            over.append(step)
    if over:
        raise SystemExit(f"Over the limits: {', '.join(over)}")


def main() -> None:
    """Runs the measurement that the command line names."""
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser("rate")
    steps = commands.add_parser("steps")
    steps.add_argument("files", nargs="+", type=lambda name: Path(name).absolute())
    steps.add_argument("--langs", nargs=2, required=True)
    arguments = parser.parse_args()
    if arguments.command == "rate":
        print_rate()
    else:
        print_steps(arguments.files, arguments.langs)


if __name__ == "__main__":
    main()
