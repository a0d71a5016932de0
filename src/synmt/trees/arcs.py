"""A tree's dependency arcs as a line of text. They have a file of their own, so that `trees.txt` stays a treebank."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from synmt.base.files import read_lines
from synmt.trees.tree import Tree

ARCS = "arcs.txt"


def format_arcs(tree: Tree) -> str:
    """Such as `2:nsubj 0:root`, with heads numbered as in CoNLL-U. It is blank for a tree without heads."""
    arcs = []
    for word, (head, relation) in enumerate(zip(tree.heads, tree.relations, strict=True)):
        arcs.append(f"{0 if head == word else head + 1}:{relation}")
    return " ".join(arcs)


def with_arcs(tree: Tree, line: str) -> Tree:
    """The tree with the arcs that `format_arcs` wrote."""
    heads, relations = [], []
    for word, arc in enumerate(line.split()):
        head, _, relation = arc.partition(":")
        heads.append(word if head == "0" else int(head) - 1)
        relations.append(relation)
    return replace(tree, heads=tuple(heads), relations=tuple(relations)) if heads else tree


def read_arcs(path: Path, trees: Iterable[Tree], only: range | None = None) -> Iterator[Tree]:
    """Each tree with the arcs of its line in the file, or in `only` some of its lines."""
    for tree, line in zip(trees, read_lines(path, only), strict=True):
        yield with_arcs(tree, line)
