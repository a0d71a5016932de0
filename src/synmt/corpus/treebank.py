"""Users' bracketed trees, as treebanks and parsers write them: one a line or spread over lines, in files or folders."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from synmt.base.errors import SynmtError
from synmt.base.files import files_in
from synmt.corpus.lines import normalize, raw_lines
from synmt.trees.brackets import parse_tree
from synmt.trees.tree import Tree

MAX_DEPTH = 2000
MAX_TREE_LINES = 20_000

_BETWEEN_TREES = re.compile(r"#|%%|<.*>$")  # comments, Negra's comments, and the Chinese Treebank's tag lines
_WRAPPER = re.compile(r"\((ROOT|TOP|VROOT|S1)?\s*(\(|$)")
_FUNCTION_TAGS = re.compile(r"(?<=.)[-=].*")
_FEATURES = re.compile(r"(?<=\()([^\s()]+?)##\S*##(?=\s)")  # SPMRL's, after a label: NN-SB##lem=Koch|case=nom##
_NEGRA_BRACKET = re.compile(r"\*([LR]RB)\*")
_NEGRA_TRACE = re.compile(r"\(\*T\d+\*(?=\s)")
_NO_BREAK_SPACE = "[\xa0\u2007\u202f]"
_SPACED_LEAF = re.compile(rf"\(([^\s()]+)[ \t]+([^\s()]+(?:{_NO_BREAK_SPACE}+[^\s()]+)+)\s*\)")


class _Line(NamedTuple):
    number: int
    text: str
    is_indented: bool


def read_treebank(
    path: Path, on_bad_tree: Callable[[str], None] | None = None, encoding: str | None = None
) -> Iterator[Tree]:
    """Trees without traces, features or function tags (`NP-SBJ` is `NP`).

    A tree that cannot be read is an error. Given `on_bad_tree`, that gets the message, and reading goes on.
    """
    files = [path / name for name in files_in(path)] if path.is_dir() else [path]
    for file in files:
        for lines in _balanced(_lines(file, encoding)):
            waiting = [lines]
            while waiting:
                lines = waiting.pop()
                try:
                    tree = parse_tree(" ".join(line.text for line in lines), MAX_DEPTH)
                except ValueError as error:
                    if on_bad_tree is None:
                        raise SynmtError(
                            f"{file}, line {lines[0].number}: {error}. Trees look like (S (NP (PRP it)) (VP (VBZ "
                            "works))), with -LRB- and -RRB- for brackets in the text."
                        ) from None
                    on_bad_tree(f"{file}, line {lines[0].number}: {error}")
                    waiting += reversed(list(_balanced(_after_bad_tree(lines))))
                    continue
                if tree.words:
                    phrases = tuple(span._replace(label=_FUNCTION_TAGS.sub("", span.label)) for span in tree.phrases)
                    yield replace(tree, phrases=phrases)


def _lines(path: Path, encoding: str | None) -> Iterator[_Line]:
    """The file's lines, in the Penn Treebank's spelling."""
    for number, raw in enumerate(raw_lines(path, encoding), 1):
        # A word holds no space, so a leaf such as Stanford's `2 1/2` becomes a leaf for each part.
        text = _SPACED_LEAF.sub(lambda leaf: " ".join(f"({leaf[1]} {word})" for word in leaf[2].split()), raw)
        text = _FEATURES.sub(lambda node: _FUNCTION_TAGS.sub("", node[1]), f"{text} ")
        text = _NEGRA_TRACE.sub("(-NONE-", _NEGRA_BRACKET.sub(r"-\1-", text))
        yield _Line(number, normalize(text), raw[:1].isspace())


def _balanced(lines: Iterable[_Line]) -> Iterator[list[_Line]]:
    """The lines of each tree."""
    tree: list[_Line] = []
    depth = 0
    for line in lines:
        if tree and not line.is_indented and _WRAPPER.match(line.text):  # the tree before it was never closed
            yield tree
            tree, depth = [], 0
        if not tree and (not line.text or _BETWEEN_TREES.match(line.text)):
            continue
        tree.append(line)
        depth += line.text.count("(") - line.text.count(")")
        if depth <= 0 or len(tree) > MAX_TREE_LINES:  # or an open bracket would take in the whole file
            yield tree
            tree, depth = [], 0
    if tree:
        yield tree


def _after_bad_tree(lines: list[_Line]) -> list[_Line]:
    """An open bracket takes in the trees that follow it. They start at the next line that is not indented."""
    starts = (number for number, line in enumerate(lines) if number and line.text and not line.is_indented)
    return lines[next(starts, len(lines)) :]
