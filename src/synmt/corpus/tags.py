"""A generated translation task in which only each word's tag in its sentence decides its translation."""

import random
from collections.abc import Sequence
from pathlib import Path

from synmt.base.files import write_lines

SIZES = {"train": 3000, "valid": 200, "test": 500}

_SOURCE_WORDS = [consonant + vowel for consonant in "bdgklm" for vowel in "aeio"]
_ENDINGS = {"NOUN": "n", "VERB": "v"}
_LENGTHS = (4, 7)


def _brackets(rng: random.Random, leaves: Sequence[str]) -> str:
    """A random binary tree, which says nothing about the translation."""
    if len(leaves) == 1:
        return leaves[0]
    middle = rng.randrange(1, len(leaves))
    return f"({rng.choice('AB')} {_brackets(rng, leaves[:middle])} {_brackets(rng, leaves[middle:])})"


def _tagged_tree(rng: random.Random, words: Sequence[str]) -> tuple[list[str], str]:
    """A random tag for each word, and a tree with those tags."""
    tags = rng.choices(list(_ENDINGS), k=len(words))
    leaves = [f"({tag} {word})" for tag, word in zip(tags, words, strict=True)]
    return tags, f"(ROOT {_brackets(rng, leaves)})"


def write_corpus(folder: Path) -> None:
    """Writes `SET.src`, `SET.tgt` and `SET.src.trees` for each set. No source sentence is in it twice.

    `noise.trees` has another tree for every sentence, whose tags decide nothing.
    """
    rng = random.Random(2016)
    seen: set[str] = set()
    noise = []
    for name, size in SIZES.items():
        lines: dict[str, list[str]] = {"src": [], "tgt": [], "src.trees": []}
        while len(lines["src"]) < size:
            words = rng.sample(_SOURCE_WORDS, rng.randint(*_LENGTHS))
            if (source := " ".join(words)) not in seen:
                seen.add(source)
                tags, tree = _tagged_tree(rng, words)
                lines["src"].append(source)
                lines["tgt"].append(" ".join(word[::-1] + _ENDINGS[tag] for word, tag in zip(words, tags, strict=True)))
                lines["src.trees"].append(tree)
                noise.append(_tagged_tree(rng, words)[1])
        for ending, written in lines.items():
            write_lines(folder / f"{name}.{ending}", written)
    write_lines(folder / "noise.trees", noise)
