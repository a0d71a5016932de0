"""What the Snakemake rules call. The rules themselves hold no logic."""

import os
import shlex
import sys
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from snakemake.exceptions import WorkflowError

from synmt.config.load import PARAMS_FILE, load_config
from synmt.download.fetch import allowed_sources, mirror_folders
from synmt.errors import SynmtError
from synmt.pipeline.dependencies import check_dependencies
from synmt.pipeline.gpus import local_gpus
from synmt.pipeline.job import Job, with_ancestors
from synmt.pipeline.order import Order
from synmt.pipeline.plan import Plan
from synmt.pipeline.results import finish, show, take_stock
from synmt.pipeline.scheduling import imports_by_step, urgency
from synmt.pipeline.store import MANIFEST, STORE
from synmt.pipeline.warm import start_server

# glibc would hand each large tensor back to the kernel and fault it in again, a sixth of a small model's step.
ALLOCATOR = dict.fromkeys(("MALLOC_MMAP_THRESHOLD_", "MALLOC_TRIM_THRESHOLD_"), str(1 << 30))
_ENVIRONMENT = ALLOCATOR | {"TOKENIZERS_PARALLELISM": "false"}
ONE_CORE = _ENVIRONMENT | dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
_PYTHON = f"{shlex.quote(sys.executable)} -P -m"


@contextmanager
def _exit_on_error() -> Iterator[None]:
    try:
        yield
    except SynmtError as error:
        sys.exit(f"Error: {error}")


def _refuse_config(given: Any) -> None:
    if given.config or given.configfiles:
        raise SynmtError(
            f"--config and --configfile are not read: every setting is in {PARAMS_FILE}, which DVC records. "
            "Edit that file, or try a value with `dvc exp run -S 'seeds=[1,2]'`."
        )


class _Rules(ABC):
    _launcher = ""
    _forks = False

    @abstractmethod
    def _order(self, job_id: str) -> Order: ...

    def ordered(self, step: str, field: str) -> Callable[[Any], Any]:
        """A field of each job's order."""
        return lambda wildcards: getattr(self._order(f"{step}/{wildcards.key}"), field)

    def log(self, step: str) -> str:
        return f"logs/{step}/{{key}}.log"

    def command(self, step: str) -> str:
        run = f"{_PYTHON} synmt.pipeline.{'warm' if self._forks else 'execute'} {STORE.root} {step}/{{wildcards.key}}"
        environment = " ".join(f"{name}={value}" for name, value in _ENVIRONMENT.items())
        return f"{environment} {self._launcher}{run} 2>&1 | tee {{log}} >&2"


