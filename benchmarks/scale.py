"""Time and peak memory of every step, on a corpus and on ten copies of it, with control trees.

    python benchmarks/scale.py FILE [FILE] --langs SRC TGT

Each job is a process of its own, as in a run. It fails if time grows over 12 times, or memory over 1.5 times in a
step that does not learn the vocabulary.
"""

import argparse
import json
import os
import subprocess
import sys
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Semaphore
from typing import Any

from synmt.config.load import read_config
from synmt.corpus.formats import Reading
from synmt.corpus.pairs import read_pairs
from synmt.files import write_lines
from synmt.layout import REPORT
from synmt.pipeline.job import Job, with_ancestors
from synmt.pipeline.order import Order
from synmt.pipeline.plan import Plan
from synmt.pipeline.store import STORE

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

Figures = dict[str, dict[str, float]]  # by step: CPU seconds and disk of all its jobs, and the largest one's memory


def params(langs: list[str]) -> dict[str, Any]:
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


def measure(files: list[Path], langs: list[str], copies: int, workers: int) -> Figures:
    with TemporaryDirectory() as folder, chdir(folder):
        # A number makes each copy's sentences new ones, so that nothing is saved by seeing them again.
        pairs = ((copy, pair) for copy in range(copies) for pair in read_pairs(files, Reading(langs)))
        write_lines(Path("corpus.tsv"), (f"{source} {copy}\t{target} {copy}" for copy, (source, target) in pairs))
        plan = Plan(read_config(params(langs)))
        jobs = with_ancestors([*(run.train for run in plan.runs), plan.describe])
        futures: dict[str, Future[tuple[float, float]]] = {}
        free = Semaphore(workers)

        def run(job: Job) -> tuple[float, float]:
            for parent in job.parents():
                futures[parent.id].result()
            Order.of(job, plan.config.params.hardware).save(STORE)
            with free:
                return run_process(job)

        with ThreadPoolExecutor(len(jobs)) as pool:
            for job in jobs:
                futures[job.id] = pool.submit(run, job)
        figures: Figures = {}
        for job in jobs:
            seconds, memory = futures[job.id].result()
            step = figures.setdefault(job.step, {"seconds": 0, "memory_mb": 0, "disk_mb": 0})
            step["seconds"] += seconds
            step["memory_mb"] = max(step["memory_mb"], memory)
            step["disk_mb"] += sum(path.stat().st_size for path in STORE.folder(job.id).rglob("*")) / 1e6
        lengths = json.loads((STORE.folder(plan.describe.id) / REPORT).read_text())["train"]["lengths"]
        print(f"{copies} copies: {sum(side['words']['total'] for side in lengths.values()):,} words on both sides")
        return figures


def run_process(job: Job) -> tuple[float, float]:
    command = [sys.executable, "-S", "-c", _METER, sys.executable, "-m", "synmt.pipeline.execute", "work", job.id]
    result = subprocess.run(command, env=os.environ | {"OMP_NUM_THREADS": "1"}, stdout=subprocess.PIPE, check=True)
    seconds, kilobytes = map(float, result.stdout.split())
    return seconds, kilobytes / 1024


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=lambda name: Path(name).absolute())
    parser.add_argument("--langs", nargs=2, required=True)
    parser.add_argument("--workers", type=int, default=2)
    arguments = parser.parse_args()
    small, large = (measure(arguments.files, arguments.langs, copies, arguments.workers) for copies in (1, COPIES))

    print("| step | CPU seconds | ratio | peak MB | ratio | disk MB |\n|---|--:|--:|--:|--:|--:|")
    over = []
    for step in small:
        cells = [f"{small[step][key]:,.0f} → {large[step][key]:,.0f}" for key in ("seconds", "memory_mb", "disk_mb")]
        time, memory = (large[step][key] / small[step][key] for key in ("seconds", "memory_mb"))
        print(f"| `{step}` | {cells[0]} | {time:.1f} | {cells[1]} | {memory:.2f} | {cells[2]} |")
        if time > MOST_TIME or (memory > MOST_MEMORY and step not in VOCABULARY_STEPS):
            over.append(step)
    if over:
        raise SystemExit(f"Over the limits: {', '.join(over)}")


if __name__ == "__main__":
    main()
