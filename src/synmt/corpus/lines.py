"""The lines of a user's text file, the same however the file was saved."""

import bz2
import codecs
import gzip
import lzma
import re
import unicodedata
import zlib
from collections.abc import Callable, Iterable, Iterator
from io import BufferedIOBase
from itertools import chain
from pathlib import Path

from synmt.errors import SynmtError

MAX_LINE_CHARACTERS = 1_000_000

_COMPRESSED: dict[str, Callable[[Path], BufferedIOBase]] = {
    ".gz": gzip.GzipFile,
    ".bz2": bz2.BZ2File,
    ".xz": lzma.LZMAFile,
}
_BYTE_ORDER_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
    codecs.BOM_UTF8: "utf-8",
}
_WEB_PAGE = re.compile(rb"\s*<(!doctype\s+html|html)[\s>]", re.IGNORECASE)


def normalize(line: str) -> str:
    """Composed accents, no byte-order mark, and one plain space for each run of white space."""
    return " ".join(unicodedata.normalize("NFC", line.replace("\ufeff", "")).split())


def text_lines(path: Path, encoding: str = "utf-8") -> Iterator[str]:
    """Normalised lines. A line ends at LF alone; in a file with no LF at all, at CR."""
    has_line_feed = any("\n" in text for text in _decode(_blocks(path), encoding, str(path)))
    return _lines(_decode(_blocks(path), encoding, str(path)), "\n" if has_line_feed else "\r", str(path))


def stream_lines(stream: BufferedIOBase, name: str) -> Iterator[str]:
    """The same for UTF-8 text that can be read only once, with lines that end at LF."""
    return _lines(_decode(iter(lambda: stream.read(1 << 16), b""), "utf-8", name), "\n", name)


def _blocks(path: Path) -> Iterator[bytes]:
    if not path.is_file():
        raise SynmtError(f"{path} is not a file.")
    with path.open("rb") as file:
        if _WEB_PAGE.match(file.read(200)):
            raise SynmtError(f"{path} is a web page, as a failed download leaves behind. Download it again.")
    opener = _COMPRESSED.get(path.suffix.lower())
    try:
        with opener(path) if opener else path.open("rb") as stream:
            yield from iter(lambda: stream.read(1 << 16), b"")
    except (OSError, EOFError, zlib.error, lzma.LZMAError) as error:
        raise SynmtError(f"{path} is cut off or damaged ({error}). Copy or download it again.") from None


def _decode(blocks: Iterator[bytes], encoding: str, name: str) -> Iterator[str]:
    head = next(blocks, b"")
    encoding = next((found for mark, found in _BYTE_ORDER_MARKS.items() if head.startswith(mark)), encoding)
    decoder = codecs.getincrementaldecoder(encoding)()
    advice = "Save it as UTF-8, or name its encoding in the `data.encoding` setting."
    line = 1
    for block in chain([head], blocks, [b""]):
        try:
            text = decoder.decode(block, final=not block)
        except UnicodeDecodeError as error:
            line += error.object[: error.start].count(b"\n")
            raise SynmtError(f"{name}, line {line}: these bytes are not {encoding} text. {advice}") from None
        except UnicodeError as error:
            raise SynmtError(f"{name} is not {encoding} text ({error}). {advice}") from None
        if "\0" in text:
            line += text[: text.index("\0")].count("\n")
            raise SynmtError(f"{name}, line {line}: a NUL byte, so this is not {encoding} text. {advice}")
        line += text.count("\n")
        yield text


def _lines(texts: Iterable[str], ending: str, name: str) -> Iterator[str]:
    count, rest = 0, ""
    for text in texts:
        *lines, rest = (rest + text).split(ending)
        count += len(lines)
        yield from map(normalize, lines)
        if len(rest) > MAX_LINE_CHARACTERS:
            raise SynmtError(
                f"{name}, line {count + 1} has over {MAX_LINE_CHARACTERS:,} characters. "
                "The file needs one sentence a line."
            )
    if rest:
        yield normalize(rest)
