"""Taking chosen members out of archives. Only plain files come out, and only under the destination."""

import shutil
import tarfile
import zipfile
from collections.abc import Iterable, Iterator
from fnmatch import fnmatchcase
from pathlib import Path, PurePosixPath
from typing import IO

import zstandard

from synmt.errors import SynmtError
from synmt.progress import Progress

Member = tuple[str, IO[bytes]]


def unpack(archive: Path, patterns: Iterable[str], destination: Path) -> None:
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
    except (tarfile.TarError, zipfile.BadZipFile, zstandard.ZstdError, EOFError) as error:
        raise SynmtError(f"{archive} is cut off or is not an archive ({error})") from None


def _members(archive: Path) -> Iterator[Member]:
    if archive.suffix not in (".zip", ".whl", ".conda"):
        with archive.open("rb") as file:
            progress, shown = Progress(archive.stat().st_size >> 20, "MB unpacked"), 0
            for member in _tar_members(file):
                yield member
                progress.advance((file.tell() >> 20) - shown)
                shown = file.tell() >> 20
        return
    with zipfile.ZipFile(archive) as zipped:
        for entry in zipped.infolist():
            with zipped.open(entry) as content:
                if archive.suffix == ".conda" and entry.filename.startswith("pkg-"):
                    yield from _tar_members(zstandard.ZstdDecompressor().stream_reader(content))
                elif not entry.is_dir():
                    yield entry.filename, content


def _tar_members(stream: IO[bytes]) -> Iterator[Member]:
    with tarfile.open(fileobj=stream, mode="r|*") as tar:
        for entry in tar:
            if entry.isfile() and (content := tar.extractfile(entry)):
                yield entry.name, content
