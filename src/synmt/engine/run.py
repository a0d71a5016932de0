"""Running one job. A rule calls `python -m synmt.engine.run STORE STEP/KEY`, or has the fork server do so."""

import errno
import gc
import logging
import pkgutil
import sys
import time
from contextlib import suppress
from dataclasses import asdict, dataclass
from functools import cache
from pathlib import Path
from typing import Any, Literal

from pydantic import PositiveInt
from pydantic_core import to_jsonable_python

from synmt.base.console import duration, logging_to, quiet_dependencies
from synmt.base.errors import SynmtError
from synmt.base.files import LOG, REPORT, checksum, locked, read_json, remove, write_json
from synmt.base.settings import Section
from synmt.engine.job import Context, Job, Step, key_of, library_version
from synmt.engine.shards import Join
from synmt.engine.store import Store, write_manifest

log = logging.getLogger("synmt")


class Hardware(Section):
    """Never part of a job's key."""

    #: `auto` takes a GPU if the machine has one, and `cuda` fails without one. With both, a GPU that torch cannot use
    #: is an error. Each job's log names its device.
    device: Literal["auto", "cpu", "cuda"] = "auto"
    #: The number of devices that one training job uses.
    devices: PositiveInt = 1
    #: The number of jobs that share each GPU of this machine. Several small models use a GPU more fully than one.
    jobs_per_gpu: PositiveInt = 1
    #: The number of CPU cores for each process that runs a model.
    threads: PositiveInt = 1


@dataclass(frozen=True)
class JobSpec:
    """A job written down for the process that runs it, so that editing `params.yaml` mid-run changes nothing."""

    id: str
    name: str
    recipe: dict[str, Any]
    step_class: str  # `module:Class`
    step_fields: dict[str, Any]
    slow_imports: list[str]
    device: str
    processes: int
    threads: int  # of all its processes together
    gpus: int

    @classmethod
    def of(cls, job: Job, hardware: Hardware) -> "JobSpec":
        """A job without a model gets one thread and no GPU."""
        step, processes = job.step, min(max(job.devices, 1), hardware.devices)
        return cls(
            id=job.id,
            name=job.name,
            recipe=job.recipe,
            step_class=f"{type(step).__module__}:{type(step).__name__}",
            step_fields=to_jsonable_python(dict(step)),
            slow_imports=[type(step).__module__, *step.slow_imports, *job.slow_imports],
            device=hardware.device,
            processes=processes,
            threads=processes * hardware.threads if job.devices else 1,
            gpus=processes if job.devices and hardware.device != "cpu" else 0,
        )

    @classmethod
    def load(cls, store: Store, job_id: str) -> "JobSpec":
        """As the run that planned the job saved it."""
        return cls(**read_json(store.aside("orders", job_id)))

    @staticmethod
    def name_of(store: Store, job_id: str) -> str:
        """The job's name when it was last planned here; its step if it never was."""
        path = store.aside("orders", job_id)
        return read_json(path)["name"] if path.exists() else job_id.partition("/")[0]

    def save(self, store: Store) -> None:
        """For the job's process, which may start days later on another machine."""
        write_json(store.aside("orders", self.id), asdict(self))

    def step(self) -> Step:
        """A new copy of the planned step."""
        return pkgutil.resolve_name(self.step_class).model_validate(self.step_fields)


def execute(spec: JobSpec, store: Store) -> None:
    """The job's folder appears whole or not at all. Its scratch folder outlives a failure."""
    with locked(store.aside("locks", spec.id)):
        if store.is_finished(spec.id):
            return
        started, step = time.monotonic(), spec.step()
        made_from = _locate_inputs(step, store)
        scratch = _scratch(store.aside("scratch", spec.id), made_from)
        output = scratch / "output"
        remove(output)
        output.mkdir(parents=True)
        with logging_to(*_log_handlers(spec.name, scratch / LOG)):
            _check_unchanged(step, spec.recipe)
            content_key = _content_key(step, spec.recipe, made_from)
            if same := content_key and store.with_content_key(step.rule, content_key):
                log.info("took the result of %s, which had the same settings and data", same)
                store.link_result(same, output)
                started -= store.manifest(same)["seconds"]
            else:
                board = store.root.parent / "logs" / "tensorboard" / spec.name
                report = step.run(Context(output, scratch, spec.device, spec.processes, board))
                if report is not None:
                    write_json(output / REPORT, report)
            _check_unchanged(step, spec.recipe)
            seconds = time.monotonic() - started
            log.info("done in %s", duration(seconds))
        (scratch / LOG).replace(output / LOG)
        for shard in step.shards if isinstance(step, Join) else []:  # their own manifests are temporary
            manifest = store.manifest(shard.origin)
            made_from, seconds = made_from | manifest["made_from"], seconds + manifest["seconds"]
        recipe = spec.recipe | ({"content_key": content_key} if content_key else {})
        write_manifest(output, spec.id, recipe, made_from, seconds)
        folder = store.folder(spec.id)
        remove(folder)
        folder.parent.mkdir(parents=True, exist_ok=True)
        output.replace(folder)
        remove(scratch)


