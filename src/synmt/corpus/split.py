"""Cleaning the training data, and keeping validation and test sentences out of it."""

import hashlib
from collections import Counter
from collections.abc import Iterable, Iterator, Set
from dataclasses import dataclass

from synmt.corpus.sets import Pair


def identity(pair: Pair) -> bytes:
    """Equal for sources that differ only in case or spacing."""
    return hashlib.blake2b("".join(pair.source).casefold().encode(), digest_size=16).digest()


@dataclass(frozen=True)
class Cleaner:
    """The filter on training pairs, with the limits of the `data` settings."""

    max_words: int
    max_ratio: float

    def fault(self, pair: Pair, held_out: Set[bytes]) -> str | None:
        """Why the pair is unfit for training, if it is."""
        shorter, longer = sorted((len(pair.source), len(pair.target)))
        if not shorter:
            return "blank"
        if longer > self.max_words:
            return "over data.max_words"
        if longer > self.max_ratio * shorter:
            return "over data.max_ratio"
        if identity(pair) in held_out:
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
        key = identity(pair)
        sampled[key] = min(sampled.get(key, pair), pair)
        if len(sampled) > 2 * count:
            sampled = dict(sorted(sampled.items())[:count])
    return [sampled[key] for key in sorted(sampled)[:count]]
