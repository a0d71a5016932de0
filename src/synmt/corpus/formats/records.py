"""A record for each pair: in JSON, one a line or all in one list, or in Parquet.

Hugging Face has the two sides under `translation`.
"""

import json
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from synmt.base.errors import SynmtError
from synmt.corpus.formats import Reading
from synmt.corpus.formats.fields import IDENTIFIER, Layout, layout_by_names
from synmt.corpus.lines import MAX_LINE_CHARACTERS, normalize, raw_lines, text_blocks, whole_text

JSON_START = re.compile(r'[\s\ufeff]*(\[\s*)?\{\s*"')
_NOT_TEXT = re.compile("[\0\ud800-\udfff]")
_EXPECTED = 'Each line needs one object, such as {"en": "Yes.", "de": "Ja."}, or the file one list of such objects.'

Placed = tuple[str, Any]  # such as `line 3`, and the record there


def read_jsonl(path: Path, reading: Reading) -> Iterator[tuple[str, str]]:
    """The source and target of each object."""
    return _pairs(json_records(path, reading.encoding_of(path)), path, reading)


def read_parquet(path: Path, reading: Reading) -> Iterator[tuple[str, str]]:
    """The source and target of each row."""
    return _pairs(_parquet_records(path), path, reading)


def _pairs(records: Iterable[Placed], path: Path, reading: Reading) -> Iterator[tuple[str, str]]:
    """A record that lacks a side, or has `null` there, has a blank side."""
    keys: list[str] = []
    for place, record in records:
        where = f"{path}, {place}"
        if not isinstance(record, dict):
            raise SynmtError(f"{where} is not a JSON object. {_EXPECTED}")
        if isinstance(record.get("translation"), dict):
            record = record["translation"]
        if not record.keys() & set(keys):
            keys, layout = _fields(record, path, reading, where)
        yield layout.pair([_text(record, key, where) for key in keys], reading.langs, where)


def _parquet_records(path: Path) -> Iterator[Placed]:
    from pyarrow import ArrowException, parquet

    number = 0
    try:
        for batch in parquet.ParquetFile(path).iter_batches(batch_size=1000):
            for record in batch.to_pylist():
                number += 1
                yield f"row {number}", record
    except (ArrowException, OSError, UnicodeError) as error:
        raise SynmtError(f"{path} is Parquet that is cut off or damaged ({error}). Download it again.") from None


def json_records(path: Path, encoding: str, expected: str = _EXPECTED) -> Iterator[Placed]:
    """Each value of a JSON list or of JSONL, with its place in the file. `expected` ends a message on bad JSON."""
    if next(text_blocks(path, encoding)).lstrip("\ufeff \t\r\n").startswith("["):
        for number, record in enumerate(_parsed(whole_text(path, encoding), path, 1, expected), 1):
            yield f"item {number}", record
        return
    for number, line in enumerate(raw_lines(path, encoding), 1):
        if line := line.strip("\ufeff \t\r"):
            yield f"line {number}", _parsed(line, path, number, expected)


def _parsed(text: str, path: Path, first_line: int, expected: str) -> Any:
    try:
        return json.loads(text, strict=False)
    except json.JSONDecodeError as error:
        raise SynmtError(f"{path}, line {first_line + error.lineno - 1}: {error.msg}. {expected}") from None
    except (RecursionError, ValueError):
        raise SynmtError(f"{path}, line {first_line}: too deep or too large to read. {expected}") from None


def _fields(record: dict[str, Any], path: Path, reading: Reading, where: str) -> tuple[list[str], Layout]:
    """The keys that are read, and what each of them holds. They are found like the names in a table's header."""
    columns = reading.columns_of(path)
    if columns and columns[0] != columns[1] and record.keys() >= set(columns):
        return list(map(str, columns)), Layout([0, 1])
    # `id` is also the code of Indonesian.
    names = [key for key, value in record.items() if key != "id" or not IDENTIFIER.fullmatch(str(value))]
    if columns or not (layout := layout_by_names(names, reading.langs)):
        wanted = " and ".join(map(str, columns or reading.langs))
        present = ", ".join(list(record)[:12]) or "none"
        raise SynmtError(
            f"{where}: this record does not show which keys hold {wanted}. It has {present}. "
            "One record needs both sides; name their keys in `data.columns`, source first."
        )
    layout = layout.directed_by(path, reading.langs)
    keys = [names[place] for place in (*layout.texts, *layout.tags) if place is not None]
    tags = tuple(None if place is None else keys.index(names[place]) for place in layout.tags)
    return keys, Layout([0, 1], tags)


def _text(record: dict[str, Any], key: str, where: str) -> str:
    text = record.get(key)
    if text is None:
        return ""
    if not isinstance(text, str) or _NOT_TEXT.search(text):
        raise SynmtError(f"{where}: `{key}` holds {ascii(text)[:40]}, which is not text.")
    if len(text) > MAX_LINE_CHARACTERS:
        raise SynmtError(f"{where}: `{key}` has over {MAX_LINE_CHARACTERS:,} characters. It needs one sentence.")
    return normalize(text)