class Workflow(_Rules):
    """The experiment in the current folder, as `params.yaml` describes it now."""

    def __init__(self, snakemake: Any) -> None:
        with _exit_on_error():
            _refuse_config(snakemake.config_settings)
            check_dependencies()
            config = load_config(Path(PARAMS_FILE))
            self._plan = Plan(config)
            if "mirror" in allowed_sources():
                mirror_folders()
            take_stock(self._plan)
        self._snakemake = snakemake
        self._jobs = {job.id: job for job in self._plan.jobs}
        self._urgency = urgency(self._plan.jobs)
        self._orders = {job.id: Order.of(job, config.params.hardware) for job in self._plan.jobs}
        if any(order.gpus for order in self._orders.values()) and (gpus := local_gpus()):
            # One job a card, unless `--resources` or a profile says otherwise.
            if "gpu" not in snakemake.global_resources:
                snakemake.register_resource("gpu", len(gpus))
            self._launcher = f"{_PYTHON} synmt.pipeline.gpus {STORE.own('gpus', '')} {{params.gpus}} "
        else:
            self._forks = sys.platform == "linux" and all(order.threads == 1 for order in self._orders.values())

    def _order(self, job_id: str) -> Order:
        return self._orders[job_id]

    def priority(self, step: str, base: int) -> Callable[[Any], float]:
        return lambda wildcards: base + self._urgency[f"{step}/{wildcards.key}"]

    def inputs(self, step: str) -> Callable[[Any], list[str]]:
        def manifests(wildcards: Any) -> list[str]:
            job = self._jobs[f"{step}/{wildcards.key}"]
            # A finished job must not be run again because something that it was made from is gone.
            finished = STORE.is_finished(job.id)
            return [_manifest(parent.id) for parent in job.parents() if not finished or STORE.is_finished(parent.id)]

        return manifests

    def outputs(self, step: str) -> list[str]:
        return [_manifest(f"{step}/{{key}}")]

    def analyses(self) -> list[str]:
        return list(self._plan.analyses)

    def everything(self, analysis: str | None = None) -> list[str]:
        """What the whole run needs, or one analysis."""
        jobs = with_ancestors([self._plan.analyses[analysis]]) if analysis else self._plan.jobs
        return list(dict.fromkeys(_manifest(job.id) for job in jobs))

    def start(self) -> None:
        with _exit_on_error():
            self._refuse_forcing()
            self._lock = STORE.claim()
        for order in self._orders.values():
            order.save(STORE)
        if self._forks:
            self._server = start_server(ONE_CORE, imports_by_step(self._waiting()))

    def _refuse_forcing(self) -> None:
        """A finished job is never made again, so these flags would only seem to work."""
        dag, flags = self._snakemake.dag, self._snakemake.dag_settings
        if self._snakemake.touch:
            raise SynmtError("--touch does nothing here: a job's key says whether it is up to date, not its age.")
        named = {*flags.forcerun, *(flags.targets if flags.forcetargets else ())}
        ours = [job for job in dag.jobs if job.wildcards_dict.get("key")]
        if flags.forceall or any(named & {job.rule.name, *job.output} for job in ours):
            raise SynmtError(
                "--force, --forcerun and --forceall make no job again: its key holds all that decides its result. "
                "Change a setting or a seed, or delete the job's folder from both artifacts/ and work/."
            )

    def _waiting(self) -> list[Job]:
        """The jobs that this run will start on this machine."""
        own = (job for job in self._snakemake.dag.needrun_jobs() if job.is_local)
        ids = {f"{job.rule.name}/{job.wildcards_dict.get('key')}" for job in own}
        return [job for job in self._jobs.values() if job.id in ids]

    def finish(self) -> None:
        # This runs in one of Snakemake's threads, where `sys.exit` would leave it waiting for ever.
        print(finish(self._plan), file=sys.stderr)
        if self._was_edited():
            fault = f"{PARAMS_FILE}, or a file that it names, changed during the run. results/ is that of the start."
            if "DVC_STAGE" in os.environ:  # DVC would now read the settings again, and record them with these results
                raise WorkflowError(f"{fault} DVC has recorded nothing, and finished jobs are kept. Run it again.")
            print(f"Warning: {fault}", file=sys.stderr)

    def _was_edited(self) -> bool:
        try:
            same_jobs = {job.id for job in Plan(self._plan.config).jobs} == self._jobs.keys()
            return not same_jobs or load_config(Path(PARAMS_FILE)).params != self._plan.config.params
        except (SynmtError, SyntaxError):
            return True

    def show(self, analysis: str) -> None:
        print(show(self._plan.analyses[analysis]), file=sys.stderr)


class SubmittedJob(_Rules):
    """What a cluster's node knows: the saved orders. The submitting host has the graph, and checks the files."""

    def _order(self, job_id: str) -> Order:
        return Order.load(STORE, job_id)

    def priority(self, step: str, base: int) -> int:
        return base

    def inputs(self, step: str) -> list[str]:
        return []

    def outputs(self, step: str) -> list[str]:
        # Snakemake deletes a job's outputs first, and an earlier run's job may have made them while this one queued.
        return []

    def analyses(self) -> list[str]:
        return []

    def everything(self) -> list[str]:
        return []


def _manifest(job_id: str) -> str:
    return str(STORE.folder(job_id) / MANIFEST)
