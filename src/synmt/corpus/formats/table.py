"""TSV and CSV files: their separator and quotes, their header, and the columns of the two languages."""

import csv
import logging
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, dropwhile, islice
from pathlib import Path
from typing import NamedTuple

from synmt.base.errors import SynmtError
from synmt.corpus.archives import inner_name
from synmt.corpus.formats import Columns, Reading
from synmt.corpus.formats.fields import IDENTIFIER, Layout, is_field_name, language_in, layout_by_names
from synmt.corpus.languages import is_language_tag
from synmt.corpus.lines import MAX_LINE_CHARACTERS, normalize, raw_lines

log = logging.getLogger(__name__)

SAMPLE = 200  # rows, from which all that the settings leave open is decided
_SEPARATORS = {"\t": "tab", ";": "semicolon", ",": "comma", "|": "vertical bar"}
_DECLARATION = re.compile(r'"?sep=([\t;,|])"?\s*', re.IGNORECASE)


class Row(NamedTuple):
    """A row's cells, and the line of the file that it starts on."""

    line: int
    cells: list[str]

    def __str__(self) -> str:
        return ", ".join(f"{number}: {cell[:30]!r}" for number, cell in enumerate(self.cells[:12], 1))


def read_table(path: Path, reading: Reading) -> Iterator[tuple[str, str]]:
    """The source and the target of each row. With both `columns` and `header` set, no cell's text decides anything."""
    separator, rows = read_rows(path, reading)
    sample = list(islice(rows, SAMPLE))
    if not sample:
        return
    header, data = _split_header(sample, path, reading)
    width = len(header.cells) if header else _usual_width(data)
    regular = [row for row in data if len(row.cells) == width]
    layout = _layout(header, regular, path, reading)
    two_columns = max(layout.texts) < 2 and not any(any(row.cells[2:]) for row in [*regular, header] if row)
    skips_repeats = reading.columns_of(path) is None or reading.header_of(path) is None
    for line, cells in chain(data, rows):
        # Where there are only two columns, separators after them shift nothing.
        only_trailing = two_columns and len(cells) > 1 and all(cells[:2]) and not any(cells[2:])
        if len(cells) != width and not only_trailing:
            raise misshapen(path, line, len(cells), width, separator)
        if header and skips_repeats and set(cells) == set(header.cells):  # files that were joined with `cat`
            if cells != header.cells:
                raise SynmtError(f"{path}, line {line} repeats the header in another order. Use one file per table.")
            continue
        yield layout.pair(cells, reading.langs, f"{path}, line {line}")


def misshapen(path: Path, line: int, found: int, width: int, separator: str) -> SynmtError:
    """The error for a row with another number of cells than its table has."""
    name = _SEPARATORS[separator]
    cause = f"a {name} is missing, or a sentence runs over two lines" if found < width else f"it has a {name} too many"
    advice = "Fix or remove the line" if name == "tab" else f"Fix the line, and quote any cell that holds a {name}"
    return SynmtError(f"{path}, line {line} has {found} columns where the table has {width}: {cause}. {advice}.")


def _split_header(sample: list[Row], path: Path, reading: Reading) -> tuple[Row | None, list[Row]]:
    """The header, which only titles of one cell may stand above, and the rows of data."""
    has_header = reading.header_of(path)
    columns = reading.columns_of(path)
    first, *rest = list(dropwhile(lambda row: sum(map(bool, row.cells)) < 2, sample)) or sample
    if has_header is False:
        return None, sample
    if has_header and columns:
        return first, rest
    others = [row for row in rest if len(row.cells) == len(first.cells) and set(row.cells) != set(first.cells)]
    tags = _tag_columns(others, reading.langs)

    def names_in(row: Row) -> list[str]:
        return ["" if place in tags else cell for place, cell in enumerate(row.cells)]

    for row in others:
        if layout_by_names(names_in(row), reading.langs):
            raise SynmtError(
                f"{path}, line {row.line} looks like a header, and only the first row can be one: {row}. Remove it "
                "or the lines above it. To read it as a pair, set both `data.columns` and `data.header`."
            )
    names = names_in(first)
    if has_header or any(isinstance(column, str) for column in columns or ()) or layout_by_names(names, reading.langs):
        return first, rest
    is_short = all(len(name.split()) <= 3 for name in names)
    all_languages = any(names) and all(language_in(name, reading.langs) for name in names if name)
    if is_short and (all_languages or any(is_field_name(name, reading.langs) for name in names)):
        raise SynmtError(
            f"{path}, line {first.line} may be a header, but does not show which two columns hold "
            f"{' and '.join(reading.langs)}: {first}. Name them in `data.columns`, and set `data.header`."
        )
    return None, sample


def _layout(header: Row | None, rows: Sequence[Row], path: Path, reading: Reading) -> Layout:
    """`rows` are some of the data, all of the table's width."""
    langs = reading.langs
    shown = header or rows[0]
    named = layout_by_names(header.cells, langs) if header else None
    if columns := reading.columns_of(path):
        texts = _places(columns, shown, bool(header), path)
        if named and named.by_language and named.texts == texts[::-1]:
            log.warning("WARNING: %s is read as `data.columns` says, though its header has the opposite order.", path)
        return Layout(texts)
    tags = _tag_columns(rows, langs)
    texts = [place for place in range(len(shown.cells)) if place not in tags and _is_text(_column(rows, place))]
    if len(shown.cells) == 2 and (not texts or len(rows) == 1):
        texts = [0, 1]
    if named:
        # In `id, English, Indonesia`, the first name is a language's code, and its column is no side.
        labels = [_size(rows, place) for place in named.texts if place not in texts and _size(rows, place)]
        unnamed = [_size(rows, place) for place in texts if place not in named.texts]
        if not labels or not unnamed or max(unnamed) <= min(labels):
            return named.directed_by(path, langs)
    elif len(texts) == 2:
        first, second = (language_in(shown.cells[place], langs) if header else None for place in texts)
        if first == langs[1] or second == langs[0]:
            return Layout(texts[::-1])
        if first == langs[0] or second == langs[1]:
            return Layout(texts)
        if len(tags) in (0, 2):
            return Layout(texts, tuple(tags) or (None, None)).directed_by(path, langs)
    raise SynmtError(
        f"{path} does not show which two columns hold {' and '.join(langs)}. Line {shown.line} is {shown}. "
        "Give their names or numbers in `data.columns`, source first."
    )


