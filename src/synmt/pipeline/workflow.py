"""What the Snakemake rules call. The rules themselves hold no logic."""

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
from synmt.pipeline.artifacts import restore
from synmt.pipeline.order import Order
from synmt.pipeline.plan import Plan
from synmt.pipeline.results import finish
from synmt.pipeline.store import ARTIFACTS, MANIFEST, STORE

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
        with _exit_on_error():
            self._lock = STORE.claim()
        for job in self._jobs.values():
            Order.of(job, self.hardware).save(STORE)

    def finish(self) -> None:
        with _exit_on_error():
            print(finish(self._plan), file=sys.stderr)


def _manifest(job_id: str) -> str:
    return str(STORE.folder(job_id) / MANIFEST)
