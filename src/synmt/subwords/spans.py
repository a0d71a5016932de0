"""Moving a tree's spans from words onto subwords."""

from collections.abc import Sequence
from itertools import accumulate

from synmt.trees.tree import Span


def project_spans(spans: Sequence[Span], pieces: Sequence[Sequence[str]]) -> list[Span]:
    """Each span runs from the first piece of its first word to the last piece of its last word."""
    starts = [0, *accumulate(len(word) for word in pieces)]
    return [Span(label, starts[first], starts[last + 1] - 1) for label, first, last in spans]
