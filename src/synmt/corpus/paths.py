"""The bytes behind a path, which may name a compressed file or run through an archive."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from io import BufferedReader
from pathlib import Path, PurePosixPath
from typing import cast

from synmt.corpus.unpacking import BLOCK, COMPRESSED_SUFFIXES, DAMAGE, ZIP_SIGNATURES, decompressed, members
from synmt.errors import SynmtError

MARKUP_SUFFIXES = (".sgm", ".sgml", ".xml")

_ARCHIVE_SUFFIXES = (".zip", ".tar", ".tgz", ".tbz", ".tbz2", ".txz")
_WEB_PAGE = re.compile(rb"(\xef\xbb\xbf)?\s*<(!doctype\s+html|html)[\s>]", re.IGNORECASE)
_MEMBERS_SHOWN = 30


def split_archive_path(path: Path) -> tuple[Path, str]:
    """The file on disk and the name of the member inside it, which is empty for an ordinary or a missing path."""
    archive = next((parent for parent in path.parents if parent.is_file()), None)
    return (archive, path.relative_to(archive).as_posix()) if archive else (path, "")


def inner_name(path: Path) -> PurePosixPath:
    """The file's name in lower case, less a compression's suffix."""
    name = PurePosixPath(path.name.lower())
    return PurePosixPath(name.stem) if name.suffix in COMPRESSED_SUFFIXES else name


def has_archive_name(path: Path) -> bool:
    return inner_name(path).suffix in _ARCHIVE_SUFFIXES


def is_archive(path: Path) -> bool:
    return has_archive_name(path) and path.is_file()


def member_names(archive: Path) -> list[str]:
    with _opened(archive) as file:
        return [_plain(name) for name, _ in members(file)]


def describe_members(names: Sequence[str]) -> str:
    more = f" and {len(names) - _MEMBERS_SHOWN:,} more" if len(names) > _MEMBERS_SHOWN else ""
    return (", ".join(names[:_MEMBERS_SHOWN]) or "no file") + more


def read_blocks(path: Path) -> Iterator[bytes]:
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


def _plain(member: str) -> str:
    return str(PurePosixPath(member.lstrip("/")))


@contextmanager
def _opened(path: Path) -> Iterator[BufferedReader]:
    try:
        if not path.is_file():
            raise SynmtError(f"{path} is not a file. Check the path.")
        with path.open("rb") as file:
            if _WEB_PAGE.match(file.peek()):
                raise SynmtError(f"{path} is a web page, as a failed download leaves behind. Download it again.")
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
    while block:
        yield block
        block = stream.read(BLOCK)
