"""`tree_noise`: a worse parser, simulated by damaging a share of each tree."""

import random
from collections.abc import Sequence
from dataclasses import replace

from synmt.trees.tree import Span, Tree, binarize

_TRIES = 20  # to find a new place for a phrase


def altered(tree: Tree, noise: float, is_binary: bool) -> Tree:
    """The tree as a system with these values of `tree_noise` and `binarize` reads it."""
    damaged = damage(tree, noise)
    return binarize(damaged) if is_binary else damaged


def damage(tree: Tree, share: float) -> Tree:
    """Each tag, arc and phrase is made wrong with this probability. The tree keeps its words and its size.

    The words seed the choice, and what a smaller share damages is among what a larger one does.
    """
    if not share or tree.is_flat or len(tree.words) < 2:
        return tree
    choosing = random.Random(" ".join(tree.words))
    rng = random.Random(choosing.random())

    def chosen(count: int) -> list[int]:
        return [number for number in range(count) if choosing.random() < share]

    tags = _other_labels(tree.tags, chosen(len(tree.tags)), rng)
    phrases = _moved_phrases(tree, chosen(len(tree.phrases)), rng)
    arcs = [word for word in chosen(len(tree.heads)) if tree.heads[word] != word]  # a root stays one
    heads = _other_heads(tree.heads, arcs, rng)
    return replace(tree, tags=tags, phrases=phrases, heads=heads, relations=_other_labels(tree.relations, arcs, rng))


def _other_labels(labels: Sequence[str], words: Sequence[int], rng: random.Random) -> tuple[str, ...]:
    """Each of these words takes the label of another word of the sentence, if any has a different one."""
    changed = list(labels)
    for word in words:
        if others := [label for label in labels if label != labels[word]]:
            changed[word] = rng.choice(others)
    return tuple(changed)


def _other_heads(heads: Sequence[int], words: Sequence[int], rng: random.Random) -> tuple[int, ...]:
    """Each of these words is attached to another word that does not hang from it, if there is one."""
    changed = list(heads)

    def hangs_from(word: int, ancestor: int) -> bool:
        for _ in changed:  # no path to a root is longer
            if word in (ancestor, changed[word]):
                break
            word = changed[word]
        return word == ancestor

    for word in words:
        if others := [other for other in range(len(heads)) if other != heads[word] and not hangs_from(other, word)]:
            changed[word] = rng.choice(others)
    return tuple(changed)


def _moved_phrases(tree: Tree, numbers: Sequence[int], rng: random.Random) -> tuple[Span, ...]:
    """Each of these phrases moves to other words, where it crosses no phrase. One over the whole sentence stays."""
    whole = (0, len(tree.words) - 1)
    moving = [number for number in numbers if tree.phrases[number][1:] != whole]
    phrases = [phrase for number, phrase in enumerate(tree.phrases) if number not in moving]
    for number in moving:
        label, *old_place = tree.phrases[number]
        for _ in range(_TRIES):
            first, last = sorted(rng.choices(range(len(tree.words)), k=2))
            if [first, last] != old_place and not any(_cross(first, last, other) for other in phrases):
                break
        else:
            last = first  # one word crosses nothing
        phrases.append(Span(label, first, last))
    return tuple(sorted(phrases, key=lambda phrase: (phrase.first, -phrase.last)))


def _cross(first: int, last: int, other: Span) -> bool:
    return first < other.first <= last < other.last or other.first < first <= other.last < last
