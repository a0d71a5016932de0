"""Trees as token sequences (Currey and Heafield 2018, Table 1)."""

from collections.abc import Iterable, Sequence
from functools import cache

from synmt.trees.escaping import escape, escape_label
from synmt.trees.tree import Tree

CLOSE = ")"
NULL_PARSE = ("(", CLOSE)


@cache
def _open(label: str) -> str:
    return f"({escape_label(label)}"


def linearize(tree: Tree, leaves: Iterable[Sequence[str]]) -> list[str]:
    """The tree's brackets around the escaped tokens that stand for each word."""
    if not tree.words:
        return []
    opening: list[list[str]] = [[] for _ in tree.words]
    closing = [0] * len(tree.words)
    for label, first, last in tree.phrases:
        opening[first].append(_open(label))
        closing[last] += 1
    tokens = ["(ROOT"]
    for before, tag, leaf, after in zip(opening, tree.tags, leaves, closing, strict=True):
        tokens += [*before, _open(tag), *leaf, *[CLOSE] * (1 + after)]
    return [*tokens, CLOSE]


def lexicalized(tree: Tree) -> list[str]:
    """Brackets, labels, tags and words: `(ROOT (NP (NN dogs ) ) )`."""
    return linearize(tree, ([escape(word)] for word in tree.words))


def unlexicalized(tree: Tree) -> list[str]:
    """The same without the words: `(ROOT (NP (NN ) ) )`."""
    return linearize(tree, ([] for _ in tree.words))
