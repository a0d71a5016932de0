"""Users' bracketed trees: one a line or spread over lines, in a file or a folder of files."""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from synmt.base.errors import SynmtError
from synmt.base.files import files_in
from synmt.corpus.lines import text_lines
from synmt.trees.brackets import parse_tree
from synmt.trees.tree import Tree

MAX_DEPTH = 2000
MAX_TREE_LINES = 20_000

_FUNCTION_TAGS = re.compile(r"(?<=.)[-=].*")


def read_treebank(path: Path) -> Iterator[Tree]:
    """Trees without traces or function tags (`NP-SBJ` is `NP`). `#` lines between trees are skipped."""
    files = [path / name for name in files_in(path)] if path.is_dir() else [path]
    for file in files:
        for number, text in _balanced_texts(file):
            try:
                tree = parse_tree(text, MAX_DEPTH)
            except ValueError as error:
                raise SynmtError(
                    f"{file}, line {number}: {error}. Trees look like (S (NP (PRP it)) (VP (VBZ works))), "
                    "with -LRB- and -RRB- for brackets in the text."
                ) from None
            if tree.words:
                phrases = tuple(span._replace(label=_FUNCTION_TAGS.sub("", span.label)) for span in tree.phrases)
                yield replace(tree, phrases=phrases)


def _balanced_texts(path: Path) -> Iterator[tuple[int, str]]:
    """The text of each tree, with the line that it starts on."""
    lines: list[str] = []
    depth = start = 0
    for number, line in enumerate(text_lines(path), 1):
        if not lines:
            if not line or line.startswith("#"):
                continue
            start = number
        lines.append(line)
        depth += line.count("(") - line.count(")")
        if depth <= 0 or len(lines) > MAX_TREE_LINES:  # or an open bracket would take in the whole file
            yield start, " ".join(lines)
            lines, depth = [], 0
    if lines:
        yield start, " ".join(lines)
