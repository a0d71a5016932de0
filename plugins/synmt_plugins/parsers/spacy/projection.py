"""From a dependency tree to nested phrases. Each language's rules say which phrases a word heads."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from synmt.trees.tree import Span


@dataclass(eq=False)
class Word:
    """A node of a dependency tree."""

    index: int
    head: int  # its own index at a root
    relation: str
    pos: str  # the universal part of speech
    tag: str
    finite: bool = False
    # Filled in by `project`: its dependents in order, and the extent of all that hangs from it.
    parent: "Word | None" = field(default=None, repr=False)
    dependents: list["Word"] = field(default_factory=list, repr=False)
    first: int = 0
    last: int = 0

    def phrase(self, label: str, dependents: Sequence["Word"]) -> Span:
        """The phrase of this word and these of its dependents."""
        first = min([self.index, *(word.first for word in dependents)])
        return Span(label, first, max([self.index, *(word.last for word in dependents)]))


# The phrases that a word heads, innermost first. Each must hold the one before it.
Rules = Callable[[Word], list[Span]]


def project(words: Sequence[Word], rules: Rules) -> tuple[Span, ...]:
    """The sentence's phrases in preorder, under FRAG if no phrase covers all of it."""
    heads = projective([word.head for word in words])
    for word, head in zip(words, heads, strict=True):
        word.first = word.last = word.index
        if head != word.index:
            word.parent = words[head]
            words[head].dependents.append(word)
    for word in words:
        above = word.parent
        while above:
            above.first, above.last = min(above.first, word.index), max(above.last, word.index)
            above = above.parent
    phrases: list[Span] = []
    for word in words:
        phrases += reversed(rules(word))
    phrases.sort(key=lambda phrase: (phrase.first, -phrase.last))
    if not phrases or phrases[0][1:] != (0, len(words) - 1):
        phrases.insert(0, Span("FRAG", 0, len(words) - 1))
    return tuple(phrases)


def projective(heads: Sequence[int]) -> list[int]:
    """One root, and every crossing arc lifted to a higher head, the shortest first (Nivre and Nilsson 2005)."""
    root = next(word for word, head in enumerate(heads) if head == word)
    lifted = [root if head == word else head for word, head in enumerate(heads)]

    def dominates(head: int, word: int) -> bool:
        while word not in (head, root):
            word = lifted[word]
        return word == head

    def crosses(word: int) -> bool:
        left, right = sorted((word, lifted[word]))
        return not all(dominates(lifted[word], between) for between in range(left + 1, right))

    while crossing := [word for word in range(len(lifted)) if crosses(word)]:
        word = min(crossing, key=lambda word: abs(word - lifted[word]))
        lifted[word] = lifted[lifted[word]]
    return lifted
