"""TSV and CSV files, with a column for each language."""

from collections.abc import Iterator
from itertools import chain, dropwhile, islice
from pathlib import Path

from synmt.corpus.formats.header import choose_columns, find_header, named_header, names_sides
from synmt.corpus.formats.rows import SAMPLE, SEPARATORS, read_rows, usual_width
from synmt.corpus.reading import Reading
from synmt.errors import SynmtError


def read_table(path: Path, reading: Reading) -> Iterator[tuple[str, str]]:
    separator, rows = read_rows(path, reading.encoding, lambda sample: named_header(sample, reading) is not None)
    if not (sample := list(islice(rows, SAMPLE))):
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
        if len(cells) != width and not (two_columns and len(cells) > 1 and all(cells[:2]) and not any(cells[2:])):
            raise _misshapen(path, line, len(cells), width, separator)
        pair = cells[source], cells[target]
        if pair == names:  # files joined with `cat` repeat their header
            continue
        if pair[::-1] == names:
            raise SynmtError(f"{path}, line {line} repeats the header in another order. Give each table its own file.")
        yield pair


def _misshapen(path: Path, line: int, found: int, width: int, separator: str) -> SynmtError:
    name = SEPARATORS[separator]
    cause = f"a {name} is missing, or a sentence runs over two lines" if found < width else f"it has a {name} too many"
    advice = (
        "Mend or remove the line" if separator == "\t" else f"Mend the line, and quote any cell that holds a {name}"
    )
    return SynmtError(
        f"{path}, line {line} has {found} column{'s' * (found > 1)} where the table has {width}: {cause}. {advice}."
    )
