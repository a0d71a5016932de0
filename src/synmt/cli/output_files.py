"""Translations and references, read as sacreBLEU reads them."""

import bz2
import codecs
import gzip
import lzma
import sys
import unicodedata
import zlib
from collections.abc import Callable
from pathlib import Path

from synmt.errors import SynmtError

_DECOMPRESS: dict[str, Callable[[bytes], bytes]] = {
    ".gz": gzip.decompress,
    ".bz2": bz2.decompress,
    ".xz": lzma.decompress,
}
# UTF-32 comes first because its little-endian mark starts with UTF-16's.
_WIDE_ENCODINGS = {
    "utf-32": (codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE),
    "utf-16": (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE),
}


def read_output(path: Path) -> list[str]:
    """Not `text_lines`, which normalises and would move the scores."""
    text = _text(path)
    if not text:
        raise SynmtError(f"{path} is empty. It needs one sentence a line.")
    lines = [line.rstrip() for line in text.removesuffix("\n").split("\n")]
    if len(lines) == 1 and "\r" in lines[0]:
        raise SynmtError(f"{path} ends its lines with CR alone. Save it with LF or CRLF line ends.")
    if text.startswith("\ufeff"):
        warn(f"{path} starts with a byte-order mark. As in sacreBLEU, it is scored as part of the first word.")
    if count := sum(not unicodedata.is_normalized("NFC", line) for line in lines):
        warn(
            f"{path} is not in Unicode's composed form (NFC) on {count:,} of its lines. "
            "As in sacreBLEU, a letter does not match its other form."
        )
    return lines


def _text(path: Path) -> str:
    try:
        data = path.read_bytes()
    except OSError as error:
        raise SynmtError(f"{path} cannot be read: {error.strerror}. Check the path.") from None
    try:
        data = _DECOMPRESS.get(path.suffix.lower(), bytes)(data)
    except (OSError, EOFError, ValueError, zlib.error, lzma.LZMAError) as error:
        raise SynmtError(f"{path} is cut off or damaged ({error}). Copy or download it again.") from None
    encoding = next((name for name, marks in _WIDE_ENCODINGS.items() if data.startswith(marks)), "utf-8")
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError as error:
        line = data[: error.start].decode(encoding).count("\n") + 1
        raise SynmtError(f"{path}, line {line}: these bytes are not {encoding} text. Save it as UTF-8.") from None
    if "\0" in text:
        raise SynmtError(f"{path} has a NUL byte, so it is not {encoding} text. Save it as UTF-8.")
    return text


def warn(message: str) -> None:
    print(f"Warning: {message}", file=sys.stderr)
