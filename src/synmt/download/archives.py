"""Taking chosen members out of archives. Only plain files come out, and only under the destination."""

import shutil
from collections.abc import Iterable, Iterator
from fnmatch import fnmatchcase
from pathlib import Path, PurePosixPath

import zstandard

from synmt.base.console import Progress
from synmt.base.errors import SynmtError
from synmt.corpus.archives import DAMAGE, Member, members, tar_members


def unpack(archive: Path, patterns: Iterable[str], destination: Path) -> None:
    """Extracts the members whose names match a glob pattern, from a zip, tar, wheel or conda package."""
    destination.mkdir(parents=True, exist_ok=True)
    try:
        for name, content in _members(archive):
            path = PurePosixPath(name)
            if not any(fnmatchcase(str(path), pattern) for pattern in patterns):
                continue
            if path.is_absolute() or ".." in path.parts:
                raise SynmtError(f"{archive} holds {name!r}, which would land outside its folder")
            (destination / path).parent.mkdir(parents=True, exist_ok=True)
            with (destination / path).open("wb") as file:
                shutil.copyfileobj(content, file)
    except (*DAMAGE, zstandard.ZstdError) as error:
        raise SynmtError(f"{archive} is cut off or is not an archive ({error})") from None


def _members(archive: Path) -> Iterator[Member]:
    with archive.open("rb") as file:
        if archive.suffix in (".zip", ".whl", ".conda"):
            for name, content in members(file):
                if archive.suffix == ".conda" and name.startswith("pkg-"):
                    yield from tar_members(zstandard.ZstdDecompressor().stream_reader(content), file)
                else:
                    yield name, content
            return
        progress, shown = Progress(archive.stat().st_size >> 20, "MB unpacked"), 0
        for member in members(file):
            yield member
            progress.advance((file.tell() >> 20) - shown)
            shown = file.tell() >> 20
