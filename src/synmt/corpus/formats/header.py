"""A table's header, and which of its columns hold the two languages."""

import re
from collections.abc import Sequence
from pathlib import Path

from synmt.corpus.formats.rows import Row, usual_width
from synmt.corpus.languages import language_named
from synmt.corpus.reading import Reading
from synmt.errors import SynmtError

_ROWS_SEARCHED = 20
_ROLES = (
    {"source", "src", "original", "input"},
    {"target", "tgt", "trg", "translation", "translated", "output", "reference", "ref"},
)
_FILLERS = {"text", "texts", "sentence", "sentences", "sent", "segment", "phrase", "words", "column", "col"}
_REGION = re.compile(r"\s*\([^()]*\)$")
# Tatoeba's lists end each row with its credit.
_CREDIT = "CC-BY "


def named_header(rows: Sequence[Row], reading: Reading) -> Row | None:
    """The first row that has the names in `data.columns`, or names both languages, or says source and target."""
    names = {column.casefold() for column in reading.columns or () if isinstance(column, str)}
    top = rows[:_ROWS_SEARCHED]
    if names:
        return next((row for row in top if names <= {cell.casefold() for cell in row.cells}), None)
    headers = [row for row in top if names_sides(row, reading)]
    return max(headers, key=lambda row: all(_by_language(row, reading)), default=None)


def names_sides(row: Row, reading: Reading) -> bool:
    return all(_sides(row, reading))


def find_header(rows: Sequence[Row], reading: Reading, path: Path) -> Row | None:
    names = [column for column in reading.columns or () if isinstance(column, str)]
    if reading.header is not False and (header := named_header(rows, reading)):
        return header
    width = usual_width(rows)
    first = next((row for row in rows if len(row.cells) == width and sum(map(bool, row.cells)) > 1), rows[0])
    if names:
        raise SynmtError(
            f"{path} has no header with {' and '.join(names)}, as `data.columns` asks. Line {first.line} is "
            f"{_shown(first)}. Give names from the header, or column numbers."
        )
    if reading.header is None and _looks_like_a_header(first, reading):
        raise SynmtError(
            f"{path}, line {first.line} may be a header, but does not name both {' and '.join(reading.langs)}: "
            f"{_shown(first)}. Name the two columns in `data.columns`, or set `data.header` to true or false."
        )
    return first if reading.header else None


def choose_columns(header: Row | None, rows: Sequence[Row], reading: Reading, path: Path) -> tuple[int, int]:
    """The source's and the target's column, from 0. `rows` are some of the data, all of the table's width."""
    shown = header or rows[0]
    sources, targets = _sides(header, reading) if header else ([], [])
    if reading.columns:
        source, target = (_position(column, shown, path) for column in reading.columns)
        if source == target:
            raise SynmtError(f"`data.columns` names column {source + 1} of {path} for both languages.")
        if source in targets and target in sources and _by_language(shown, reading) == (sources, targets):
            raise SynmtError(
                f"{path}, line {shown.line} is {_shown(shown)}, so `data.columns` has the languages in the opposite "
                "order to `data.langs`. The source comes first in both."
            )
        return source, target
    if len(sources) == len(targets) == 1 and sources != targets:
        return sources[0], targets[0]
    texts = _text_columns(rows, len(shown.cells))
    if len(texts) == 2:
        first, second = texts
        if first not in targets and second not in sources:
            return first, second
        if first not in sources and second not in targets:
            return second, first
    raise SynmtError(
        f"{path} does not show which two columns hold {' and '.join(reading.langs)}. Line {shown.line} is "
        f"{_shown(shown)}. Give their names or numbers in `data.columns`, source first."
    )


def _sides(row: Row, reading: Reading) -> tuple[list[int], list[int]]:
    """The cells that name the source, and those that name the target. Languages outrank roles."""
    sources, targets = _by_language(row, reading)
    if sources and targets:
        return sources, targets
    free = {n: set(_words(cell)) - _FILLERS for n, cell in enumerate(row.cells) if n not in sources + targets}
    by_role = [[n for n, words in free.items() if words and words <= role] for role in _ROLES]
    if all(by_role) or not (sources or targets):
        return by_role[0], by_role[1]
    # In a header such as `source, English`, the source may be a language or the name of a newspaper.
    return sources, targets


def _by_language(row: Row, reading: Reading) -> tuple[list[int], list[int]]:
    named = [_language(cell, reading.langs) for cell in row.cells]
    sources, targets = ([n for n, found in enumerate(named) if found == lang] for lang in reading.langs)
    return sources, targets


def _language(cell: str, langs: Sequence[str]) -> str | None:
    """Of cells such as de, de-AT, German (Austria), text_de and Source (German)."""
    for text in (cell, _REGION.sub("", cell)):
        words = [word for word in _words(text) if word not in _FILLERS.union(*_ROLES)]
        for name in (text, "-".join(words)):
            if language := language_named(name, langs):
                return language
    return None


def _words(cell: str) -> list[str]:
    """Empty for a cell that is punctuated as a sentence."""
    if re.search(r"[.!?,]$", cell):
        return []
    return re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", cell).casefold())


def _looks_like_a_header(row: Row, reading: Reading) -> bool:
    if any(len(cell.split()) > 3 for cell in row.cells):
        return False
    languages = [_language(cell, reading.langs) for cell in row.cells if cell]
    labels = [_words(cell) for cell in row.cells]
    vocabulary = _FILLERS.union(*_ROLES, {"id", "lang", "language"})
    return (
        all(languages)
        or any(language in reading.langs for language in languages)
        or any(words and words[0] in vocabulary and set(words) <= vocabulary | {"a", "b"} for words in labels)
    )


def _text_columns(rows: Sequence[Row], width: int) -> list[int]:
    columns = [[row.cells[n] for row in rows] for n in range(width)]
    if width == 2:
        numbered = [len(rows) > 2 and all(map(str.isdigit, cells)) for cells in columns]
        return [] if numbered[0] != numbered[1] else [0, 1]
    return [
        n
        for n, cells in enumerate(columns)
        if any(re.search(r"[^\W\d_]", cell) and not cell.startswith(_CREDIT) for cell in cells)
    ]


def _position(column: str | int, row: Row, path: Path) -> int:
    if isinstance(column, int):
        found = [column - 1] if 1 <= column <= len(row.cells) else []
    else:
        found = [n for n, cell in enumerate(row.cells) if cell.casefold() == column.casefold()]
    if len(found) != 1:
        raise SynmtError(
            f"{path} has {len(found) or 'no'} column{'s' * bool(found)} {column}, which `data.columns` asks for. "
            f"Line {row.line} is {_shown(row)}. Give a number from 1 to {len(row.cells)}."
        )
    return found[0]


def _shown(row: Row) -> str:
    return ", ".join(f"{n}: {cell[:30] + '…' * (len(cell) > 30)!r}" for n, cell in enumerate(row.cells[:12], 1))
