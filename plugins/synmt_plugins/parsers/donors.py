"""Donors: the trees of other training sentences of the same length, from which control trees take their shape."""

import random
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path

from synmt.base.files import read_json, read_lines, write_json
from synmt.plugin import Span, Tree, Words
from synmt.trees.arcs import read_arcs
from synmt.trees.brackets import parse_tree
from synmt.trees.index import TreeIndex, write_index

# A corpus may repeat one sentence so often that few samples give another.
_DRAWS = 100


def training_trees(files: Mapping[str, Path]) -> Iterator[Tree]:
    """The real trees that a parser with `borrows_trees` is built from, without the failed parses."""
    trees: Iterator[Tree] = map(parse_tree, read_lines(files["trees"]))
    if "arcs" in files:
        trees = read_arcs(files["arcs"], trees)
    return (tree for tree in trees if not tree.is_flat)


def write_donors(trees: Iterable[Tree], folder: Path) -> int:
    """Indexes the trees by length, and returns their number."""
    counts: Counter[int] = Counter()

    def numbered() -> Iterator[tuple[str, Tree]]:
        for tree in trees:
            length = len(tree.words)
            yield f"{length} {counts[length]}", tree
            counts[length] += 1

    write_index(folder / "trees.sqlite", numbered())
    write_json(folder / "counts.json", counts)
    return counts.total()


class Donors:
    """Reads what `write_donors` wrote. `stored` gives a sentence's words as its own tree has them there."""

    def __init__(self, folder: Path, stored: Callable[[Words], tuple[str, ...]] = tuple) -> None:
        self._index = TreeIndex(folder / "trees.sqlite")
        self._counts = {int(length): count for length, count in read_json(folder / "counts.json").items()}
        self._stored = stored

    def tree_over(self, words: Words) -> Tree | None:
        """A donor's tree, with these words. They seed the choice, so a sentence always gets the same donor."""
        return _cover(words, self._others(words))

    def _others(self, words: Words) -> Iterator[Tree]:
        rng = random.Random(" ".join(words))
        own = self._stored(words)
        for length in sorted(self._counts, key=lambda length: (abs(length - len(words)), length)):
            for _ in range(_DRAWS):
                donor = self._index.get(f"{length} {rng.randrange(self._counts[length])}")
                if donor and donor.words != own:
                    yield donor


def _cover(words: Words, donors: Iterator[Tree]) -> Tree | None:
    """Where no other sentence has this length, trees of the nearest are put side by side and cut to fit.
    A flat tree would make the control weaker than the parser on long sentences, and syntax look useful."""
    tags: list[str] = []
    phrases: list[Span] = []
    heads: list[int] = []
    relations: list[str] = []
    for donor in donors:
        start, end = len(tags), len(words) - 1
        phrases += [Span(label, start + first, min(start + last, end)) for label, first, last in donor.phrases]
        kept = len(words) - start
        tags += donor.tags[:kept]
        heads += [start + head for head in _first_heads(donor.heads, kept)]
        relations += donor.relations[:kept]
        if len(tags) == len(words):
            inside = tuple(phrase for phrase in phrases if phrase.first <= end)
            return Tree(tuple(words), tuple(tags), inside, tuple(heads), tuple(relations))
    return None


def _first_heads(heads: tuple[int, ...], count: int) -> list[int]:
    """The heads of the first `count` words. One that is cut off gives way to the nearest ancestor that is left."""
    found = []
    for word, head in enumerate(heads[:count]):
        for _ in heads:  # no path to a root is longer
            if head < count:
                break
            head = heads[head]
        found.append(head if head < count else word)
    return found