def _locate_inputs(step: Step, store: Store) -> dict[str, str]:
    """Checks the files that it reads of other jobs. Returns the checksum of each such job's content."""
    verify, made_from = cache(store.verified), {}
    for source in step.inputs().values():
        if not source.user_file:
            verify(source.origin, source.member)
            source.folder = store.folder(source.origin)
            made_from[source.origin] = store.manifest(source.origin)["content"]
    return made_from


def _content_key(step: Step, recipe: dict[str, Any], made_from: dict[str, str]) -> str | None:
    """A key that names the content of the inputs, and not the jobs that made them. See `Step.settled`."""
    if not (settled := step.settled()):
        return None
    inputs = {}
    for name, source in settled.keyed_inputs().items():
        inputs[name] = [made_from.get(source.origin, source.origin), source.member]
    return key_of(recipe | {"settings": settled.keyed_settings(), "inputs": inputs})


def _scratch(folder: Path, made_from: dict[str, str]) -> Path:
    """What an earlier attempt left is of use only if it read the same copies of the inputs."""
    record = folder / "made_from.json"
    if not record.exists() or read_json(record) != made_from:
        remove(folder)
        write_json(record, made_from)
    return folder


def _check_unchanged(step: Step, recipe: dict[str, Any]) -> None:
    """A result must never be stored under the key of other data or code."""
    user_files = {source.user_file: source.origin for source in step.inputs().values() if source.user_file}
    changed = [str(path) for path, sha256 in user_files.items() if not path.exists() or checksum(path) != sha256]
    changed += [name for name, planned in recipe["code"].items() if step.fingerprint(name) != planned]
    changed += [name for name, planned in recipe["libraries"].items() if library_version(name) != planned]
    if step.version != recipe["version"]:
        changed.append("synmt")
    if changed:
        raise SynmtError(f"{', '.join(changed)} changed during the run. Start the run again.")


def _log_handlers(name: str, path: Path) -> tuple[logging.Handler, logging.Handler]:
    terminal, file = logging.StreamHandler(), logging.FileHandler(path, encoding="utf-8")
    terminal.setFormatter(logging.Formatter("[%(job)s] %(message)s", defaults={"job": name}))
    file.setFormatter(logging.Formatter("%(asctime)s %(message)s", "%H:%M:%S"))
    return terminal, file


def preload(module: str) -> None:
    """Imports a module. If that fails, the job that needs it meets the same error and logs it."""
    quiet_dependencies()
    gc.disable()  # collecting what torch's import makes, then and ever after, costs a job seconds
    with suppress(Exception):
        pkgutil.resolve_name(module)
    gc.freeze()
    gc.enable()


def main(root: str, job_id: str) -> int:
    """Runs a saved job in this process, and returns the exit status."""
    store = Store(Path(root))
    spec = JobSpec.load(store, job_id)
    for module in spec.slow_imports:
        preload(module)
    try:
        if spec.recipe["code"]:
            spec.step().load_code()
        execute(spec, store)
    except SynmtError as error:
        fault = str(error)
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise
        fault = (
            f"the disk is full ({error.strerror}). Finished jobs and checkpoints are kept. "
            "Make room (`synmt prune` may help), and run the same command again."
        )
    except KeyboardInterrupt:
        return 130
    else:
        return 0
    print(f"[{spec.name}] Error: {fault}", file=sys.stderr)
    return 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
