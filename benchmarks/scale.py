"""Time and peak memory of every step, on a corpus and on ten copies of it, with control trees.

    python benchmarks/scale.py FILE [FILE] --langs SRC TGT

It fails if a step's CPU time grows over 12 times, or its memory over 1.5 times unless it learns the vocabulary.

Each job is a process of its own, as in a run. Its two sizes run at once on one core, and the small one is repeated
until the large one ends, so both meet the same changes in the machine's speed.
"""

import argparse
import os
import shutil
import subprocess
import sys
from collections import defaultdict
from collections.abc import Iterator
from contextlib import chdir
from dataclasses import dataclass
from pathlib import Path
from statistics import mean
from tempfile import TemporaryDirectory
from typing import Any

from synmt.base.files import REPORT, read_json, write_lines
from synmt.config.load import read_config
from synmt.corpus.formats import Reading
from synmt.corpus.pairs import read_pairs
from synmt.engine.job import with_ancestors
from synmt.engine.run import JobSpec
from synmt.engine.store import STORE
from synmt.plan import Plan

COPIES = 10
MOST_TIME, MOST_MEMORY = 12, 1.5
VOCABULARY_STEPS = ("truecase", "learn_bpe")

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

    def start(self) -> "subprocess.Popen[str]":
        """Starts the job from nothing, even if it has run before."""
        shutil.rmtree(self.output, ignore_errors=True)
        job = [sys.executable, "-m", "synmt.engine.run", str(STORE.root), self.id]
        return subprocess.Popen(
            [sys.executable, "-S", "-c", _METER, *job],
            cwd=self.experiment,
            env=os.environ | {"OMP_NUM_THREADS": "1"},
            stdout=subprocess.PIPE,
            text=True,
        )

    def wait(self, process: "subprocess.Popen[str]") -> Cost:
        """Waits for the process that `start` gave."""
        figures, _ = process.communicate()
        if process.returncode:
            raise SystemExit(f"A job of the step `{self.step}` failed.")
        seconds, kilobytes = map(float, figures.split())
        disk = sum(path.stat().st_size for path in self.output.rglob("*"))
        return Cost(seconds, kilobytes / 1024, disk / 1e6)


def params(langs: list[str]) -> dict[str, Any]:
    """An experiment that prepares trees on both sides, and starts one training of each kind."""
    few = {"updates": 20, "validate_every": 20}
    return {
        "data": {"langs": langs, "train": "corpus.tsv", "header": False},
        "parsing": {"parsers": {lang: {"parser": "balanced"} for lang in langs}},
        "defaults": {"transformer": few, "finetune": few, "rnn": few},
        "systems": {
            "transformer": {"method": "transformer"},
            "syntaligner": {"method": "syntaligner", "from": "transformer"},
            "multisource": {"method": "multisource"},
        },
        "evaluation": {"test": False},
        "hardware": {"device": "cpu"},
    }


def copied_lines(files: list[Path], langs: list[str], copies: int) -> Iterator[str]:
    """A number makes each copy's sentences new ones, so that nothing is saved by seeing them again."""
    for copy in range(copies):
        for source, target in read_pairs(files, Reading(langs)):
            yield f"{source} {copy}\t{target} {copy}"


def plan_jobs(experiment: Path, files: list[Path], langs: list[str], copies: int) -> list[Job]:
    """Writes an experiment on so many copies of the corpus, and returns its jobs in an order in which they can run."""
    with chdir(experiment):
        write_lines(Path("corpus.tsv"), copied_lines(files, langs, copies))
        plan = Plan(read_config(params(langs)))
        trainings = [run.train for run in plan.runs]
        jobs = {}
        for job in with_ancestors([*trainings, plan.describe]):
            JobSpec.of(job, plan.config.params.hardware).save(STORE)
            jobs[job.id] = Job(experiment, job.step.rule, job.id)
    return list(jobs.values())


def run_together(small: Job, large: Job) -> tuple[Cost, Cost]:
    """The small job's mean cost over as many runs as it starts during the large job, and the large job's cost."""
    with large.start() as process:
        runs = [small.wait(small.start())]
        while process.poll() is None:
            runs.append(small.wait(small.start()))
        large_cost = large.wait(process)
    return Cost(mean(run.seconds for run in runs), runs[0].memory_mb, runs[0].disk_mb), large_cost


def measure(files: list[Path], langs: list[str]) -> tuple[dict[str, Cost], dict[str, Cost]]:
    """Each step's cost on the corpus, and on its copies."""
    os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
    small: dict[str, Cost] = defaultdict(Cost)
    large: dict[str, Cost] = defaultdict(Cost)
    with TemporaryDirectory() as small_folder, TemporaryDirectory() as large_folder:
        small_jobs = plan_jobs(Path(small_folder), files, langs, 1)
        large_jobs = plan_jobs(Path(large_folder), files, langs, COPIES)
        for small_job, large_job in zip(small_jobs, large_jobs, strict=True):
            small_cost, large_cost = run_together(small_job, large_job)
            small[small_job.step].add(small_cost)
            large[large_job.step].add(large_cost)
            if large_job.step == "describe":
                lengths = read_json(large_job.output / REPORT)["train"]["lengths"]
                words = sum(side["words"]["total"] for side in lengths.values())
                print(f"{COPIES} copies: {words:,} words on both sides")
    return small, large


def main() -> None:
    """Measures the corpus that the command line names, and prints a table in Markdown."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=lambda name: Path(name).absolute())
    parser.add_argument("--langs", nargs=2, required=True)
    arguments = parser.parse_args()
    small_costs, large_costs = measure(arguments.files, arguments.langs)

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


if __name__ == "__main__":
    main()
