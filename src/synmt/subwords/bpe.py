"""Byte-pair encoding with subword-nmt. Pieces are escaped after the split, so no escape is ever cut."""

import io
from collections import Counter
from collections.abc import Iterable, Mapping, Set
from contextlib import redirect_stderr
from functools import lru_cache
from pathlib import Path

from subword_nmt import apply_bpe, learn_bpe

from synmt.base.errors import SynmtError
from synmt.base.files import count_lines, create
from synmt.trees.escaping import escape, unescape

JOINER = "@@"


def learn_merges(word_counts: Mapping[str, int], merges: int, codes: Path) -> int:
    """Returns how many merges the words allowed."""
    if any(len(word) > 1 for word in word_counts):
        entries = (f"{word} {count}" for word, count in sorted(word_counts.items()))
        with create(codes) as file, redirect_stderr(io.StringIO()):  # its progress bar floods a log
            learn_bpe.learn_bpe(entries, file, merges, is_dict=True)
        if learned := count_lines(codes) - 1:
            return learned
    raise SynmtError("The training data is too small to learn subwords: no two letters come together twice.")


class Segmenter:
    """Splits words into pieces. Given the known pieces, it undoes the merges that lead to unknown ones."""

    def __init__(self, codes: Path, known: Set[str] | None = None) -> None:
        plain = None if known is None else {unescape(piece) for piece in known}
        with codes.open(encoding="utf-8", newline="\n") as file:
            self._bpe = apply_bpe.BPE(file, separator=JOINER, vocab=plain)
        self.segment = lru_cache(maxsize=200_000)(self._segment)

    def _segment(self, word: str) -> tuple[str, ...]:
        *inner, last = self._bpe.segment_tokens([word])
        self._bpe.cache.clear()  # subword-nmt's own cache has no bound
        return (*(escape(piece.removesuffix(JOINER)) + JOINER for piece in inner), escape(last))


def count_pieces(word_counts: Mapping[str, int], segmenter: Segmenter) -> Counter[str]:
    """The pieces of these words, and every character of theirs, so that new words can be spelled."""
    pieces: Counter[str] = Counter()
    for word, count in word_counts.items():
        for piece in segmenter.segment(word):
            pieces[piece] += count
    for character in {character for word in word_counts for character in word}:
        pieces.update({escape(character): 0, escape(character) + JOINER: 0})
    return pieces


def group_pieces(pieces: Iterable[str]) -> list[list[str]]:
    """The pieces of each word. A joiner on the last piece still ends its word."""
    words: list[list[str]] = []
    for piece in pieces:
        if words and words[-1][-1].endswith(JOINER):
            words[-1].append(piece)
        else:
            words.append([piece])
    return words


def join_pieces(pieces: Iterable[str]) -> list[str]:
    """Undoes BPE and escaping: `un@@ do` becomes `undo`."""
    return ["".join(unescape(piece.removesuffix(JOINER)) for piece in word) for word in group_pieces(pieces)]
