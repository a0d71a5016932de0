"""The main control: the real tree of another training sentence of the same length, over these words."""

import random
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from synmt.files import read_json, read_lines, write_json
from synmt.plugin.parser import Parse, Parser, Words
from synmt.section import Section
from synmt.trees.brackets import parse_tree
from synmt.trees.index import TreeIndex, write_index
from synmt.trees.tree import Tree

# A corpus may repeat one sentence so often that few draws give another.
_DRAWS = 100


class Shuffled(Parser[Section]):
    borrows_trees = True

    def needs_build(self) -> bool:
        return True

    def build(self, files: Mapping[str, Path], model: Path, device: str) -> dict[str, Any]:
        counts: Counter[int] = Counter()

        def numbered() -> Iterator[tuple[str, Tree]]:
            for tree in map(parse_tree, read_lines(files["trees"])):
                if not tree.is_flat:
                    length = len(tree.words)
                    yield f"{length} {counts[length]}", tree
                    counts[length] += 1

        write_index(model / "trees.sqlite", numbered())
        write_json(model / "counts.json", counts)
        return {"trees": counts.total()}

    def load(self, files: Mapping[str, Path], device: str) -> Parse:
        index, counts = TreeIndex(files["model"] / "trees.sqlite"), read_json(files["model"] / "counts.json")

        def borrow(words: Words) -> Tree | None:
            available = counts.get(str(len(words)), 0)
            rng = random.Random(" ".join(words))
            for _ in range(_DRAWS if available else 0):
                donor = index.get(f"{len(words)} {rng.randrange(available)}")
                if donor and donor.words != tuple(words):
                    return replace(donor, words=tuple(words))
            return None

        return lambda sentences: [borrow(words) for words in sentences]
