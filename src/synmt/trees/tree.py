"""A tree as spans over word indices."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from typing import NamedTuple

FLAT = "FLAT"
NO_TAG = "XX"

Range = tuple[int, int]  # first and last word


class Span(NamedTuple):
    """A labelled range of words, or of subwords once a tree is moved onto them."""

    label: str
    first: int
    last: int  # inclusive


@dataclass(frozen=True)
class Tree:
    """`phrases` is in preorder, and holds neither part-of-speech nodes nor the ROOT wrapper.

    A dependency parser also gives `heads` and `relations`. A head is a word's index, and a root is its own head.
    """

    words: tuple[str, ...]
    tags: tuple[str, ...]
    phrases: tuple[Span, ...]
    heads: tuple[int, ...] = ()
    relations: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if len(self.tags) != len(self.words):
            raise ValueError(f"{len(self.words)} words have {len(self.tags)} tags")
        if self.heads or self.relations:
            self._check_arcs()
        enclosing = [Span("ROOT", 0, len(self.words) - 1)]
        previous_first = 0
        for phrase in self.phrases:
            while len(enclosing) > 1 and enclosing[-1].last < phrase.first:
                enclosing.pop()
            if not previous_first <= phrase.first <= phrase.last <= enclosing[-1].last:
                raise ValueError(f"{phrase} is out of order or does not nest in {enclosing[-1]}")
            enclosing.append(phrase)
            previous_first = phrase.first

    def _check_arcs(self) -> None:
        count = len(self.words)
        if not count == len(self.heads) == len(self.relations):
            raise ValueError(f"{count} words have {len(self.heads)} heads and {len(self.relations)} relations")
        if min(self.heads) < 0 or max(self.heads) >= count:
            raise ValueError(f"the heads {self.heads} are not all indices of the {count} words")
        if " ".join(self.relations).split() != list(self.relations):
            raise ValueError(f"one of the relations {self.relations} is blank or contains a space")

    @classmethod
    def flat(cls, words: Sequence[str]) -> "Tree":
        """What a sentence gets when its parser cannot parse it."""
        phrases = (Span(FLAT, 0, len(words) - 1),) if words else ()
        return cls(tuple(words), (NO_TAG,) * len(words), phrases)

    @property
    def is_flat(self) -> bool:
        """Whether this is the stand-in for a failed parse."""
        return len(self.phrases) == 1 and self.phrases[0].label == FLAT

    @property
    def depth(self) -> int:
        """The most phrases that hold one word. A unary chain counts once."""
        spans = self.spans()
        return max(
            (sum(span.first <= word <= span.last for span in spans) for word in range(len(self.words))), default=0
        )

    def spans(self, joiner: str = "+") -> list[Span]:
        """The phrases, with each unary chain as one span labelled like `S+VP`."""
        chains = groupby(self.phrases, key=lambda phrase: (phrase.first, phrase.last))
        return [Span(joiner.join(phrase.label for phrase in chain), *words) for words, chain in chains]

    def roles(self) -> list[str]:
        """Each word's dependency relation, or in a tree without heads the label of the lowest phrase above it."""
        if self.relations:
            return list(self.relations)
        labels = ["ROOT"] * len(self.words)
        for label, first, last in self.phrases:  # a phrase comes after those that hold it
            labels[first : last + 1] = [label] * (last + 1 - first)
        return labels


def binarize(tree: Tree) -> Tree:
    """(X a b c) becomes (X a (@X b c)). A flat tree stays flat, since that marks a failed parse."""
    if tree.is_flat or not tree.words:
        return tree
    nodes = [Span("ROOT", 0, len(tree.words) - 1), *tree.phrases]
    starts: list[list[int]] = [[] for _ in nodes]  # the first word of each node's children, words among them
    enclosing, following = [0], 1
    for word in range(len(tree.words)):
        while nodes[enclosing[-1]].last < word:
            enclosing.pop()
        while following < len(nodes) and nodes[following].first == word:
            starts[enclosing[-1]].append(word)
            enclosing.append(following)
            following += 1
        starts[enclosing[-1]].append(word)
    added = []
    for node, children in zip(nodes, starts, strict=True):
        added += [Span(f"@{node.label}", start, node.last) for start in children[1:-1]]
    return replace(tree, phrases=tuple(sorted([*tree.phrases, *added], key=lambda span: (span.first, -span.last))))
