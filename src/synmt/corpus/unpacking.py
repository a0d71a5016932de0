"""Compressed streams and the members of archives, within limits on their unpacked size."""

import bz2
import gzip
import lzma
import os
import re
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from io import BufferedReader, RawIOBase
from typing import IO, Any

from synmt.errors import SynmtError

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
    limited, declared, packed = _Limited(stream, file), 0, os.fstat(file.fileno()).st_size
    with tarfile.open(fileobj=limited, mode="r|", bufsize=BLOCK) as tar:
        for entry in tar:
            declared += entry.size
            _check_size(file, declared, packed)
            if entry.isfile() and (content := tar.extractfile(entry)):
                yield entry.name, content
    # A compressed stream's checksum comes after the archive's last member.
    while limited.read(BLOCK):
        pass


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
