"""What the Snakemake rules call. The rules themselves hold no logic.

A job's result is its folder in the store. What Snakemake takes for its output is a mark under `work/.done/`, whose
name has the job's labels and its key. So Snakemake shows readable wildcards, and never deletes a result.
"""

import re
import shlex
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from snakemake.io import ancient, apply_wildcards

from synmt.base.errors import SynmtError
from synmt.base.files import write_lines
from synmt.engine.fork_server import start_server
from synmt.engine.gpus import local_gpus
from synmt.engine.job import Job, with_ancestors
from synmt.engine.run import Hardware, JobSpec
from synmt.engine.store import ARTIFACTS, STORE, is_published, publish_one

# glibc would hand each large tensor back to the kernel and fault it in again, a sixth of a small model's step.
ALLOCATOR = dict.fromkeys(("MALLOC_MMAP_THRESHOLD_", "MALLOC_TRIM_THRESHOLD_"), str(1 << 30))
_ENVIRONMENT = ALLOCATOR | {"TOKENIZERS_PARALLELISM": "false"}
ONE_CORE = _ENVIRONMENT | dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
_PYTHON = f"{shlex.quote(sys.executable)} -P -m"
_NOW = STORE.aside("done", "now")  # written each time that Snakemake starts
_PICTURE_FLAGS = frozenset(["--dag", "--rulegraph", "--filegraph", "--d3dag"])
_DEFAULT_RATE_LIMIT = (100, 1)  # Snakemake's, in jobs and seconds
_LONGEST_LABEL = 50  # characters; a log's name must fit the file system


class Rules:
    """With no jobs it serves a cluster's node, which has only the specifications that the submitting host saved."""

    def __init__(self, snakemake: Any, jobs: Sequence[Job], hardware: Hardware) -> None:
        self._snakemake = snakemake
        self._by_name = {job.name: job for job in jobs}
        self._by_key = {job.key: job for job in reversed(jobs)}  # equal jobs run once, under the first name
        self._specs = {key: JobSpec.of(job, hardware) for key, job in self._by_key.items()}
        self._urgency = urgency(jobs)

        gpus = local_gpus() if any(spec.gpus for spec in self._specs.values()) else []
        if gpus and "gpu" not in snakemake.global_resources:
            snakemake.register_resource("gpu", len(gpus) * hardware.jobs_per_gpu)  # `--resources` comes first
        self._expects_gpu = bool(gpus) or hardware.device == "cuda"
        single_threaded = {spec.threads for spec in self._specs.values()} == {1}
        self._forks = sys.platform == "linux" and single_threaded and not gpus

        environment = " ".join(f"{name}={value}" for name, value in _ENVIRONMENT.items())
        launcher = f"{_PYTHON} synmt.engine.gpus {{resources.gpu}} " if gpus else ""
        runner = f"{_PYTHON} synmt.engine.{'fork_server' if self._forks else 'run'}"
        # The shell command of every rule.
        self.run_job = (
            f"{environment} {launcher}{runner} {STORE.root} {{rule}}/{{wildcards.key}} 2>&1 | tee {{log}} >&2"
        )
        # `--dag` would label a job with its key, and hide the system and seed that it shares with its inputs.
        sys.modules["snakemake.dag"].DAG.new_wildcards = _labels

    def made_by(self, *rules: str) -> Any:
        """An input of a rule: those of a job's inputs that these rules make. A job may have none."""

        def marks(wildcards: Any) -> list[str]:
            job = self._by_key.get(wildcards.key)
            return self.marks(parent for parent in _awaited(job) if parent.step.rule in rules) if job else []

        return ancient(marks)  # a key says whether a job is up to date, so the age of its inputs does not count

    def threads(self, wildcards: Any) -> int:
        """A job's threads, from `hardware` in the settings."""
        return self._spec(wildcards.key).threads

    def gpus(self, wildcards: Any) -> int:
        """A job's GPUs, from `hardware` in the settings."""
        return self._spec(wildcards.key).gpus

    def priority(self, base: int) -> Callable[[Any], float]:
        """Among a rule's jobs, the one that starts the costliest chain goes first."""
        return lambda wildcards: base + self._urgency.get(wildcards.key, 0)

    def _spec(self, key: str) -> JobSpec:
        if key in self._specs:
            return self._specs[key]
        (saved,) = STORE.aside("orders", "").glob(f"*/{key}")
        return JobSpec.load(STORE, f"{saved.parent.name}/{key}")

    def marks(self, jobs: Iterable[Job]) -> list[str]:
        """What Snakemake takes for these jobs' outputs."""
        return [self._mark(key) for key in dict.fromkeys(job.key for job in jobs)]

    def wanted(self, jobs: Iterable[Job]) -> list[str]:
        """The marks of these jobs and their ancestors. A temporary job is asked for only by one that reads it."""
        return self.marks(job for job in with_ancestors(jobs) if not job.is_temporary)

    def _mark(self, key: str) -> str:
        job = self._by_key[key]
        labels = {name: re.sub(r"[^\w@=+.-]", "_", str(label))[:_LONGEST_LABEL] for name, label in job.labels.items()}
        return apply_wildcards(str(self._snakemake.get_rule(job.step.rule).output[0]), labels | {"key": key})

    def mark_finished_jobs(self) -> None:
        """Makes the marks agree with the store, which DVC or the user may have changed."""
        if self._by_key:
            write_lines(_NOW, [str(time.time())])
        for key, job in self._by_key.items():
            mark = Path(self._mark(key))
            is_marked = mark.exists()  # asked first, since a run in progress may finish the job meanwhile
            if not STORE.is_finished(job.id):
                if is_marked:
                    mark.unlink()
            elif not is_marked:
                mark.parent.mkdir(parents=True, exist_ok=True)
                mark.touch()

    def artifact_paths(self) -> str:
        """A pattern for the paths that the plan's jobs have under `artifacts/`."""
        names = [re.escape(name) for name, job in self._by_name.items() if not job.is_temporary]
        return f"(?:{'|'.join(names)})/.+"

    def maker_of_artifact(self, wildcards: Any) -> list[str]:
        """The job that makes `artifacts/{path}`, and its ancestors. If that file is stale, also something newer."""
        job = self._job_at(wildcards.path)
        is_current = STORE.is_finished(job.id) and is_published(job, STORE, ARTIFACTS)
        return self.wanted([job]) + ([] if is_current else [str(_NOW)])

    def link_artifact(self, path: str) -> None:
        """Shows the one job that holds this path in `artifacts/`."""
        publish_one(self._job_at(path), STORE, ARTIFACTS)

    def _job_at(self, path: str) -> Job:
        return next(self._by_name[str(folder)] for folder in Path(path).parents if str(folder) in self._by_name)

    def start(self) -> None:
        """Locks the folder, writes each job down, and starts the fork server."""
        ours = [job for job in self._snakemake.dag.jobs if job.wildcards_dict.get("key") in self._by_key]
        with exit_on_error():
            self._refuse_forcing(ours)
            self._check_rules(ours)
            self._lock = STORE.claim()
        for spec in self._specs.values():
            spec.save(STORE)
        _lift_default_rate_limit(self._snakemake.scheduler)
        if self._forks:
            imports: dict[str, list[str]] = {}
            waiting = {job.wildcards.key for job in ours if job.is_local and self._snakemake.dag.needrun(job)}
            for job in self._by_name.values():
                if job.key in waiting:
                    imports.setdefault(job.step.rule, []).extend(self._specs[job.key].slow_imports)
            self._server = start_server(ONE_CORE, {rule: list(dict.fromkeys(names)) for rule, names in imports.items()})

    def _refuse_forcing(self, snakemake_jobs: list[Any]) -> None:
        """A finished job is never made again, so these flags would only seem to work."""
        if self._snakemake.touch:
            raise SynmtError("--touch does nothing here: settings and inputs decide what is rerun, not file times.")
        flags = self._snakemake.dag_settings
        forced = {*flags.forcerun, *(flags.targets if flags.forcetargets else ())}
        names_a_rule = any(job.rule.name in forced for job in snakemake_jobs)
        names_a_path = any(Path(name).is_relative_to(top) for name in forced for top in (ARTIFACTS, STORE.root))
        if flags.forceall or names_a_rule or names_a_path:
            raise SynmtError(
                "--force, --forcerun and --forceall do not rerun jobs: a job is rerun only when something that "
                "affects its result changes. Change a setting or a seed, or delete the job's folder from both "
                "artifacts/ and work/."
            )

    def _check_rules(self, snakemake_jobs: list[Any]) -> None:
        """A rule must name every rule that its jobs read from, or they would start too soon."""
        for job in snakemake_jobs:
            named = set(job.input)
            for parent in _awaited(self._by_key[job.wildcards.key]):
                if not STORE.is_finished(parent.id) and self._mark(parent.key) not in named:
                    raise SynmtError(f'The rule {job.rule.name} needs an input `made_by("{parent.step.rule}")`.')


