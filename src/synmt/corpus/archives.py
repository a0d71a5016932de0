"""The bytes behind a path, which may name a compressed file or run through an archive, within limits on size."""

import bz2
import gzip
import lzma
import os
import re
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from io import BufferedReader, RawIOBase
from pathlib import Path, PurePosixPath
from typing import IO, Any, cast

from synmt.base.errors import SynmtError

MAX_UNPACKED_BYTES = 500 * 10**9
# Text packs to a third and TMX to a twentieth. A small file may be as repetitive as it likes.
MAX_RATIO = 200
RATIO_APPLIES_FROM = 20 * 10**6

BLOCK = 1 << 16
ZIP_SIGNATURES = (b"PK\x03\x04", b"PK\x05\x06")
DAMAGE = (tarfile.TarError, zipfile.BadZipFile, gzip.BadGzipFile, zlib.error, lzma.LZMAError, EOFError)

Member = tuple[str, IO[bytes]]

_COMPRESSIONS: dict[str, tuple[bytes, Callable[[IO[bytes]], Any]]] = {
    ".gz": (rb"\x1f\x8b", gzip.open),
    ".bz2": (rb"BZh\d1AY&SY", bz2.open),
    ".xz": (rb"\xfd7zXZ", lzma.open),
}
COMPRESSED_SUFFIXES = tuple(_COMPRESSIONS)
MARKUP_SUFFIXES = (".sgm", ".sgml", ".xml")
_ARCHIVE_SUFFIXES = (".zip", ".tar", ".tgz", ".tbz", ".tbz2", ".txz")
_WEB_PAGE = re.compile(rb"(\xef\xbb\xbf)?\s*<(!doctype\s+html|html)[\s>]", re.IGNORECASE)
_MEMBERS_SHOWN = 30
_PARQUET = b"PAR1\x15"
# How other binary formats start, and what to do with each. No encoding makes text of them.
_NOT_TEXT = {
    _PARQUET: "Parquet, which is read only as a corpus file of its own. Unpack it",
    b"ARROW1": "an Arrow file. Save it as Parquet or JSONL",
    b"\xff\xff\xff\xff": "an Arrow file of Hugging Face's `datasets`. Save it with `to_parquet` or `to_json`",
    b"SQLite format 3\0": "an SQLite database. Export the table as CSV",
    b"\xd0\xcf\x11\xe0": "an Excel or Word file. Save it as CSV or as plain text",
    b"%PDF-": "a PDF. Give plain text, with one sentence per line",
    b"\x80\x04\x95": "a Python pickle, which synmt never loads. Save its pairs as JSONL",
    b"\x80\x05\x95": "a Python pickle, which synmt never loads. Save its pairs as JSONL",
    b"\x28\xb5\x2f\xfd": "compressed with Zstandard. Unpack it",
    b"7z\xbc\xaf": "a 7-Zip archive. Unpack it",
    b"Rar!\x1a": "a RAR archive. Unpack it",
}


def read_blocks(path: Path) -> Iterator[bytes]:
    """The unpacked bytes of a file, or of the member that a path such as `corpus.zip/train.de` names."""
    archive, wanted = split_archive_path(path)
    with _opened(archive) as file:
        if not wanted:
            yield from _blocks(file, path, file)
            return
        names = []
        for name, content in members(file):
            names.append(_plain(name))
            if names[-1] == wanted:
                if names.count(wanted) > 1:
                    raise SynmtError(f"{archive} holds {wanted} twice. Unpack it, and name the file that you mean.")
                yield from _blocks(cast(BufferedReader, content), path, file)
        if wanted not in names:
            raise SynmtError(f"{archive} has no member {wanted}. It holds {describe_members(names)}.")


def split_archive_path(path: Path) -> tuple[Path, str]:
    """The file on disk and the name of the member inside it, which is empty for an ordinary or a missing path."""
    archive = next((parent for parent in path.parents if parent.is_file()), None)
    return (archive, path.relative_to(archive).as_posix()) if archive else (path, "")


def inner_name(path: Path) -> PurePosixPath:
    """The file's name in lower case, less a compression's suffix."""
    name = PurePosixPath(path.name.lower())
    return PurePosixPath(name.stem) if name.suffix in COMPRESSED_SUFFIXES else name


def has_archive_name(path: Path) -> bool:
    """Whether the name ends like a zip or tar archive's, compressed or not."""
    return inner_name(path).suffix in _ARCHIVE_SUFFIXES


def is_archive(path: Path) -> bool:
    """Whether the path is an archive on disk, rather than a member of one."""
    return has_archive_name(path) and path.is_file()


def is_parquet(path: Path) -> bool:
    """Whether the path is a Parquet file on disk, whatever its name."""
    if not path.is_file():
        return False
    with _opened(path) as file:
        return file.peek().startswith(_PARQUET)


