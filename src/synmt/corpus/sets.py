"""Sets of sentence pairs on disk, cleaning them, and keeping held-out sentences out of the training set."""

import hashlib
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence, Set
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple, TypeVar

from synmt.base.files import SCORED, create, read_json, read_lines, read_tokens
from synmt.corpus.words import estimated_length

SIDES = ("source", "target")
SET_FILES = ("source.txt", "target.txt", "source.words", "target.words")

T = TypeVar("T")


class Pair(NamedTuple):
    """A sentence pair as running text, and as words."""

    source_text: str
    target_text: str
    source: list[str]
    target: list[str]


class Written(NamedTuple):
    """A translation as running text, and as words if its model writes words."""

    words: list[str]
    text: str


def read_set(folder: Path) -> Iterator[Pair]:
    """Streams the pairs of a folder that `write_set` wrote."""
    lines = zip(*(read_lines(folder / name) for name in SET_FILES), strict=True)
    for source_text, target_text, source, target in lines:
        yield Pair(source_text, target_text, source.split(), target.split())


def read_side(folder: Path, side: str) -> Iterator[tuple[str, list[str]]]:
    """Streams the text and the words of one side."""
    return zip(read_lines(folder / f"{side}.txt"), read_tokens(folder / f"{side}.words"), strict=True)


def write_set(folder: Path, pairs: Iterable[Pair]) -> int:
    """Returns the number of pairs."""
    count = 0
    with ExitStack() as stack:
        files = [stack.enter_context(create(folder / name)) for name in SET_FILES]
        for pair in pairs:
            lines = (pair.source_text, pair.target_text, " ".join(pair.source), " ".join(pair.target))
            for file, line in zip(files, lines, strict=True):
                file.write(f"{line}\n")
            count += 1
    return count


def scored_lines(lines: Iterable[T], references: Path) -> list[T]:
    """Of all lines of a set, those that count towards its scores. `references` is that set's folder of references."""
    return [line for line, counts in zip(lines, read_json(references / SCORED), strict=True) if counts]


def identity(source: str) -> bytes:
    """Equal for sources that differ only in case, in spacing or in the shape of their apostrophes."""
    return _digest(source.replace(" ", "").replace("’", "'"))


def identities(folder: Path) -> Iterator[bytes]:
    """That of each source of a set."""
    return map(identity, read_lines(folder / "source.txt"))


def _digest(text: str) -> bytes:
    return hashlib.blake2b(text.casefold().encode(), digest_size=16).digest()


class Cleaner(NamedTuple):
    """The filter on training pairs, with the limits of the `data` settings."""

    max_words: int
    max_ratio: float
    estimated: Sequence[str] = ()  # the sides whose words may be whole clauses

    def fault(self, pair: Pair, held_out: Set[bytes]) -> str | None:
        """Why the pair is unfit for training, if it is."""
        source = estimated_length(pair.source) if "source" in self.estimated else len(pair.source)
        target = estimated_length(pair.target) if "target" in self.estimated else len(pair.target)
        shorter, longer = sorted((source, target))
        if not shorter:
            return "blank"
        if longer > self.max_words:
            return "over data.max_words"
        if longer > self.max_ratio * shorter:
            return "over data.max_ratio"
        if identity(pair.source_text) in held_out:
            return "source in validation or test"
        return None

    def clean(self, pairs: Iterable[Pair], held_out: Set[bytes], dropped: Counter[str]) -> Iterator[Pair]:
        """Yields the pairs that are fit for training, and counts the others in `dropped` by their fault."""
        for pair in pairs:
            if fault := self.fault(pair, held_out):
                dropped[fault] += 1
            else:
                yield pair


def draw(pairs: Iterable[Pair], count: int) -> list[Pair]:
    """Samples pairs with distinct sources by hash, so the sample needs no seed and ignores the corpus's order."""
    sampled: dict[bytes, Pair] = {}
    for pair in pairs:
        key = _digest("".join(pair.source))
        sampled[key] = min(sampled.get(key, pair), pair)
        if len(sampled) > 2 * count:
            sampled = dict(sorted(sampled.items())[:count])
    return [sampled[key] for key in sorted(sampled)[:count]]