def _lift_default_rate_limit(scheduler: Any) -> None:
    """Under a limit, each finished job leaves a timer that makes Snakemake weigh all waiting jobs again every second.
    That takes a growing share of a core from the trainings, and no flag turns it off. A user's own limit stays."""
    limit = scheduler.job_rate_limiter
    if limit and (limit.max_jobs, limit.timespan) == _DEFAULT_RATE_LIMIT:
        scheduler.job_rate_limiter = None


def _labels(_dag: Any, job: Any) -> set[tuple[str, str]]:
    return {(name, value) for name, value in job.wildcards.items() if name != "key"}


def _awaited(job: Job) -> list[Job]:
    """Its parents. A finished job must not be run again because something that it was made from is gone.
    A picture of the graph shows them all, since a run deletes its shards."""
    if STORE.is_finished(job.id) and _PICTURE_FLAGS.isdisjoint(sys.argv):
        return [parent for parent in job.parents if STORE.is_finished(parent.id)]
    return job.parents


def urgency(jobs: Sequence[Job]) -> dict[str, float]:
    """From 0 to below 1, by key: the cost of the costliest chain that each job starts. Each job follows its parents."""
    chains = {job.key: job.cost for job in jobs}
    for job in reversed(jobs):
        for parent in job.parents:
            chains[parent.key] = max(chains[parent.key], parent.cost + chains[job.key])
    limit = max(chains.values(), default=0) + 1
    return {key: cost / limit for key, cost in chains.items()}


@contextmanager
def exit_on_error() -> Iterator[None]:
    """Ends Snakemake with the message alone, where it would print a traceback."""
    try:
        yield
    except SynmtError as error:
        sys.exit(f"Error: {error}")
