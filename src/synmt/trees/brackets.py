"""Trees in bracketed text."""

import math
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import zip_longest
from pathlib import Path

from synmt.base.errors import SynmtError
from synmt.base.files import read_lines
from synmt.trees.escaping import unescape
from synmt.trees.linearize import lexicalized
from synmt.trees.tree import Span, Tree

_TOKEN = re.compile(
    r"\(\s*(?P<tag>[^\s()]+)\s+(?P<word>[^\s()]+)\s*\) | (\()\s*(?P<label>[^\s()]*) | \) | (?P<stray>[^\s()]+)",
    re.VERBOSE,
)
_WRAPPERS = {"", "ROOT", "TOP", "VROOT", "S1"}
_TRACE = "-NONE-"


def format_tree(tree: Tree) -> str:
    """One line; a blank one for a blank sentence."""
    return " ".join(lexicalized(tree)).replace(" )", ")")


def parse_tree(text: str, max_depth: float = math.inf) -> Tree:
    """Reads one tree, without its wrapper, its traces and the phrases that hold only traces."""
    words: list[str] = []
    tags: list[str] = []
    opened: list[tuple[str, int]] = []  # each phrase's label and first word
    ends: dict[int, int] = {}
    unclosed: list[int] = []
    for number, (tag, word, opening, label, stray) in enumerate(_TOKEN.findall(text)):
        if stray:
            raise ValueError(f"the word {stray!r} has no part-of-speech node of its own")
        if number and not unclosed:
            raise ValueError("text follows the tree's last bracket")
        if word:
            if tag != _TRACE:
                words.append(unescape(word))
                tags.append(unescape(tag))
        elif opening:
            unclosed.append(len(opened))
            opened.append((label, len(words)))
            if len(unclosed) > max_depth:
                raise ValueError(f"the tree is over {max_depth:,} levels deep")
        elif unclosed:
            ends[unclosed.pop()] = len(words)
        else:
            raise ValueError("a bracket closes that was never opened")
    if unclosed:
        raise ValueError("a bracket is never closed")
    phrases = []
    for place, (label, first) in enumerate(opened):
        if label and first < ends[place] and (place or label not in _WRAPPERS):
            phrases.append(Span(unescape(label), first, ends[place] - 1))
    return Tree(tuple(words), tuple(tags), tuple(phrases))


def read_trees(path: Path, sentences: Iterable[Sequence[str]], only: range | None = None) -> Iterator[Tree]:
    """The trees of a file with one a line, or of `only` some lines, checked against their sentences."""
    first = only.start + 1 if only else 1
    for number, (line, words) in enumerate(zip_longest(read_lines(path, only), sentences), first):
        tree = None if line is None else parse_tree(line)
        if tree is None or words is None or tree.words != tuple(words):
            raise SynmtError(f"{path}, line {number}: the tree's leaves are not the sentence's words.")
        yield tree
