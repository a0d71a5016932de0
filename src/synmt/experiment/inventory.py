"""What an experiment's `work/` holds, against what its settings need."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from synmt.base.file_names import LOG
from synmt.base.files import is_locked, read_lines
from synmt.engine.artifacts import published
from synmt.engine.job import Job, rule_names
from synmt.engine.store import Store
from synmt.plan import Plan

State = Literal["done", "running", "interrupted", "to do"]


def state(job: Job, store: Store) -> State:
    """From the job's folder, lock and scratch folder."""
    if store.is_finished(job.id):
        return "done"
    if is_locked(store.aside("locks", job.id)):
        return "running"
    return "interrupted" if store.aside("scratch", job.id).exists() else "to do"


def last_words(job: Job, store: Store) -> str:
    """The last line of an unfinished job's log."""
    try:
        return [*read_lines(store.aside("scratch", job.id) / LOG)][-1]
    except (FileNotFoundError, IndexError):
        return ""


@dataclass(frozen=True)
class Leftover:
    """A folder that `synmt prune` offers to delete."""

    path: Path
    job_id: str
    what: str
    size: int  # the bytes that deleting it frees


def leftovers(plan: Plan, store: Store, artifacts: Path) -> Iterator[Leftover]:
    """Folders that the plan does not name. Those that `artifacts` still shows are the last finished run's,
    and stay until another run takes its place."""
    planned = {job.id for job in plan.jobs}
    shown = {job_id for _, job_id in published(artifacts)}
    places = {
        "finished": (store.root, planned | shown),
        "unfinished": (store.aside("scratch", ""), planned),
        "set aside": (store.aside("stale", ""), set()),
    }
    for what, (root, needed) in places.items():
        for path in sorted(path for step in rule_names() for path in root.glob(f"{step}/[0-9a-f]*") if path.is_dir()):
            job_id = path.relative_to(root).as_posix()
            if job_id not in needed and not is_locked(store.aside("locks", job_id)):
                files = [file.lstat() for file in path.rglob("*") if file.is_file()]
                yield Leftover(path, job_id, what, sum(file.st_size for file in files if file.st_nlink == 1))
