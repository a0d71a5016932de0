"""Trees by key, on disk, so that a corpus of any size costs no memory."""

import sqlite3
from collections.abc import Iterable
from contextlib import closing
from pathlib import Path

from synmt.trees.arcs import format_arcs, with_arcs
from synmt.trees.brackets import format_tree, parse_tree
from synmt.trees.tree import Tree


def write_index(path: Path, entries: Iterable[tuple[str, Tree]]) -> None:
    """The first tree of each key counts."""
    with closing(sqlite3.connect(path)) as database, database:
        database.execute("CREATE TABLE trees (key TEXT PRIMARY KEY, tree TEXT)")
        rows = ((key, _stored(tree)) for key, tree in entries)
        database.executemany("INSERT OR IGNORE INTO trees VALUES (?, ?)", rows)


class TreeIndex:
    """Read-only look-ups in the file that `write_index` wrote."""

    def __init__(self, path: Path) -> None:
        self._database = sqlite3.connect(f"{path.resolve().as_uri()}?immutable=1", uri=True)

    def get(self, key: str) -> Tree | None:
        row = self._database.execute("SELECT tree FROM trees WHERE key = ?", (key,)).fetchone()
        return _restored(row[0]) if row else None

    def get_ignoring_spaces(self, key: str) -> Tree | None:
        """Reads the whole index, so it is for error messages."""
        row = self._database.execute("SELECT tree FROM trees WHERE replace(key, ' ', '') = ?", (key,)).fetchone()
        return _restored(row[0]) if row else None


def _stored(tree: Tree) -> str:
    return f"{format_tree(tree)}\t{format_arcs(tree)}" if tree.heads else format_tree(tree)


def _restored(text: str) -> Tree:
    brackets, _, arcs = text.partition("\t")
    return with_arcs(parse_tree(brackets), arcs)
