"""Ready-made trees. Each sentence takes the tree with its words, so order and extra trees do not matter."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field

from synmt.corpus.treebank import read_treebank
from synmt.errors import SynmtError
from synmt.plugin.parser import Parse, Parser, Words
from synmt.section import Section
from synmt.trees.index import TreeIndex, write_index
from synmt.trees.tree import Tree


class BracketedSettings(Section):
    files: Annotated[list[str], Field(min_length=1)]


class Bracketed(Parser[BracketedSettings]):
    Settings = BracketedSettings

    def files(self) -> dict[str, str]:
        return {str(number): file for number, file in enumerate(self.settings.files)}

    def needs_build(self) -> bool:
        return True

    def build(self, files: Mapping[str, Path], model: Path, device: str) -> dict[str, Any]:
        trees = (tree for number in sorted(files, key=int) for tree in read_treebank(files[number]))
        return {"sentences": write_index(model / "trees.sqlite", ((" ".join(t.words), t) for t in trees))}

    def load(self, files: Mapping[str, Path], device: str) -> Parse:
        index = TreeIndex(files["model"] / "trees.sqlite")

        def look_up(words: Words) -> Tree:
            if tree := index.get(" ".join(words)):
                return tree
            tree = index.get_ignoring_spaces("".join(words))
            raise SynmtError(
                f"No tree in {', '.join(self.settings.files)} has these words as its leaves:\n  {' '.join(words)}\n"
                + (f"The nearest has:\n  {' '.join(tree.words)}\n" if tree else "")
                + "Every sentence needs a tree over synmt's tokens; "
                f"`synmt parse --lang {self.lang} --parser right` shows them."
            )

        return lambda sentences: [look_up(words) for words in sentences]