def member_names(archive: Path) -> list[str]:
    """The archive's plain files, spelled as they would follow its name in a path."""
    with _opened(archive) as file:
        return [_plain(name) for name, _ in members(file)]


def describe_members(names: Sequence[str]) -> str:
    """The first names and a count of the rest, for an error message."""
    more = f" and {len(names) - _MEMBERS_SHOWN:,} more" if len(names) > _MEMBERS_SHOWN else ""
    return (", ".join(names[:_MEMBERS_SHOWN]) or "no file") + more


def decompressed(stream: BufferedReader, name: str, file: IO[bytes]) -> BufferedReader:
    """The stream's bytes, unpacked if its first bytes or its name say so. It is read from `file`, which is on disk."""
    head = stream.peek()
    openers = [opener for signature, opener in _COMPRESSIONS.values() if re.match(signature, head)]
    openers += [opener for suffix, (_, opener) in _COMPRESSIONS.items() if name.lower().endswith(suffix)]
    return BufferedReader(_Limited(openers[0](stream), file), BLOCK) if openers else stream


def members(file: BufferedReader) -> Iterator[Member]:
    """The plain files of a zip or tar archive. Each can be read until the next is asked for."""
    if not file.peek().startswith(ZIP_SIGNATURES):
        yield from tar_members(decompressed(file, "", file), file)
        return
    try:
        with zipfile.ZipFile(file) as zipped:
            _check_size(file, sum(entry.file_size for entry in zipped.infolist()), os.fstat(file.fileno()).st_size)
            for entry in zipped.infolist():
                if not entry.is_dir():
                    with zipped.open(entry) as content:
                        yield entry.filename, content
    except RuntimeError as error:  # a password, or a method that zipfile lacks
        raise SynmtError(f"{file.name} cannot be read ({error}). Unpack it yourself.") from None


def tar_members(stream: IO[bytes], file: IO[bytes]) -> Iterator[Member]:
    """The plain files of an uncompressed tar stream. `file` is its source on disk, for the limits on size."""
    limited = _Limited(stream, file)
    declared, packed = 0, os.fstat(file.fileno()).st_size
    with tarfile.open(fileobj=limited, mode="r|", bufsize=BLOCK) as tar:
        for entry in tar:
            declared += entry.size
            _check_size(file, declared, packed)
            if entry.isfile() and (content := tar.extractfile(entry)):
                yield entry.name, content
    # A compressed stream's checksum comes after the archive's last member.
    while limited.read(BLOCK):
        pass


def _plain(member: str) -> str:
    return str(PurePosixPath(member.lstrip("/")))


@contextmanager
def _opened(path: Path) -> Iterator[BufferedReader]:
    try:
        if not path.is_file():
            raise SynmtError(f"{path} is not a file. Check the path.")
        with path.open("rb") as file:
            if _WEB_PAGE.match(file.peek()):
                raise SynmtError(f"{path} is a web page, probably from a failed download. Download it again.")
            yield file
    except PermissionError:
        raise SynmtError(f"{path} cannot be read: permission denied.") from None
    except (OSError, *DAMAGE) as error:
        raise SynmtError(f"{path} is cut off or damaged ({error}). Copy or download it again.") from None


def _blocks(packed: BufferedReader, path: Path, file: BufferedReader) -> Iterator[bytes]:
    stream = decompressed(packed, path.name, file)
    block = stream.read(BLOCK)
    if block.startswith(ZIP_SIGNATURES) or block.startswith(b"\0ustar", 256):
        raise SynmtError(
            f"{path} is an archive or a spreadsheet, not text. Name a file inside an archive as ARCHIVE/MEMBER, "
            "unpack an archive that is inside another, or save a spreadsheet as CSV."
        )
    for signature, kind in _NOT_TEXT.items():
        if block.startswith(signature):
            raise SynmtError(f"{path} is not text: it is {kind}.")
    while block:
        yield block
        block = stream.read(BLOCK)


class _Limited(RawIOBase):
    """Compares what has come out with what has been read from disk, so that a refusal comes early."""

    def __init__(self, stream: IO[bytes], file: IO[bytes]) -> None:
        self._stream, self._file, self._count = stream, file, 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self._stream.read(len(buffer))
        self._count += len(data)
        _check_size(self._file, self._count, self._file.tell())
        buffer[: len(data)] = data
        return len(data)


def _check_size(file: IO[bytes], unpacked: int, packed: int) -> None:
    if unpacked > MAX_UNPACKED_BYTES:
        excess = f"{MAX_UNPACKED_BYTES // 10**9} GB"
    elif unpacked > max(RATIO_APPLIES_FROM, MAX_RATIO * packed):
        excess = f"{MAX_RATIO} times its size"
    else:
        return
    raise SynmtError(f"{file.name} unpacks to over {excess}, which is the limit. If you trust it, unpack it yourself.")
