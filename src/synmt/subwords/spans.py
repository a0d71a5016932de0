"""Moving a tree from words onto subwords."""

from collections.abc import Sequence
from itertools import accumulate

import numpy as np
from numpy.typing import NDArray

from synmt.subwords.vocabulary import Vocabulary
from synmt.trees.escaping import escape_label
from synmt.trees.linearize import NULL_PARSE, linearize, unlexicalized
from synmt.trees.tree import Span, Tree


def project_spans(spans: Sequence[Span], pieces: Sequence[Sequence[str]]) -> list[Span]:
    """Each span runs from the first piece of its first word to the last piece of its last word."""
    starts = [0, *accumulate(len(word) for word in pieces)]
    return [Span(label, starts[first], starts[last + 1] - 1) for label, first, last in spans]


def span_row(tree: Tree | None, pieces: Sequence[Sequence[str]], labels: Vocabulary) -> list[int]:
    """Each span's first piece, last piece and label. A flat tree says nothing about its sentence, so it has none."""
    spans = [] if tree is None or tree.is_flat else project_spans(tree.spans(), pieces)
    ids = labels.encode(escape_label(span.label) for span in spans)
    row = []
    for span, label in zip(spans, ids, strict=True):
        row += [span.first, span.last, label]
    return row


def word_ranges(row: NDArray[np.int32], pieces: Sequence[Sequence[str]]) -> list[tuple[int, int]]:
    """The first and last word of each span of a `span_row`."""
    word_of = [number for number, word in enumerate(pieces) for _ in word]
    return [(word_of[first], word_of[last]) for first, last, _ in row.reshape(-1, 3).tolist()]


def parse_tokens(tree: Tree | None, pieces: Sequence[Sequence[str]], form: str) -> list[str]:
    """The `lex` or `unlex` parse; the null parse for a sentence with no tree."""
    if tree is None:
        return list(NULL_PARSE) if pieces else []
    return linearize(tree, pieces) if form == "lex" else unlexicalized(tree)
