"""`work/STEP/KEY/`, where each finished job has a manifest, and `artifacts/`, where DVC sees them by name."""

import fcntl
import hashlib
import json
import logging
import os
import re
import shutil
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

from synmt.base.errors import SynmtError, check_format
from synmt.base.files import LOG, TIMES, checksum, files_in, is_locked, locked, read_json, remove, replacing, write_json
from synmt.engine.job import Job, with_ancestors

log = logging.getLogger(__name__)

MANIFEST = "manifest.json"
FORMAT = 1

_RUN_LOCK = ".run.lock"
_NO_MANIFEST = f"{MANIFEST} is missing or unreadable"
ARTIFACTS = Path("artifacts")


@dataclass(frozen=True)
class Store:
    """A job's id is `STEP/KEY`."""

    root: Path

    def folder(self, job_id: str) -> Path:
        """Where the job's result is, or will be."""
        return self.root / job_id

    def aside(self, kind: str, job_id: str) -> Path:
        """What is kept about a job outside its folder, such as its lock or its scratch folder."""
        return self.root / f".{kind}" / job_id

    def is_finished(self, job_id: str) -> bool:
        """A folder gets its name only when it is whole."""
        return (self.folder(job_id) / MANIFEST).exists()

    def manifest(self, job_id: str) -> dict[str, Any]:
        """Of a finished job."""
        if manifest := read_manifest(self.folder(job_id)):
            return manifest
        raise _damaged(self.folder(job_id), _NO_MANIFEST)

    def verified(self, job_id: str, path: str = "") -> Path:
        """The job's folder or a path in it, with every checksum under it checked."""
        folder = self.folder(job_id)
        if fault := damage(folder, path):
            raise _damaged(folder, fault)
        return folder / path

    def with_content_key(self, rule: str, content_key: str) -> str | None:
        """The id of an undamaged job of this rule that has this key in its manifest, if there is one."""
        for folder in sorted(self.root.glob(f"{rule}/*")):
            manifest = read_manifest(folder)
            if manifest and manifest.get("content_key") == content_key and not damage(folder):
                return manifest["id"]
        return None

    def link_result(self, job_id: str, output: Path) -> None:
        """Makes a finished job's files the output of another, which gets its own manifest and log."""
        output.rmdir()
        _link(self.folder(job_id), output)
        for name in (MANIFEST, LOG):
            remove(output / name)

    def discard(self, folder: Path) -> None:
        """Renames it first, so that a folder that is half deleted is never taken for a finished job."""
        trash = self.aside("trash", "folder")
        remove(trash)
        trash.parent.mkdir(exist_ok=True)
        remove(folder.replace(trash))

    def is_claimed(self) -> bool:
        """Whether a run is going on."""
        return is_locked(self.root / _RUN_LOCK)

    def claim(self) -> BinaryIO:
        """Keeps other runs out for as long as the returned file is open."""
        self.root.mkdir(exist_ok=True)
        lock = (self.root / _RUN_LOCK).open("ab")
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            lock.close()
            raise SynmtError("another run is using this folder. Wait for it to end, or stop it.") from None
        return lock


# The folders of the experiment in the current folder.
STORE = Store(Path("work"))


def _damaged(folder: Path, fault: str) -> SynmtError:
    return SynmtError(f"{folder} is damaged: {fault}. Delete that folder and run again.")


def write_manifest(
    folder: Path, job_id: str, recipe: Mapping[str, Any], made_from: Mapping[str, str], seconds: float
) -> None:
    """`made_from` has the `content` of each job that this one read."""
    files = {name: checksum(folder / name) for name in files_in(folder)}
    result = {name: sha256 for name, sha256 in files.items() if name not in (LOG, TIMES)}
    content = hashlib.sha256(json.dumps(result).encode()).hexdigest()
    manifest = {"format": FORMAT, "id": job_id, **recipe, "made_from": made_from, "content": content, "files": files}
    write_json(folder / MANIFEST, manifest | {"seconds": round(seconds, 1)})


def read_manifest(folder: Path) -> dict[str, Any] | None:
    """None where there is none, or only the remains of one."""
    try:
        manifest = read_json(folder / MANIFEST)
    except (FileNotFoundError, ValueError):
        return None
    if not isinstance(manifest, dict) or not {"format", "id", "files"} <= manifest.keys():
        return None
    check_format(folder, manifest["format"], FORMAT)
    return manifest


def damage(folder: Path, path: str = "") -> str | None:
    """What sets the folder, or one path in it, apart from its manifest, if anything does."""
    manifest = read_manifest(folder)
    if not manifest:
        return _NO_MANIFEST
    for name, sha256 in manifest["files"].items():
        # A path may also run on into a file that is an archive.
        if not (Path(name).is_relative_to(path) or Path(path).is_relative_to(name)):
            continue
        if not (folder / name).is_file():
            return f"{name} is missing"
        if checksum(folder / name) != sha256:
            return f"{name} has changed"
    return None


def publish(jobs: Sequence[Job], store: Store, artifacts: Path) -> None:
    """Makes `artifacts` show these jobs and no others, and deletes the temporary ones. Others stay in the store."""
    restore(store, artifacts)
    refuse_mixed_lineage(jobs, store, artifacts)
    for job in jobs:
        if job.is_temporary and store.is_finished(job.id):
            store.discard(store.folder(job.id))
    jobs = [job for job in jobs if not job.is_temporary]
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
    # Of a job that is gone, as a model may be when only the report is made, its children must agree on the copy.
    copies: dict[str, str] = {}
    for job in (job for job in jobs if store.is_finished(job.id)):
        for parent, content in store.manifest(job.id)["made_from"].items():
            if parent not in copies:
                copies[parent] = store.manifest(parent)["content"] if store.is_finished(parent) else content
            if parent in stale or copies[parent] != content:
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
        "These results were made from an earlier copy of their inputs, or from another machine's copy: "
        f"{', '.join(stale.values())}. They are now in {store.aside('stale', '')}. Run again to remake them from the "
        "current inputs."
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
