"""Contrastive sets: each source has a right translation and wrong ones, from LingEval97's JSON or from a table."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from synmt.base.errors import SynmtError
from synmt.corpus.formats import Reading
from synmt.corpus.formats.records import json_records
from synmt.corpus.formats.table import misshapen, read_rows
from synmt.corpus.lines import normalize, text_lines

_COLUMNS = ("source", "reference", "contrastive")
_KIND = "type"
_EXPECTED = "Each entry needs `source`, `reference`, and a list of objects as `errors`."


class ContrastivePair(NamedTuple):
    """A source with its right translation and one wrong one."""

    source: str
    reference: str
    contrastive: str
    kind: str  # of the error; blank if the file does not say


def read_contrastive(path: Path, reading: Reading) -> list[ContrastivePair]:
    """Every pair of a right and a wrong translation."""
    encoding = reading.encoding_of(path)
    first_line = next(filter(None, text_lines(path, encoding)), "")
    is_json = path.suffix in (".json", ".jsonl") or first_line.startswith(("[", "{"))
    pairs = []
    for place, cells in _json_rows(path, encoding) if is_json else _table_rows(path, reading):
        if not all(isinstance(cell, str) for cell in cells):
            raise SynmtError(f"{path}, {place}: `source`, `reference`, `contrastive` and `type` must be text.")
        pair = ContrastivePair(*map(normalize, cells))
        if not (pair.source and pair.reference):
            raise SynmtError(f"{path}, {place} has no source or no reference.")
        if pair.contrastive in ("", pair.reference):
            fault = "it is the same as the reference" if pair.contrastive else "it is missing or blank"
            raise SynmtError(f"{path}, {place} has no wrong translation: {fault}. Add one, or remove this entry.")
        pairs.append(pair)
    if not pairs:
        raise SynmtError(f"{path} has no contrastive pair.")
    return pairs


def _json_rows(path: Path, encoding: str) -> Iterator[tuple[str, list[Any]]]:
    for place, entry in json_records(path, encoding, _EXPECTED):
        errors = (entry.get("errors") or [{}]) if isinstance(entry, dict) else None
        if not isinstance(errors, list) or not all(isinstance(error, dict) for error in errors):
            raise SynmtError(f"{path}, {place} has another form. {_EXPECTED}")
        for error in errors:
            wrong = [error.get("contrastive", ""), error.get(_KIND, "")]
            yield place, [entry.get("source", ""), entry.get("reference", ""), *wrong]


def _table_rows(path: Path, reading: Reading) -> Iterator[tuple[str, list[Any]]]:
    separator, rows = read_rows(path, reading)
    header = next(rows, None)
    names = [cell.lower() for cell in header.cells] if header else []
    if any(names.count(name) != 1 for name in _COLUMNS):
        raise SynmtError(
            f"{path}: the first row must name the columns `source`, `reference` and `contrastive`, each once. "
            f"A column `{_KIND}` may name the kind of error."
        )
    for line, cells in rows:
        if any(cells[len(names) :]) or len(cells) < len(names) - 1:
            raise misshapen(path, line, len(cells), len(names), separator)
        by_name = dict(zip(names, cells, strict=False))  # an editor may drop the separator before a last blank cell
        if cells != (header and header.cells):  # files that were joined with `cat`
            yield f"line {line}", [by_name.get(name, "") for name in (*_COLUMNS, _KIND)]
