"""TSV and CSV files: their separator and quotes, their header, and the columns of the two languages."""

import csv
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, dropwhile, islice
from pathlib import Path
from typing import NamedTuple

from synmt.base.errors import SynmtError
from synmt.corpus.archives import inner_name
from synmt.corpus.formats import Reading
from synmt.corpus.languages import language_named
from synmt.corpus.lines import MAX_LINE_CHARACTERS, normalize, raw_lines

SAMPLE = 200
SEPARATORS = {"\t": "tab", ";": "semicolon", ",": "comma", "|": "vertical bar"}

_DECLARATION = re.compile(r'"?sep=([\t;,|])"?\s*', re.IGNORECASE)
_ROWS_SEARCHED = 20
_ROLES = (
    {"source", "src", "original", "input"},
    {"target", "tgt", "trg", "translation", "translated", "output", "reference", "ref"},
)
_FILLERS = {"text", "texts", "sentence", "sentences", "sent", "segment", "phrase", "words", "column", "col"}
_REGION = re.compile(r"\s*\([^()]*\)$")
# Tatoeba's lists end each row with its credit.
_CREDIT = "CC-BY "


class Row(NamedTuple):
    """A row's cells, and the line of the file that it starts on."""

    line: int
    cells: list[str]


def read_table(path: Path, reading: Reading) -> Iterator[tuple[str, str]]:
    """The source and target cell of each row. The first rows decide the separator, header and columns."""
    separator, rows = read_rows(path, reading.encoding, lambda sample: named_header(sample, reading) is not None)
    sample = list(islice(rows, SAMPLE))
    if not sample:
        return
    header = find_header(sample, reading, path)
    titles, data = [], sample
    if header:
        # A header may take two rows, such as `source, target` above `en, de`.
        titles = [row for row in sample[: sample.index(header)] if not names_sides(row, reading)]
        data = list(dropwhile(lambda row: names_sides(row, reading), sample[sample.index(header) + 1 :]))
    width = len(header.cells) if header else usual_width(data)
    regular = [row for row in data if len(row.cells) == width]
    source, target = choose_columns(header, regular, reading, path)

    for line, cells in titles:
        if header and not reading.header and len(cells) == width and cells[source] and cells[target]:
            raise SynmtError(
                f"{path}, line {line} may be a pair or a title, since line {header.line} looks like the header. "
                "Set `data.header` to true to skip all above that line, or to false to read every line as a pair."
            )

    two_columns = max(source, target) < 2 and not any(any(row.cells[2:]) for row in sample if len(row.cells) == width)
    names = (header.cells[source], header.cells[target]) if header else None
    for line, cells in chain(data, rows):
        # Where there are only two columns, separators after them shift nothing.
        only_trailing = two_columns and len(cells) > 1 and all(cells[:2]) and not any(cells[2:])
        if len(cells) != width and not only_trailing:
            raise _misshapen(path, line, len(cells), width, separator)
        pair = cells[source], cells[target]
        if pair == names:  # files joined with `cat` repeat their header
            continue
        if pair[::-1] == names:
            raise SynmtError(f"{path}, line {line} repeats the header in another order. Give each table its own file.")
        yield pair


def _misshapen(path: Path, line: int, found: int, width: int, separator: str) -> SynmtError:
    name = SEPARATORS[separator]
    columns = "columns" if found > 1 else "column"
    cause = f"a {name} is missing, or a sentence runs over two lines" if found < width else f"it has a {name} too many"
    advice = (
        "Mend or remove the line" if separator == "\t" else f"Mend the line, and quote any cell that holds a {name}"
    )
    return SynmtError(f"{path}, line {line} has {found} {columns} where the table has {width}: {cause}. {advice}.")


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


def _separator(head: list[str], path: Path, has_header: Callable[[list[Row]], bool]) -> str:
    tables = {separator: _sample(head, separator) for separator in SEPARATORS}
    for separator, rows in tables.items():
        if usual_width(rows) > 1 and has_header(rows):
            return separator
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


def named_header(rows: Sequence[Row], reading: Reading) -> Row | None:
    """The first row that has the names in `data.columns`, or names both languages, or says source and target."""
    names = {column.casefold() for column in reading.columns or () if isinstance(column, str)}
    top = rows[:_ROWS_SEARCHED]
    if names:
        return next((row for row in top if names <= {cell.casefold() for cell in row.cells}), None)
    headers = [row for row in top if names_sides(row, reading)]
    return max(headers, key=lambda row: all(_by_language(row, reading)), default=None)


def names_sides(row: Row, reading: Reading) -> bool:
    """Whether the row has a cell that names the source and one that names the target."""
    return all(named_sides(row, reading))


def find_header(rows: Sequence[Row], reading: Reading, path: Path) -> Row | None:
    """The header among the first rows, if there is one. In doubt, the user is asked to set `data.header`."""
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
    sources, targets = named_sides(header, reading) if header else ([], [])
    if reading.columns:
        source = _position(reading.columns[0], shown, path)
        target = _position(reading.columns[1], shown, path)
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


def named_sides(row: Row, reading: Reading) -> tuple[list[int], list[int]]:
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
    sources = [n for n, found in enumerate(named) if found == reading.langs[0]]
    targets = [n for n, found in enumerate(named) if found == reading.langs[1]]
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
    """The columns that may hold sentences, rather than numbers or credits."""
    numbered, with_text = [], []
    for column in range(width):
        cells = [row.cells[column] for row in rows]
        numbered.append(len(rows) > 2 and all(map(str.isdigit, cells)))
        if any(re.search(r"[^\W\d_]", cell) and not cell.startswith(_CREDIT) for cell in cells):
            with_text.append(column)
    if width == 2:
        return [0, 1] if numbered[0] == numbered[1] else []
    return with_text


def _position(column: str | int, row: Row, path: Path) -> int:
    if isinstance(column, int):
        found = [column - 1] if 1 <= column <= len(row.cells) else []
    else:
        found = [n for n, cell in enumerate(row.cells) if cell.casefold() == column.casefold()]
    if len(found) != 1:
        how_many = f"{len(found)} columns" if found else "no column"
        raise SynmtError(
            f"{path} has {how_many} {column}, which `data.columns` asks for. "
            f"Line {row.line} is {_shown(row)}. Give a number from 1 to {len(row.cells)}."
        )
    return found[0]


def _shown(row: Row) -> str:
    shortened = [f"{cell[:30]}…" if len(cell) > 30 else cell for cell in row.cells[:12]]
    return ", ".join(f"{number}: {cell!r}" for number, cell in enumerate(shortened, 1))
