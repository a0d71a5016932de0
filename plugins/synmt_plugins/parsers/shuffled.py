"""Control trees with nothing of the real ones: the whole tree of another training sentence, over these words."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from synmt.plugin import Parse, Parser, Section
from synmt_plugins.parsers.donors import Donors, training_trees, write_donors


class Shuffled(Parser[Section]):
    """The tags and roles are the donor's too."""

    borrows_trees = True
    gives_heads = True
    is_control = True
    holds_sentences = True

    def needs_build(self) -> bool:
        return True

    def build(self, files: Mapping[str, Path], model: Path, device: str) -> dict[str, Any]:
        return {"trees": write_donors(training_trees(files), model)}

    def load(self, files: Mapping[str, Path], device: str) -> Parse:
        donors = Donors(files["model"])
        return lambda sentences: [donors.tree_over(words) for words in sentences]
