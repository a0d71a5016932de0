"""The lines of a user's text file, the same however the file was saved."""

import codecs
import json
import re
import unicodedata
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

from synmt.base.errors import SynmtError
from synmt.corpus.archives import read_blocks

MAX_LINE_CHARACTERS = 1_000_000
MAX_WHOLE_CHARACTERS = 200_000_000

_XML_ENCODING = re.compile(rb"""\s*<\?xml[^>]*encoding=["']([\w.-]+)""")


def normalize(line: str) -> str:
    """Composed accents, no byte-order mark, and one plain space for each run of white space."""
    return " ".join(unicodedata.normalize("NFC", line.replace("\ufeff", "")).split())


def text_lines(path: Path, encoding: str | None = None) -> Iterator[str]:
    """Normalised lines. A line ends at LF alone; in a file with no LF at all, at CR.

    `encoding` is that of `data.encoding`. A file that this setting does not reach has None, and must be UTF-8.
    """
    return map(normalize, raw_lines(path, encoding))


def stream_lines(blocks: Iterator[bytes], name: str) -> Iterator[str]:
    """The same for UTF-8 text that can be read only once."""
    return map(normalize, _lines(_decode(blocks, None, name), name))


def raw_lines(path: Path, encoding: str | None = None) -> Iterator[str]:
    """The lines of `text_lines` with their tabs and other white space as they are."""
    return _lines(text_blocks(path, encoding), str(path))


def text_blocks(path: Path, encoding: str | None = None) -> Iterator[str]:
    """The file's text as it is, a block at a time."""
    return _decode(read_blocks(path), encoding, str(path))


def whole_text(path: Path, encoding: str) -> str:
    """For the formats that must be read at once. The text has no byte-order mark."""
    blocks, size = [], 0
    for block in text_blocks(path, encoding):
        blocks.append(block)
        size += len(block)
        if size > MAX_WHOLE_CHARACTERS:
            raise SynmtError(
                f"{path} has over {MAX_WHOLE_CHARACTERS:,} characters, the limit for a JSON list or WMT's XML. Save "
                "it with one pair per line, as JSONL or TSV."
            )
    return "".join(blocks).removeprefix("\ufeff")


def _stated_encoding(head: bytes) -> str | None:
    """What the file says of itself, by an XML declaration or a byte-order mark."""
    if declared := _XML_ENCODING.match(head):
        name = declared[1].decode().lower()
        return "utf-8" if name.startswith("utf") else name  # UTF-16 that reads as ASCII is left over from a conversion
    found = json.detect_encoding(head)  # the standard library's reader of byte-order marks
    if found == "utf-8-sig":
        return "utf-8"  # which keeps the mark in the text
    is_wide_xml = found != "utf-8" and head.decode(found, "ignore").startswith("<?xml")
    return found if found in ("utf-16", "utf-32") or is_wide_xml else None


def _decode(blocks: Iterator[bytes], setting: str | None, name: str) -> Iterator[str]:
    head = next(blocks, b"")
    stated = _stated_encoding(head)
    encoding = stated or setting or "utf-8"
    if stated:
        advice = "The file's first bytes state that encoding. Correct its first line, or copy it again."
    elif setting:
        advice = "Save it as UTF-8, or name its encoding in the `data.encoding` setting."
    else:
        advice = "Save it as UTF-8."
    try:
        b"a".decode(encoding, "ignore")  # unlike a look-up, this also refuses codecs such as base64
    except (LookupError, UnicodeError):
        raise SynmtError(f"{name}: `{encoding}` is not an encoding. Common ones are utf-8 and cp1252.") from None
    decoder = codecs.getincrementaldecoder(encoding)()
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


def _lines(texts: Iterator[str], name: str) -> Iterator[str]:
    head = ""
    for text in texts:
        head += text
        if "\n" in text or len(head) > MAX_LINE_CHARACTERS:
            break
    ending = "\n" if "\n" in head else "\r"
    count = 0
    rest = ""
    for text in chain([head], texts):
        if ending == "\r" and "\n" in text:
            raise _too_long(name, 1)
        *lines, rest = (rest + text).split(ending)
        if lines and len(lines[0]) > MAX_LINE_CHARACTERS:
            raise _too_long(name, count + 1)
        count += len(lines)
        yield from lines
        if len(rest) > MAX_LINE_CHARACTERS:
            raise _too_long(name, count + 1)
    if rest:
        yield rest


def _too_long(name: str, line: int) -> SynmtError:
    return SynmtError(
        f"{name}, line {line} has over {MAX_LINE_CHARACTERS:,} characters. The file needs one sentence per line."
    )
