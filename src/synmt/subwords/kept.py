"""Which pairs of a set passed the length filter."""

from collections.abc import Iterator
from pathlib import Path

from synmt.files import read_lines
from synmt.layout import KEPT


def kept_marks(subwords: Path) -> Iterator[bool]:
    """For each pair of a set, whether `apply_bpe` kept it."""
    return (mark == "1" for mark in read_lines(subwords / KEPT))