def _places(columns: Columns, row: Row, is_header: bool, path: Path) -> list[int]:
    """Of the columns that the settings name, from 0."""
    places = []
    for column in columns:
        if isinstance(column, int):
            found = [column - 1] if 1 <= column <= len(row.cells) else []
        else:
            found = [n for n, cell in enumerate(row.cells) if is_header and cell.casefold() == column.casefold()]
        if len(found) != 1:
            raise SynmtError(
                f"{path} has {'more than one' if found else 'no'} column {column}, which `data.columns` asks for. "
                f"Line {row.line} is {row}. Give names from the header, or numbers from 1 to {len(row.cells)}."
            )
        places += found
    if places[0] == places[1]:
        raise SynmtError(f"`data.columns` names column {places[0] + 1} of {path} for both languages.")
    return places


def _column(rows: Sequence[Row], place: int) -> list[str]:
    return [row.cells[place] for row in rows if row.cells[place]]


def _size(rows: Sequence[Row], place: int) -> int:
    return sum(map(len, _column(rows, place)))


def _tag_columns(rows: Sequence[Row], langs: Sequence[str]) -> list[int]:
    """The columns that mostly name a language, beside two columns for the text."""
    width = len(rows[0].cells) if rows else 0
    tags = []
    for place in range(width if width > 2 else 0):
        if 2 * sum(is_language_tag(cell, langs) for cell in _column(rows, place)) > len(rows):
            tags.append(place)
    return tags


def _is_text(cells: Sequence[str]) -> bool:
    """Whether a column holds more than numbers, ids, Tatoeba's credits, or a few labels again and again."""
    few_labels = len(cells) > 2 and 2 * len(set(cells)) <= len(cells) and all(map(str.isascii, cells))
    if few_labels and not any(" " in cell for cell in cells):
        return False
    return not all(IDENTIFIER.fullmatch(cell) or cell.startswith("CC-BY ") for cell in cells)


def read_rows(path: Path, reading: Reading) -> tuple[str, Iterator[Row]]:
    """The separator, and the rows that hold anything, with their cells normalised."""
    encoding = reading.encoding_of(path)
    lines = _lines(path, encoding)
    head = list(islice(lines, SAMPLE))
    if head and (declared := _DECLARATION.fullmatch(head[0])):
        separator, head[0] = declared[1], ""
    else:
        separator = _separator(head, path, reading.langs)
    if separator == "\t" and not _is_quoted(_lines(path, encoding)):
        rows = (Row(number, line.split("\t")) for number, line in enumerate(chain(head, lines), 1))
        return separator, _filled(rows)
    return separator, _filled(_quoted_rows(chain(head, lines), separator, path))


def _separator(head: list[str], path: Path, langs: Sequence[str]) -> str:
    """Tabs, or in CSV the separator that gives most rows one width."""
    is_csv = inner_name(path).suffix == ".csv"
    tabbed = ["\t" in line for line in head if line.strip()]
    if all(tabbed) or (any(tabbed) and not is_csv):
        return "\t"
    evenness = {}
    for separator in _SEPARATORS:
        rows = _sample(head, separator)
        width = _usual_width(rows)
        regular = [row for row in rows if len(row.cells) == width > 1]
        if regular and 2 * len(regular) >= len(rows) and (is_csv or layout_by_names(regular[0].cells, langs)):
            evenness[separator] = len(regular) / len(rows)
    best = [separator for separator, share in evenness.items() if share == max(evenness.values())]
    if len(best) == 1:
        return best[0]
    doubt = " or ".join(f"{_SEPARATORS[separator]}s" for separator in best)
    lack = "has no separator that gives all lines the same number of columns" if is_csv else "has no tabs"
    problem = f"could have {doubt} between its columns" if best else lack
    raise SynmtError(f"{path} {problem}. Add a first line that names the separator, such as `sep=;`.")


def _sample(head: list[str], separator: str) -> list[Row]:
    try:
        return list(_filled(Row(0, cells) for cells, _ in _records(head, separator, strict=False)))
    except csv.Error:  # a stray quote has run past the limit on a cell
        return []


def _usual_width(rows: Sequence[Row]) -> int:
    """The commonest number of cells, among rows that have a separator."""
    widths = Counter(len(row.cells) for row in rows if len(row.cells) > 1)
    return max(widths, key=lambda width: (widths[width], -width), default=1)


def _lines(path: Path, encoding: str) -> Iterator[str]:
    # The csv module would end a row at a lone CR, and miss a quote behind a byte-order mark.
    return (line.rstrip("\r").replace("\r", " ").replace("\ufeff", "") for line in raw_lines(path, encoding))


def _filled(rows: Iterable[Row]) -> Iterator[Row]:
    for row in rows:
        cells = [normalize(cell) for cell in row.cells]
        if any(cells):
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
