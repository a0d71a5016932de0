"""Word links, and the pairs of spans that agree with them."""

from collections.abc import Iterable, Sequence, Set

from synmt.trees.tree import Range

Link = tuple[int, int]  # a source word and a target word

_NEIGHBOURS = ((-1, 0), (0, -1), (1, 0), (0, 1), (-1, -1), (-1, 1), (1, -1), (1, 1))


def parse_links(tokens: Iterable[str]) -> set[Link]:
    """From `0-0 1-2`."""
    return {(int(source), int(target)) for source, _, target in (token.partition("-") for token in tokens)}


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
        if own := frozenset(link for link in links if first <= link[1] <= last):
            touching.setdefault(own, []).append(j)
    return [
        (i, j)
        for i, (first, last) in enumerate(source)
        for j in touching.get(frozenset(link for link in links if first <= link[0] <= last), [])
    ]
