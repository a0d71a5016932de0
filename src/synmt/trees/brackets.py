"""Trees in bracketed text."""

import math
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import zip_longest
from pathlib import Path

from synmt.errors import SynmtError
from synmt.escaping import unescape
from synmt.files import read_lines
from synmt.trees.linearize import lexicalized
from synmt.trees.tree import Span, Tree

_TOKEN = re.compile(
    r"\(\s*(?P<tag>[^\s()]+)\s+(?P<word>[^\s()]+)\s*\) | \(\s*(?P<label>[^\s()]*) | \) | (?P<stray>[^\s()]+)",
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
    phrases: list[Span] = []
    unclosed: list[int] = []
    for number, token in enumerate(_TOKEN.finditer(text)):
        if token["stray"]:
            raise ValueError(f"the word {token['stray']!r} has no part-of-speech node of its own")
        if number and not unclosed:
            raise ValueError("text follows the tree's last bracket")
        if token["word"]:
            if token["tag"] != _TRACE:
                words.append(unescape(token["word"]))
                tags.append(unescape(token["tag"]))
        elif token["label"] is not None:
            unclosed.append(len(phrases))
            if len(unclosed) > max_depth:
                raise ValueError(f"the tree is over {max_depth:,} levels deep")
            phrases.append(Span(unescape(token["label"]), len(words), -1))
        elif unclosed:
            index = unclosed.pop()
            phrases[index] = phrases[index]._replace(last=len(words) - 1)
        else:
            raise ValueError("a bracket closes that was never opened")
    if unclosed:
        raise ValueError("a bracket is never closed")
    if phrases and phrases[0].label in _WRAPPERS:
        del phrases[0]
    kept = tuple(phrase for phrase in phrases if phrase.label and phrase.first <= phrase.last)
    return Tree(tuple(words), tuple(tags), kept)


def read_trees(path: Path, sentences: Iterable[Sequence[str]]) -> Iterator[Tree]:
    """The trees of a file with one a line, checked against the sentences that they belong to."""
    for number, (line, words) in enumerate(zip_longest(read_lines(path), sentences), 1):
        tree = None if line is None else parse_tree(line)
        if tree is None or words is None or tree.words != tuple(words):
            raise SynmtError(f"{path}, line {number}: the tree's leaves are not the sentence's words.")
        yield tree
