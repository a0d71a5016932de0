"""What the Snakemake rules call. The rules themselves hold no logic."""

import fcntl
import shlex
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from synmt.config.load import PARAMS_FILE, load_config
from synmt.download.fetch import allowed_sources
from synmt.download.mirrors import mirror_folders
from synmt.errors import SynmtError
from synmt.files import read_json
from synmt.pipeline.artifacts import publish, restore
from synmt.pipeline.order import Order
from synmt.pipeline.plan import Plan
from synmt.pipeline.store import MANIFEST, Store
from synmt.steps.task import REPORT

STORE = Store(Path("work"))
ARTIFACTS = Path("artifacts")
RESULTS = Path("results")

# glibc would hand each large tensor back to the kernel and fault it in again, a sixth of a small model's step.
_ENVIRONMENT = "MALLOC_MMAP_THRESHOLD_=1073741824 MALLOC_TRIM_THRESHOLD_=1073741824 TOKENIZERS_PARALLELISM=false"


@contextmanager
def _exit_on_error() -> Iterator[None]:
    try:
        yield
    except SynmtError as error:
        sys.exit(f"Error: {error}")


class Workflow:
    """The experiment in the current folder."""

    def __init__(self) -> None:
        with _exit_on_error():
            config = load_config(Path(PARAMS_FILE))
            self._plan = Plan(config)
            if "mirror" in allowed_sources():
                mirror_folders()
            restore(STORE, ARTIFACTS)
        self.hardware = config.params.hardware
        self._jobs = {job.id: job for job in self._plan.jobs}

    def output(self, step: str) -> str:
        return _manifest(f"{step}/{{key}}")

    def log(self, step: str) -> str:
        return f"logs/{step}/{{key}}.log"

    def inputs(self, step: str) -> Callable[[Any], list[str]]:
        def manifests(wildcards: Any) -> list[str]:
            job = self._jobs[f"{step}/{wildcards.key}"]
            # A finished job must not be run again because something that it was made from is gone.
            finished = STORE.is_finished(job.id)
            return [_manifest(parent.id) for parent in job.parents() if not finished or STORE.is_finished(parent.id)]

        return manifests

    def name(self, step: str) -> Callable[[Any], str]:
        return lambda wildcards: self._jobs[f"{step}/{wildcards.key}"].name

    def command(self, step: str) -> str:
        run = f"{shlex.quote(sys.executable)} -P -m synmt.pipeline.execute {STORE.root} {step}/{{wildcards.key}}"
        return f"{_ENVIRONMENT} {run} 2>&1 | tee {{log}} >&2"

    def everything(self) -> list[str]:
        return [_manifest(job_id) for job_id in self._jobs]

    def start(self) -> None:
        STORE.root.mkdir(exist_ok=True)
        self._lock = (STORE.root / ".run.lock").open("ab")
        try:
            fcntl.flock(self._lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            sys.exit("Error: another run is at work in this folder. Wait for it to end, or stop it.")
        for job in self._jobs.values():
            Order.of(job, self.hardware).save(STORE)

    def finish(self) -> None:
        from synmt.report.tables import RunResult, write_results

        with _exit_on_error():
            publish(self._plan.jobs, STORE, ARTIFACTS)
        reports = {
            job.name: read_json(ARTIFACTS / job.name / REPORT)
            for job in self._plan.jobs
            if (ARTIFACTS / job.name / REPORT).exists()
        }
        runs = []
        for run in self._plan.runs:
            training, scores = reports[run.train.name], reports.pop(run.score.name)
            notes = {
                name: [*run.notes, *training["notes"], *reports[run.translate.name][name]["notes"]] for name in scores
            }
            runs.append(RunResult(run.system, run.seed, training["parameters"], scores, notes))
        print(write_results(runs, reports, RESULTS), file=sys.stderr)


def _manifest(job_id: str) -> str:
    return str(STORE.folder(job_id) / MANIFEST)
