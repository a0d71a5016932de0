"""Translations and references, read as sacreBLEU reads them."""

import sys
import unicodedata
from pathlib import Path

from synmt.corpus.lines import MAX_LINE_CHARACTERS, text_blocks
from synmt.errors import SynmtError

# A test set is scored in memory. WMT's have 3,000 lines and half a million characters.
MAX_LINES, MAX_CHARACTERS = 200_000, 20_000_000


def read_output(path: Path) -> list[str]:
    """Not `text_lines`, which normalises and would move the scores."""
    text = _text(path)
    if not text:
        raise SynmtError(f"{path} is empty. It needs one sentence a line.")
    lines = [line.rstrip() for line in text.removesuffix("\n").split("\n")]
    if len(lines) == 1 and "\r" in lines[0]:
        raise SynmtError(f"{path} ends its lines with CR alone. Save it with LF or CRLF line ends.")
    if max(map(len, lines)) > MAX_LINE_CHARACTERS:
        raise SynmtError(f"{path} has a line of over {MAX_LINE_CHARACTERS:,} characters. It needs one sentence a line.")
    if text.startswith("\ufeff"):
        warn(f"{path} starts with a byte-order mark. As in sacreBLEU, it is scored as part of the first word.")
    if count := sum(not unicodedata.is_normalized("NFC", line) for line in lines):
        warn(
            f"{path} is not in Unicode's composed form (NFC) on {count:,} of its lines. "
            "As in sacreBLEU, a letter does not match its other form."
        )
    return lines


def _text(path: Path) -> str:
    text, lines = "", 0
    for block in text_blocks(path, "utf-8", advice="Save it as UTF-8."):
        text += block
        lines += block.count("\n")
        if lines > MAX_LINES or len(text) > MAX_CHARACTERS:
            raise SynmtError(
                f"{path} is over the limit for a test set: {MAX_LINES:,} lines and {MAX_CHARACTERS:,} characters."
            )
    return text


def warn(message: str) -> None:
    print(f"Warning: {message}", file=sys.stderr)
