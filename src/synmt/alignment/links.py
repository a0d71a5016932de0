"""Links between words, and the pairs of spans that agree with them."""

from collections.abc import Iterable, Sequence, Set
from itertools import combinations
from typing import Any

import numpy as np
from numpy.typing import NDArray

from synmt.trees.tree import Range

Link = tuple[int, int]  # a source word and a target word
_NEIGHBOURS = ((-1, 0), (0, -1), (1, 0), (0, 1), (-1, -1), (-1, 1), (1, -1), (1, 1))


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
