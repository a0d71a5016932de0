"""Running one job. A rule calls `python -m synmt.pipeline.execute STORE STEP/KEY`, or has `warm` do so."""

import errno
import gc
import logging
import pkgutil
import sys
import time
from contextlib import suppress
from functools import cache
from pathlib import Path

from synmt.console import logging_to, quiet_dependencies
from synmt.errors import SynmtError
from synmt.files import checksum, locked, read_json, remove, write_json
from synmt.layout import LOG, REPORT
from synmt.pipeline.job import library_version
from synmt.pipeline.order import Order
from synmt.pipeline.report_code import report_code
from synmt.pipeline.store import Store, write_manifest
from synmt.plugin.fingerprint import plugin_fingerprint
from synmt.plugin.registry import PLUGINS, add_plugins
from synmt.progress import duration
from synmt.steps.table import STEPS
from synmt.steps.task import Task

log = logging.getLogger("synmt")


def execute(order: Order, store: Store) -> None:
    """The job's folder appears whole or not at all. Its scratch folder outlives a failure."""
    with locked(store.own("locks", order.id)):
        if store.recover(order.id):
            return
        started = time.monotonic()
        inputs = _inputs(order, store)
        made_from = {job_id: store.manifest(job_id)["content"] for job_id, _ in order.outputs.values()}
        scratch = _scratch(store.own("scratch", order.id), made_from)
        output = scratch / "output"
        remove(output)
        output.mkdir(parents=True)
        with logging_to(*_handlers(order.name, scratch / LOG)):
            _check_unchanged(order)
            task = Task(order.recipe["settings"] | order.hints, inputs, output, scratch, order.device, order.processes)
            if (report := pkgutil.resolve_name(STEPS[order.recipe["step"]].function)(task)) is not None:
                write_json(output / REPORT, report)
            _check_unchanged(order)
            log.info("done in %s", duration(time.monotonic() - started))
        (scratch / LOG).replace(output / LOG)
        write_manifest(output, order.id, order.recipe, made_from)
        folder = store.folder(order.id)
        remove(folder)
        folder.parent.mkdir(parents=True, exist_ok=True)
        output.replace(folder)
        store.keep_receipt(order.id)
        remove(scratch)


def _scratch(folder: Path, made_from: dict[str, str]) -> Path:
    """What an earlier attempt left is of use only if it read the same copies of the inputs."""
    record = folder / "made_from.json"
    if not record.exists() or read_json(record) != made_from:
        remove(folder)
        write_json(record, made_from)
    return folder


def _inputs(order: Order, store: Store) -> dict[str, Path]:
    verified = cache(store.verified)
    paths = {role: verified(job_id, path) for role, (job_id, path) in order.outputs.items()}
    return paths | {role: Path(path) / member for role, (path, member) in order.user_files.items()}


def _check_unchanged(order: Order) -> None:
    """A result must never be stored under the key of other data or code."""
    recipe = order.recipe
    files = {path: recipe["inputs"][role].partition("/")[0] for role, (path, _) in order.user_files.items()}
    changed = [
        *(path for path, sha256 in files.items() if not Path(path).exists() or checksum(Path(path)) != sha256),
        *(name for name, code in recipe["code"].items() if plugin_fingerprint(*name.split(":")) != code),
        *(name for name, version in recipe["libraries"].items() if library_version(name) != version),
        *(["synmt"] if STEPS[recipe["step"]].version != recipe["version"] else []),
        *(["synmt's report"] if "code" in recipe["settings"] and recipe["settings"]["code"] != report_code() else []),
    ]
    if changed:
        raise SynmtError(f"{', '.join(changed)} changed while the run was going on. Start the run again.")


def _handlers(name: str, path: Path) -> tuple[logging.Handler, logging.Handler]:
    terminal, file = logging.StreamHandler(), logging.FileHandler(path, encoding="utf-8")
    terminal.setFormatter(logging.Formatter("[%(job)s] %(message)s", defaults={"job": name}))
    file.setFormatter(logging.Formatter("%(asctime)s %(message)s", "%H:%M:%S"))
    return terminal, file


def preload(name: str) -> None:
    """Imports a module or a step's function. If that fails, the job that needs it meets the same error and logs it."""
    quiet_dependencies()
    gc.disable()  # collecting what torch's import makes, then and ever after, costs a job seconds
    with suppress(Exception):
        pkgutil.resolve_name(name)
    gc.freeze()
    gc.enable()


def run(root: str, job_id: str) -> int:
    """Returns the exit status."""
    store = Store(Path(root))
    order = Order.load(store, job_id)
    try:
        if order.recipe["code"]:
            add_plugins(Path(PLUGINS))
        execute(order, store)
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
    print(f"[{order.name}] Error: {fault}", file=sys.stderr)
    return 1


if __name__ == "__main__":
    preload(STEPS[sys.argv[2].partition("/")[0]].function)
    sys.exit(run(*sys.argv[1:]))
