"""Sentence pairs from two parallel files."""

from collections.abc import Iterator
from itertools import zip_longest
from pathlib import Path

from synmt.corpus.lines import text_lines
from synmt.errors import SynmtError


def read_parallel(source: Path, target: Path, encoding: str = "utf-8") -> Iterator[tuple[str, str]]:
    sources, targets = text_lines(source, encoding), text_lines(target, encoding)
    for paired, (left, right) in enumerate(zip_longest(sources, targets)):
        if left is None or right is None:
            source_count = paired + (left is not None) + sum(1 for _ in sources)
            target_count = paired + (right is not None) + sum(1 for _ in targets)
            raise SynmtError(
                f"{source} has {source_count:,} lines and {target} has {target_count:,}. "
                "Both sides need one sentence a line."
            )
        yield left, right
