"""`synmt pairs`: a corpus as the pipeline reads it."""

import sys
from collections.abc import Sequence
from pathlib import Path

from synmt.corpus.pairs import Reading, read_pairs


def print_pairs(
    files: Sequence[Path], langs: Sequence[str], encoding: str, columns: Sequence[str] | None, header: bool | None
) -> None:
    chosen = [int(column) if column.isdecimal() else column for column in columns] if columns else None
    blank = 0
    for source, target in read_pairs(files, Reading(langs, encoding, chosen, header)):
        if source and target:
            sys.stdout.buffer.write(f"{source}\t{target}\n".encode())
        else:
            blank += 1
    sys.stdout.buffer.flush()
    if blank:
        print(f"{blank:,} pair(s) with a blank side are not shown. Training drops them.", file=sys.stderr)
