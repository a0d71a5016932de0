"""Span alignment: the pairs that agree with word links, and how well a model's choices agree with such pairs."""

from collections.abc import Iterable, Mapping, Sequence, Set
from fractions import Fraction
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from synmt.trees.tree import Range

Link = tuple[int, int]  # a source word and a target word
# For one sentence: `best`, each source span's top target spans, and `confident`, the pairs that pass the gate.
Choices = Mapping[str, Sequence[Sequence[int]]]

_NEIGHBOURS = ((-1, 0), (0, -1), (1, 0), (0, 1), (-1, -1), (-1, 1), (1, -1), (1, 1))


class Sentence(NamedTuple):
    """A sentence pair's spans and lengths in words. `pairs` are the right answers, as indices of spans."""

    source: Sequence[Range]
    target: Sequence[Range]
    source_length: int
    target_length: int
    pairs: Set[tuple[int, int]]


def agreement(sentences: Sequence[Sentence], choices: Sequence[Choices]) -> dict[str, float | None]:
    """Top-1 agreement over the source spans that have a partner; ties share the credit. `inner` leaves out the
    span of the whole sentence, which a model can get right by pairing everything with the whole translation."""
    credits, inner = [], []
    confident = correct = 0
    for sentence, chosen in zip(sentences, choices, strict=True):
        for i in sorted({i for i, _ in sentence.pairs}):
            best = chosen["best"][i]
            credits.append(sum((i, j) in sentence.pairs for j in best) / len(best))
            if sentence.source[i] != (0, sentence.source_length - 1):
                inner.append(credits[-1])
        confident += len(chosen["confident"])
        correct += sum((i, j) in sentence.pairs for i, j in chosen["confident"])
    return {
        "spans": len(credits),
        "top1": _share(sum(credits), len(credits)),
        "inner_top1": _share(sum(inner), len(inner)),
        "confident_pairs": confident,
        "precision": _share(correct, confident),
    }


def by_chance(sentence: Sentence) -> Choices:
    """The baseline of guessing: all target spans tie for every source span."""
    return {"best": [range(len(sentence.target))] * len(sentence.source), "confident": []}


def by_position(sentence: Sentence) -> Choices:
    """The target spans whose two ends are nearest, as shares of their sentence's length."""

    def ends(span: Range, length: int) -> tuple[Fraction, Fraction]:
        return Fraction(span[0], length), Fraction(span[1] + 1, length)

    targets = [ends(span, sentence.target_length) for span in sentence.target]
    best = []
    for span in sentence.source:
        start, end = ends(span, sentence.source_length)
        distances = [abs(start - other_start) + abs(end - other_end) for other_start, other_end in targets]
        best.append([j for j, distance in enumerate(distances) if distance == min(distances)])
    return {"best": best, "confident": []}


def parse_links(tokens: Iterable[str]) -> set[Link]:
    """Word links from the Pharaoh format: `0-0 1-2`."""
    parts = (token.partition("-") for token in tokens)
    return {(int(source), int(target)) for source, _, target in parts}


def symmetrize(forward: Set[Link], reverse: Set[Link]) -> set[Link]:
    """Moses' grow-diag-final-and."""
    links, offered = set(forward & reverse), sorted(forward ^ reverse)
    sources, targets = {i for i, _ in links}, {j for _, j in links}

    def add(i: int, j: int) -> None:
        links.add((i, j))
        sources.add(i)
        targets.add(j)

    size = None
    while size != len(links):
        size = len(links)
        for i, j in offered:
            if (i not in sources or j not in targets) and any((i + di, j + dj) in links for di, dj in _NEIGHBOURS):
                add(i, j)
    for i, j in offered:
        if i not in sources and j not in targets:
            add(i, j)
    return links


def consistent_pairs(links: Set[Link], source: Sequence[Range], target: Sequence[Range]) -> list[tuple[int, int]]:
    """Two spans are a pair when the links that touch one are those that touch the other, and there is one."""
    touching: dict[frozenset[Link], list[int]] = {}
    for j, (first, last) in enumerate(target):
        inside = frozenset(link for link in links if first <= link[1] <= last)
        if inside:
            touching.setdefault(inside, []).append(j)
    pairs = []
    for i, (first, last) in enumerate(source):
        inside = frozenset(link for link in links if first <= link[0] <= last)
        pairs += [(i, j) for j in touching.get(inside, [])]
    return pairs


def _share(part: float, whole: int) -> float | None:
    return round(part / whole, 4) if whole else None


def shared_mass(weights: NDArray[Any], source: Sequence[Range], target: Sequence[Range]) -> NDArray[np.float64]:
    """(source spans, target spans): from 0 to 1, how much of two spans' soft word links they share."""
    scores = np.zeros((len(source), len(target)))
    for i, (first, last) in enumerate(source):
        for j, (start, end) in enumerate(target):
            both = weights[first : last + 1].sum() + weights[:, start : end + 1].sum()
            scores[i, j] = 2 * weights[first : last + 1, start : end + 1].sum() / both if both else 0
    return scores


def reordering(links: Iterable[Link]) -> float:
    """The share of pairs of linked source words whose first translations stand in the opposite order."""
    first_target: dict[int, int] = {}
    for source, target in sorted(links):
        first_target.setdefault(source, target)
    pairs = list(combinations(first_target.values(), 2))
    return sum(earlier > later for earlier, later in pairs) / max(len(pairs), 1)
