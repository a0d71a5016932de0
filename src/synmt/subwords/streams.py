"""What a network can read of a source sentence, as rows of integers. Training and translation both get them here."""

from collections.abc import Sequence

from synmt.base.files import LABELS
from synmt.subwords.spans import parse_tokens, span_row
from synmt.subwords.vocabulary import Vocabulary
from synmt.trees.escaping import escape_label
from synmt.trees.tree import Tree

PARSES = ("lex", "unlex")
ANNOTATIONS = ("word_numbers", "tags", "roles", "heads", "spans")

Pieces = Sequence[Sequence[str]]  # the subwords of each word


def vocabulary_file(stream: str) -> str | None:
    """The name of the file with a stream's tokens, or None for a stream of positions."""
    if stream in ("word_numbers", "heads"):
        return None
    return LABELS if stream == "spans" else f"{stream}.vocab"


def word_labels(stream: str, tree: Tree) -> list[str]:
    """Each word's token in the stream `tags` or `roles`."""
    return [escape_label(label) for label in (tree.tags if stream == "tags" else tree.roles())]


def stream_row(stream: str, tree: Tree | None, pieces: Pieces, vocabulary: Vocabulary) -> list[int]:
    """One sentence's row. Without a tree, a parse is the null parse, and an annotation is that of a flat tree."""
    if stream == "words":
        return vocabulary.encode(piece for word in pieces for piece in word)
    if stream in PARSES:
        return vocabulary.encode(parse_tokens(tree, pieces, stream))
    if stream == "spans":
        return span_row(tree, pieces, vocabulary)

    tree = tree or Tree.flat([""] * len(pieces))
    by_word: Sequence[int] = range(len(pieces))
    if stream == "heads" and tree.heads:  # otherwise each word is a root
        by_word = tree.heads
    elif stream in ("tags", "roles"):
        by_word = vocabulary.encode(word_labels(stream, tree))
    return [value for value, word in zip(by_word, pieces, strict=True) for _ in word]
