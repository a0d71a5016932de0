"""`artifacts/`: the current plan's folders under readable names, which is what DVC versions."""

import logging
import os
import re
import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path

from synmt.base.errors import SynmtError
from synmt.base.files import files_in, locked, read_json, remove, replacing
from synmt.engine.job import Job, with_ancestors
from synmt.engine.store import MANIFEST, Store, damage, read_manifest

log = logging.getLogger(__name__)


def publish(jobs: Sequence[Job], store: Store, artifacts: Path) -> None:
    """Makes `artifacts` show these jobs and no others. Every other job stays in the store."""
    restore(store, artifacts)
    refuse_mixed_lineage(jobs, store, artifacts)
    wanted = {artifacts / job.name for job in jobs}
    for folder, _ in list(published(artifacts)):
        if folder not in wanted:
            remove(folder)
    for job in jobs:
        if not is_published(job, store, artifacts):
            _link(store.verified(job.id), artifacts / job.name)
    for parent, _, _ in os.walk(artifacts, topdown=False):
        if not any(Path(parent).iterdir()):
            Path(parent).rmdir()


def publish_one(job: Job, store: Store, artifacts: Path) -> None:
    """Shows this job, and leaves the other folders as they are."""
    with locked(store.aside("locks", "artifacts")):
        refuse_mixed_lineage(with_ancestors([job]), store, artifacts)
        if not is_published(job, store, artifacts):
            _link(store.verified(job.id), artifacts / job.name)


def is_published(job: Job, store: Store, artifacts: Path) -> bool:
    """Whether the folder with its name is a whole copy of its finished result."""
    folder = artifacts / job.name
    return read_manifest(folder) == store.manifest(job.id) and not damage(folder)


def refuse_mixed_lineage(jobs: Sequence[Job], store: Store, artifacts: Path) -> None:
    """A key does not fix a model's every bit: another machine, or a GPU's second run, gives other weights.
    A table must not compare a method from one copy of a parent with a control from another."""
    stale: dict[str, str] = {}
    for job in jobs:
        for parent, content in store.manifest(job.id)["made_from"].items():
            if parent in stale or store.manifest(parent)["content"] != content:
                stale[job.id] = job.name
    if not stale:
        return
    for folder, job_id in list(published(artifacts)):
        if job_id in stale:
            remove(folder)
    for job_id in stale:
        with replacing(store.aside("stale", job_id)) as aside:
            store.folder(job_id).replace(aside)
    raise SynmtError(
        f"These came from an earlier or another machine's copy of their inputs: {', '.join(stale.values())}. "
        f"They are now in {store.aside('stale', '')}. Run again to make them from the present copies."
    )


def restore(store: Store, artifacts: Path) -> None:
    """Takes what `dvc pull` or `dvc checkout` has brought back into the store."""
    for folder, job_id in published(artifacts):
        if store.is_finished(job_id):
            if read_json(folder / MANIFEST)["content"] != store.manifest(job_id)["content"]:
                log.warning("%s differs from this folder's own result, which is used: %s", folder, store.folder(job_id))
            continue
        if fault := damage(folder):
            log.warning("%s is not reused: %s.", folder, fault)
            continue
        with locked(store.aside("locks", job_id)):
            if not store.is_finished(job_id):
                _link(folder, store.folder(job_id))


def published(artifacts: Path) -> Iterator[tuple[Path, str]]:
    """Each folder that holds a job, with the job's id."""
    for parent, folders, names in os.walk(artifacts):
        manifest = read_manifest(Path(parent)) if MANIFEST in names else None
        if manifest and re.fullmatch(r"\w+/[0-9a-f]+", str(manifest["id"])):
            folders.clear()
            yield Path(parent), manifest["id"]


def _link(source: Path, destination: Path) -> None:
    with replacing(destination) as temporary:
        for name in files_in(source):
            (temporary / name).parent.mkdir(parents=True, exist_ok=True)
            try:
                (temporary / name).hardlink_to((source / name).resolve())
            except OSError:  # another file system, or one without hard links
                shutil.copyfile(source / name, temporary / name)
