"""The positive control: a translation task whose word order only the source's tree decides."""

import random
from collections.abc import Sequence
from pathlib import Path

from synmt.base.files import write_lines

SIZES = {"train": 6000, "valid": 300, "test": 1000}

_SOURCE_WORDS = [consonant + vowel for consonant in "bdgklm" for vowel in "aeio"]
_TRANSLATIONS = {word: word[::-1] + "x" for word in _SOURCE_WORDS}
_LENGTHS = (4, 7)
_INVERTED_SHARE = 0.4


def _phrase(rng: random.Random, words: Sequence[str]) -> tuple[str, list[str]]:
    """A random binary tree over the words, and their translation. An inverted node swaps its children there."""
    if len(words) == 1:
        return f"(W {words[0]})", [_TRANSLATIONS[words[0]]]
    middle = rng.randrange(1, len(words))
    left_tree, left = _phrase(rng, words[:middle])
    right_tree, right = _phrase(rng, words[middle:])
    if rng.random() < _INVERTED_SHARE:
        return f"(INVERTED {left_tree} {right_tree})", right + left
    return f"(STRAIGHT {left_tree} {right_tree})", left + right


def write_corpus(folder: Path, seed: int = 1997) -> None:
    """Writes `SET.src`, `SET.tgt` and `SET.src.trees` for each set. No source sentence is in it twice."""
    rng = random.Random(seed)
    seen: set[str] = set()
    for name, size in SIZES.items():
        sources: list[str] = []
        targets, trees = [], []
        while len(sources) < size:
            words = rng.sample(_SOURCE_WORDS, rng.randint(*_LENGTHS))
            if (source := " ".join(words)) not in seen:
                seen.add(source)
                tree, translation = _phrase(rng, words)
                sources.append(source)
                targets.append(" ".join(translation))
                trees.append(f"(ROOT {tree})")
        for ending, lines in {"src": sources, "tgt": targets, "src.trees": trees}.items():
            write_lines(folder / f"{name}.{ending}", lines)
