"""Binary control trees, with one phrase label and one tag. They say nothing about the sentence but its length."""

import random
from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from synmt.plugin import Parse, Parser, Section, Words
from synmt.trees.tree import NO_TAG, Span, Tree

_LABEL = "X"


class _Binary(Parser[Section]):
    is_control = True

    @abstractmethod
    def split(self, first: int, last: int, rng: random.Random) -> int:
        """The last word of the left part."""

    def load(self, files: Mapping[str, Path], device: str) -> Parse:
        return lambda sentences: [self._tree(words) for words in sentences]

    def _tree(self, words: Words) -> Tree:
        # Seeded by the words: like a parse, the tree does not depend on the shard or the line.
        rng = random.Random(" ".join(words))
        phrases, pending = [], [(0, len(words) - 1)]
        while pending:
            first, last = pending.pop()
            phrases.append(Span(_LABEL, first, last))
            if first < last:
                middle = self.split(first, last, rng)
                pending += [part for part in ((middle + 1, last), (first, middle)) if part[0] < part[1]]
        return Tree(tuple(words), (NO_TAG,) * len(words), tuple(phrases))


class Random(_Binary):
    """Splits each phrase at a random word."""

    def split(self, first: int, last: int, rng: random.Random) -> int:
        return rng.randrange(first, last)


class Balanced(_Binary):
    """Splits each phrase in the middle."""

    def split(self, first: int, last: int, rng: random.Random) -> int:
        return (first + last) // 2


class Right(_Binary):
    """Splits off each phrase's first word: (a (b (c d)))."""

    def split(self, first: int, last: int, rng: random.Random) -> int:
        return first


class Chain(Right):
    """The same phrases, with heads: each word depends on the one before it."""

    gives_heads = True

    def _tree(self, words: Words) -> Tree:
        heads = (0, *range(len(words) - 1))
        return replace(super()._tree(words), heads=heads, relations=("dep",) * len(words))
