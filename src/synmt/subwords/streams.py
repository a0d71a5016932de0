"""What a network can read of a sentence and its tree, as rows of integers. Training and translation get them here."""

from collections.abc import Sequence
from itertools import accumulate, pairwise
from pathlib import Path
from typing import NamedTuple

from synmt.base.files import LABELS
from synmt.subwords.vocabulary import PADDING, Vocabulary
from synmt.trees.escaping import escape_label
from synmt.trees.linearize import NULL_PARSE, linearize, unlexicalized
from synmt.trees.tree import Range, Span, Tree

PARSES = ("lex", "unlex")
ANNOTATIONS = ("word_numbers", "tags", "roles", "heads", "spans")


class Encoded(NamedTuple):
    """A sentence as a model reads it. Two words may share a subword, and a prefix or a tag belongs to no word."""

    ids: list[int]
    pieces: list[str]
    words: Sequence[Range]  # the first and the last piece of each word


def piece_ranges(pieces: Sequence[Sequence[str]]) -> list[Range]:
    """The first and the last piece of each word, from the pieces of each."""
    starts = [0, *accumulate(map(len, pieces))]
    return [(start, following - 1) for start, following in pairwise(starts)]


def vocabulary_file(stream: str) -> str | None:
    """The name of the file with a stream's tokens, or None for a stream of positions."""
    if stream in ("word_numbers", "heads"):
        return None
    return LABELS if stream == "spans" else f"{stream}.vocab"


def usable_spans(tree: Tree | None) -> list[Span]:
    """A flat tree says nothing about its sentence, so it has none."""
    return [] if tree is None or tree.is_flat else tree.spans()


def word_labels(stream: str, tree: Tree) -> list[str]:
    """Each word's token in the stream `tags` or `roles`."""
    return [escape_label(label) for label in (tree.tags if stream == "tags" else tree.roles())]


def parse_tokens(stream: str, tree: Tree | None, sentence: Encoded) -> list[str]:
    """The `lex` or `unlex` parse. A sentence without a tree has the null parse."""
    if tree is None:
        return list(NULL_PARSE) if sentence.pieces else []
    if stream == "unlex":
        return unlexicalized(tree)
    return linearize(tree, [sentence.pieces[first : last + 1] for first, last in sentence.words])


def stream_row(stream: str, tree: Tree | None, sentence: Encoded, vocabulary: Vocabulary) -> list[int]:
    """One sentence's row. Without a tree, an annotation is that of a flat tree."""
    if stream == "words":
        return sentence.ids
    if stream in PARSES:
        return vocabulary.encode(parse_tokens(stream, tree, sentence))
    if stream == "spans":
        return _span_row(usable_spans(tree), sentence.words, vocabulary)
    tree = tree or Tree.flat([""] * len(sentence.words))
    by_word: Sequence[int] = range(len(sentence.words))
    if stream == "heads" and tree.heads:  # otherwise each word is a root
        by_word = tree.heads
    elif stream in ("tags", "roles"):
        by_word = vocabulary.encode(word_labels(stream, tree))
    row = [PADDING if stream in ("tags", "roles") else -1] * len(sentence.pieces)  # for a piece outside all words
    for value, (first, last) in zip(reversed(by_word), reversed(sentence.words), strict=True):
        row[first : last + 1] = [value] * (last - first + 1)  # backwards, so that a shared piece has its first word's
    return row


def _span_row(spans: Sequence[Span], words: Sequence[Range], labels: Vocabulary) -> list[int]:
    """Each span's first piece, last piece and label."""
    row = []
    for span, label in zip(spans, labels.encode(escape_label(span.label) for span in spans), strict=True):
        row += [words[span.first][0], words[span.last][1], label]
    return row


def load_vocabulary(folder: Path, stream: str) -> Vocabulary:
    """A stream's, from the folder of a projected set or of an export. A stream of positions has an empty one."""
    name = vocabulary_file(stream)
    return Vocabulary.load(folder / name) if name else Vocabulary([])
