"""A set of sentence pairs on disk: a folder with the text and the words of both sides."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

from synmt.base.files import create, read_lines

SIDES = ("source", "target")
_FILES = ("source.txt", "target.txt", "source.words", "target.words")


class Pair(NamedTuple):
    """A sentence pair as running text, and as words."""

    source_text: str
    target_text: str
    source: list[str]
    target: list[str]


def read_set(folder: Path) -> Iterator[Pair]:
    """Streams the pairs of a folder that `write_set` wrote."""
    lines = zip(*(read_lines(folder / name) for name in _FILES), strict=True)
    for source_text, target_text, source, target in lines:
        yield Pair(source_text, target_text, source.split(), target.split())


def write_set(folder: Path, pairs: Iterable[Pair]) -> int:
    """Returns the number of pairs."""
    count = 0
    with ExitStack() as stack:
        files = [stack.enter_context(create(folder / name)) for name in _FILES]
        for pair in pairs:
            lines = (pair.source_text, pair.target_text, " ".join(pair.source), " ".join(pair.target))
            for file, line in zip(files, lines, strict=True):
                file.write(f"{line}\n")
            count += 1
    return count
