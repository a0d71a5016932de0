"""`synmt pairs`: a corpus as the pipeline reads it."""

import sys
from collections.abc import Sequence
from pathlib import Path

from synmt.corpus.formats import Reading
from synmt.corpus.pairs import read_pairs


def reading_of(langs: Sequence[str], encoding: str, columns: Sequence[str] | None, header: bool | None) -> Reading:
    """The command line's options as a `Reading`. A column that is all digits is a number, not a name."""
    chosen = [int(column) if column.isdecimal() else column for column in columns] if columns else None
    return Reading(langs, encoding, chosen, header)


def print_pairs(files: Sequence[Path], reading: Reading) -> None:
    """Prints the pairs that have both sides as TSV, and the counts on standard error."""
    blank = shown = 0
    for source, target in read_pairs(files, reading):
        if source and target:
            sys.stdout.buffer.write(f"{source}\t{target}\n".encode())
            shown += 1
        else:
            blank += 1
    sys.stdout.buffer.flush()
    more = f" {blank:,} more with a blank side are not shown; training drops them." if blank else ""
    print(f"{shown:,} pair(s).{more}", file=sys.stderr)
