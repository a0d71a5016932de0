"""Two translation tasks in an invented language, for which the right answer to "what helped?" is known."""

import random
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from synmt.base.files import write_lines

_SOURCE_WORDS = [consonant + vowel for consonant in "bdgklm" for vowel in "aeio"]
_LENGTHS = (4, 7)
_INVERTED_SHARE = 0.4
_ENDINGS = {"NOUN": "n", "VERB": "v"}

# Gives a sentence's words a random tree, and the translation that follows from it.
Grammar = Callable[[random.Random, Sequence[str]], tuple[str, list[str]]]


def write_reorder(folder: Path) -> None:
    """Only the source's tree decides the word order."""
    sizes = {"train": 6000, "valid": 300, "test": 1000}
    _write_task(folder, random.Random(1997), sizes, _inverting_tree, with_noise=False)


def write_tags(folder: Path) -> None:
    """Only each word's tag in its sentence decides its translation."""
    sizes = {"train": 3000, "valid": 200, "test": 500}
    _write_task(folder, random.Random(2016), sizes, _tagged_tree, with_noise=True)


def _write_task(folder: Path, rng: random.Random, sizes: Mapping[str, int], grammar: Grammar, with_noise: bool) -> None:
    """Writes `SET.src`, `SET.tgt` and `SET.src.trees` for each set. No source sentence is in them twice.

    `noise.trees` has another tree for every sentence, which has nothing to do with its translation.
    """
    files: dict[str, list[str]] = defaultdict(list)
    seen: set[str] = set()
    for set_name, size in sizes.items():
        while len(files[f"{set_name}.src"]) < size:
            words = rng.sample(_SOURCE_WORDS, rng.randint(*_LENGTHS))
            source = " ".join(words)
            if source in seen:
                continue
            seen.add(source)
            tree, translation = grammar(rng, words)
            files[f"{set_name}.src"].append(source)
            files[f"{set_name}.tgt"].append(" ".join(translation))
            files[f"{set_name}.src.trees"].append(f"(ROOT {tree})")
            if with_noise:
                other_tree, _ = grammar(rng, words)
                files["noise.trees"].append(f"(ROOT {other_tree})")
    for name, lines in files.items():
        write_lines(folder / name, lines)


def _inverting_tree(rng: random.Random, words: Sequence[str]) -> tuple[str, list[str]]:
    """A random binary tree. An inverted node swaps its children in the translation."""
    if len(words) == 1:
        return f"(W {words[0]})", [words[0][::-1] + "x"]
    middle = rng.randrange(1, len(words))
    left_tree, left = _inverting_tree(rng, words[:middle])
    right_tree, right = _inverting_tree(rng, words[middle:])
    if rng.random() < _INVERTED_SHARE:
        return f"(INVERTED {left_tree} {right_tree})", right + left
    return f"(STRAIGHT {left_tree} {right_tree})", left + right


def _tagged_tree(rng: random.Random, words: Sequence[str]) -> tuple[str, list[str]]:
    """A random tag for each word, which decides the ending of its translation."""
    tags = rng.choices(list(_ENDINGS), k=len(words))
    leaves = [f"({tag} {word})" for tag, word in zip(tags, words, strict=True)]
    translation = [word[::-1] + _ENDINGS[tag] for tag, word in zip(tags, words, strict=True)]
    return _brackets(rng, leaves), translation


def _brackets(rng: random.Random, leaves: Sequence[str]) -> str:
    """A random binary tree, which says nothing about the translation."""
    if len(leaves) == 1:
        return leaves[0]
    middle = rng.randrange(1, len(leaves))
    return f"({rng.choice('AB')} {_brackets(rng, leaves[:middle])} {_brackets(rng, leaves[middle:])})"
