"""Moving a tree from words onto subwords."""

from collections.abc import Sequence
from itertools import accumulate, pairwise

from synmt.subwords.vocabulary import Vocabulary
from synmt.trees.escaping import escape_label
from synmt.trees.linearize import NULL_PARSE, linearize, unlexicalized
from synmt.trees.tree import Range, Span, Tree


def usable_spans(tree: Tree | None) -> list[Span]:
    """A flat tree says nothing about its sentence, so it has none."""
    return [] if tree is None or tree.is_flat else tree.spans()


def piece_ranges(pieces: Sequence[Sequence[str]]) -> list[Range]:
    """The first and last piece of each word."""
    starts = [0, *accumulate(map(len, pieces))]
    return [(start, following - 1) for start, following in pairwise(starts)]


def spans_over(tree: Tree | None, words: Sequence[Sequence[int]], labels: Vocabulary) -> list[int]:
    """Each span's first piece, last piece and label. `words` has the first and last piece of each word."""
    spans = usable_spans(tree)
    ids = labels.encode(escape_label(span.label) for span in spans)
    row = []
    for span, label in zip(spans, ids, strict=True):
        row += [words[span.first][0], words[span.last][1], label]
    return row


def span_row(tree: Tree | None, pieces: Sequence[Sequence[str]], labels: Vocabulary) -> list[int]:
    """The same from each word's pieces."""
    return spans_over(tree, piece_ranges(pieces), labels)


def word_numbers(words: Sequence[Sequence[int]], length: int) -> list[int]:
    """For each of so many pieces, the first word that it is part of, or -1 for a prefix, a tag or an end token."""
    numbers = [-1] * length
    for number, (first, last) in reversed(list(enumerate(words))):
        numbers[first : last + 1] = [number] * (last - first + 1)
    return numbers


def parse_tokens(tree: Tree | None, pieces: Sequence[Sequence[str]], form: str) -> list[str]:
    """The `lex` or `unlex` parse; the null parse for a sentence with no tree."""
    if tree is None:
        return list(NULL_PARSE) if pieces else []
    return linearize(tree, pieces) if form == "lex" else unlexicalized(tree)
