"""The rows of a table: which character separates its cells, and whether its quotes are syntax or text."""

import csv
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

from synmt.corpus.lines import MAX_LINE_CHARACTERS, normalize, raw_lines
from synmt.corpus.paths import inner_name
from synmt.errors import SynmtError

SAMPLE = 200
SEPARATORS = {"\t": "tab", ";": "semicolon", ",": "comma", "|": "vertical bar"}

_DECLARATION = re.compile(r'"?sep=([\t;,|])"?\s*', re.IGNORECASE)


class Row(NamedTuple):
    line: int
    cells: list[str]


def read_rows(path: Path, encoding: str, has_header: Callable[[list[Row]], bool]) -> tuple[str, Iterator[Row]]:
    """The separator, and the rows that hold anything, with their cells normalised."""
    lines = _lines(path, encoding)
    head = list(islice(lines, SAMPLE))
    if head and (declared := _DECLARATION.fullmatch(head[0])):
        separator, head[0] = declared[1], ""
    else:
        separator = _separator(head, path, has_header)
    if separator == "\t" and not _is_quoted(_lines(path, encoding)):
        rows = (Row(number, line.split("\t")) for number, line in enumerate(chain(head, lines), 1))
        return separator, _filled(rows)
    return separator, _filled(_quoted_rows(chain(head, lines), separator, path))


def usual_width(rows: Sequence[Row]) -> int:
    """The commonest number of cells, among rows that have a separator."""
    widths = Counter(len(row.cells) for row in rows if len(row.cells) > 1)
    return max(widths, key=lambda width: (widths[width], -width), default=1)


def _lines(path: Path, encoding: str) -> Iterator[str]:
    # The csv module would end a row at a lone CR, and miss a quote behind a byte-order mark.
    return (line.rstrip("\r").replace("\r", " ").replace("\ufeff", "") for line in raw_lines(path, encoding))


def _filled(rows: Iterable[Row]) -> Iterator[Row]:
    for row in rows:
        if any(cells := [normalize(cell) for cell in row.cells]):
            yield Row(row.line, cells)


def _records(lines: Iterable[str], separator: str, strict: bool = True) -> Iterator[tuple[list[str], list[str]]]:
    """Each row's cells, and the lines that they came from."""
    taken: list[str] = []

    def take() -> Iterator[str]:
        for line in lines:
            taken.append(line)
            yield f"{line}\n"

    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_CHARACTERS))
    for cells in csv.reader(take(), delimiter=separator, skipinitialspace=True, strict=strict):
        yield cells, taken.copy()
        taken.clear()


def _quoted_rows(lines: Iterable[str], separator: str, path: Path) -> Iterator[Row]:
    number = 1
    try:
        for cells, taken in _records(lines, separator):
            yield Row(number, cells)
            number += len(taken)
    except csv.Error as error:
        raise SynmtError(
            f"{path}, line {number}: a quoted cell does not end where it should ({error}). "
            'In CSV, a cell that holds quotes is itself quoted, and its own quotes are doubled: """Yes,"" I said."'
        ) from None


def _is_quoted(lines: Iterable[str]) -> bool:
    """Whether a spreadsheet wrote this TSV. In most, quotes are text, and one that no writer would leave shows it."""
    needs_quoting, all_quoted, rows = False, True, 0
    try:
        for cells, taken in _records(lines, "\t"):
            text = "\n".join(taken)
            if '"' not in text:
                all_quoted = all_quoted and not text.strip()
                continue
            inner = ['"' + cell.replace('"', '""') + '"' for cell in cells if '"' in cell]
            if any(cell not in text for cell in inner):
                return False
            holds_separators = len(cells) > 1 and any(line.count("\t") + 1 != len(cells) for line in taken)
            needs_quoting = needs_quoting or bool(inner) or holds_separators
            all_quoted = all_quoted and len(taken) == 1 and all(f'"{cell}"' in text for cell in cells if cell)
            rows += 1
    except csv.Error:
        return False
    return needs_quoting or (all_quoted and rows > 1)


def _separator(head: list[str], path: Path, has_header: Callable[[list[Row]], bool]) -> str:
    tables = {separator: _sample(head, separator) for separator in SEPARATORS}
    if headed := [separator for separator, rows in tables.items() if usual_width(rows) > 1 and has_header(rows)]:
        return headed[0]
    filled = [line for line in head if line.strip()]
    tabbed = sum("\t" in line for line in filled)
    is_csv = inner_name(path).suffix == ".csv"
    if not is_csv:
        candidates = ["\t"] if tabbed or not filled else []
    elif tabbed == len(filled):
        candidates = ["\t"]
    else:
        shares = {separator: _share_of_usual_width(rows) for separator, rows in tables.items()}
        candidates = [separator for separator, share in shares.items() if share == max(shares.values()) >= 0.5]
    if len(candidates) == 1:
        return candidates[0]
    doubt = " or ".join(f"{SEPARATORS[separator]}s" for separator in candidates)
    lack = "has no separator that splits its lines alike" if is_csv else "has no tabs"
    problem = f"could have {doubt} between its columns" if candidates else lack
    raise SynmtError(
        f"{path} {problem}. A table needs a column for each language. "
        "Add a header that names the languages, or a first line that names the separator, such as `sep=;`."
    )


def _sample(head: list[str], separator: str) -> list[Row]:
    try:
        records = [cells for cells, _ in _records(head, separator, strict=False)]
    except csv.Error:  # a stray quote has run past the limit on a cell
        return []
    return list(_filled(Row(number, cells) for number, cells in enumerate(records, 1)))


def _share_of_usual_width(rows: list[Row]) -> float:
    width = usual_width(rows)
    return sum(len(row.cells) == width for row in rows) / len(rows) if width > 1 else 0
