"""The main control: the real tree of another training sentence of the same length, over these words."""

import random
from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from synmt.base.files import read_json, read_lines, write_json
from synmt.plugin import Parse, Parser, Section, Span, Tree, Words
from synmt.trees.arcs import read_arcs
from synmt.trees.brackets import parse_tree
from synmt.trees.index import TreeIndex, write_index

# A corpus may repeat one sentence so often that few samples give another.
_DRAWS = 100


class Shuffled(Parser[Section]):
    """Indexes the real trees by length. A sentence's words seed its choice, so it always gets the same tree."""

    borrows_trees = True
    gives_heads = True
    is_control = True
    holds_sentences = True

    def needs_build(self) -> bool:
        return True

    def build(self, files: Mapping[str, Path], model: Path, device: str) -> dict[str, Any]:
        counts: Counter[int] = Counter()
        trees: Iterator[Tree] = map(parse_tree, read_lines(files["trees"]))
        if "arcs" in files:
            trees = read_arcs(files["arcs"], trees)

        def numbered() -> Iterator[tuple[str, Tree]]:
            for tree in trees:
                if not tree.is_flat:
                    length = len(tree.words)
                    yield f"{length} {counts[length]}", tree
                    counts[length] += 1

        write_index(model / "trees.sqlite", numbered())
        write_json(model / "counts.json", counts)
        return {"trees": counts.total()}

    def load(self, files: Mapping[str, Path], device: str) -> Parse:
        index, counts = TreeIndex(files["model"] / "trees.sqlite"), read_json(files["model"] / "counts.json")
        lengths = sorted(map(int, counts))

        def donors(words: Words) -> Iterator[Tree]:
            rng = random.Random(" ".join(words))
            for length in sorted(lengths, key=lambda length: abs(length - len(words))):
                for _ in range(_DRAWS):
                    donor = index.get(f"{length} {rng.randrange(counts[str(length)])}")
                    if donor and donor.words != tuple(words):
                        yield donor

        return lambda sentences: [_cover(words, donors(words)) for words in sentences]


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
