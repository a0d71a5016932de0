"""JSON with an object for each pair: one a line, or all in one list. Hugging Face has them under `translation`."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from synmt.base.errors import SynmtError
from synmt.corpus.formats import Reading
from synmt.corpus.formats.table import Row, named_sides
from synmt.corpus.lines import MAX_LINE_CHARACTERS, normalize, raw_lines, text_blocks, whole_text

JSON_START = re.compile(r'[\s\ufeff]*(\[\s*)?\{\s*"')

_NOT_TEXT = re.compile("[\0\ud800-\udfff]")
_EXPECTED = 'Each line needs one object, such as {"en": "Yes.", "de": "Ja."}, or the file one list of such objects.'


def read_jsonl(path: Path, reading: Reading) -> Iterator[tuple[str, str]]:
    """The source and target of each object. One that lacks a side, or has `null` there, has a blank side."""
    keys: tuple[str, str] | None = None
    for place, record in _records(path, reading.encoding):
        where = f"{path}, {place}"
        if not isinstance(record, dict):
            raise SynmtError(f"{where} is not a JSON object. {_EXPECTED}")
        if isinstance(record.get("translation"), dict):
            record = record["translation"]
        if keys is None or not record.keys() & set(keys):
            keys = _keys(list(record), reading, where)
        yield _text(record, keys[0], where), _text(record, keys[1], where)


def _records(path: Path, encoding: str) -> Iterator[tuple[str, Any]]:
    if next(text_blocks(path, encoding)).lstrip("\ufeff \t\r\n").startswith("["):
        for number, record in enumerate(_parsed(whole_text(path, encoding), path, 1), 1):
            yield f"item {number}", record
        return
    for number, line in enumerate(raw_lines(path, encoding), 1):
        if line := line.strip("\ufeff \t\r"):
            yield f"line {number}", _parsed(line, path, number)


def _parsed(text: str, path: Path, first_line: int) -> Any:
    try:
        return json.loads(text, strict=False)
    except json.JSONDecodeError as error:
        raise SynmtError(f"{path}, line {first_line + error.lineno - 1}: {error.msg}. {_EXPECTED}") from None
    except (RecursionError, ValueError):
        raise SynmtError(f"{path}, line {first_line}: too deep or too large to read. {_EXPECTED}") from None


def _keys(keys: list[str], reading: Reading, where: str) -> tuple[str, str]:
    """The source's key and the target's: those in `data.columns`, or those that a table's header could have."""
    if reading.columns:
        sources, targets = ([n for n, key in enumerate(keys) if key == column] for column in reading.columns)
    else:
        sources, targets = named_sides(Row(0, keys), reading)
    if len(sources) == len(targets) == 1 and sources != targets:
        return keys[sources[0]], keys[targets[0]]
    wanted = " and ".join(map(str, reading.columns or reading.langs))
    raise SynmtError(
        f"{where}: this JSON object does not show which keys hold {wanted}. It has {', '.join(keys[:12]) or 'none'}. "
        "One object needs both sides; name their keys in `data.columns`, source first."
    )


def _text(record: dict[str, Any], key: str, where: str) -> str:
    text = record.get(key)
    if text is None:
        return ""
    if not isinstance(text, str) or _NOT_TEXT.search(text):
        raise SynmtError(f"{where}: `{key}` holds {ascii(text)[:40]}, which is not text.")
    if len(text) > MAX_LINE_CHARACTERS:
        raise SynmtError(f"{where}: `{key}` has over {MAX_LINE_CHARACTERS:,} characters. It needs one sentence.")
    return normalize(text)
