"""`work/<step>/<key>/`: finished jobs, each with a manifest of its recipe and its files' checksums."""

import fcntl
import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

from synmt.base.errors import SynmtError, check_format
from synmt.base.file_names import LOG
from synmt.base.files import checksum, files_in, read_json, write_json

MANIFEST = "manifest.json"
FORMAT = 1

_NO_MANIFEST = f"{MANIFEST} is missing or unreadable"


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

    def claim(self) -> BinaryIO:
        """Keeps other runs out for as long as the returned file is open."""
        self.root.mkdir(exist_ok=True)
        lock = (self.root / ".run.lock").open("ab")
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            lock.close()
            raise SynmtError("another run is at work in this folder. Wait for it to end, or stop it.") from None
        return lock


# The folders of the experiment in the current folder.
STORE = Store(Path("work"))
ARTIFACTS = Path("artifacts")


def _damaged(folder: Path, fault: str) -> SynmtError:
    return SynmtError(f"{folder} is damaged: {fault}. Delete that folder and run again.")


def write_manifest(
    folder: Path, job_id: str, recipe: Mapping[str, Any], made_from: Mapping[str, str], seconds: float
) -> None:
    """`made_from` has the `content` of each job that this one read."""
    files = {name: checksum(folder / name) for name in files_in(folder)}
    result = {name: sha256 for name, sha256 in files.items() if name != LOG}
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
