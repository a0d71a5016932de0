"""Finding a resource in the folders that `SYNMT_MIRROR` names."""

import os
from collections.abc import Iterator
from pathlib import Path

from synmt.download.resources import InZip, Resource
from synmt.errors import SynmtError


def mirror_folders() -> list[Path]:
    folders = [Path(name).expanduser() for name in os.environ.get("SYNMT_MIRROR", "").split(os.pathsep) if name]
    for folder in folders:
        if not folder.is_dir():
            raise SynmtError(f"SYNMT_MIRROR names {folder}, which is not a folder when seen from {Path.cwd()}.")
    return folders


def candidates(resource: Resource) -> Iterator[tuple[Path, InZip | None]]:
    """Paths that may be the resource, or the maker's archive of it. The caller's checksum decides."""
    archives = {origin.url.rpartition("/")[2]: origin for origin in resource.origins if isinstance(origin, InZip)}
    files = [path for mirror in mirror_folders() for path in sorted(mirror.rglob("*")) if path.is_file()]
    for path in files:
        if path.name in archives:
            yield path, archives[path.name]
        elif not resource.members:
            if path.name == resource.basename:
                yield path, None
        elif path.name == resource.members[0] and (resource.sha256 or path.parent.name == resource.name):
            yield path.parent, None
    # Other names come last, since each file that has the right size, or any if that is unknown, must be read.
    if not resource.members and (resource.sha256 or resource.md5):
        for path in files:
            could_be = path.name != resource.basename and resource.size in (None, path.stat().st_size)
            if could_be and os.access(path, os.R_OK) and not resource.mismatch(path):
                yield path, None
