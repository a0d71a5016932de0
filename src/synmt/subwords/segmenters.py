"""Splitting words into subwords, with subword-nmt or SentencePiece. Neither sees more than one word at a time.

Both give pieces in one form: all but a word's last end in `@@`. They are escaped after the split, so no escape is cut.
"""

import io
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterable, Mapping, Set
from contextlib import redirect_stderr
from functools import lru_cache
from pathlib import Path
from typing import ClassVar, Literal

from subword_nmt import apply_bpe, learn_bpe

from synmt.base.errors import SynmtError
from synmt.base.files import CODES, SENTENCEPIECE, count_lines, create
from synmt.subwords.vocabulary import SPECIALS
from synmt.trees.escaping import escape, unescape

JOINER = "@@"

SubwordType = Literal["bpe", "sentencepiece-unigram", "sentencepiece-bpe"]


class Segmenter(ABC):
    """Splits a word with a learned model. Given the `known` pieces, it splits any other further."""

    file: ClassVar[str]  # the name of its model's file
    library: ClassVar[str]

    def __init__(self, model: Path, known: Set[str] | None = None) -> None:
        self._known = None if known is None else {unescape(piece) for piece in known}
        self.segment = lru_cache(maxsize=200_000)(self._segment)

    @classmethod
    @abstractmethod
    def learn(cls, kind: SubwordType, word_counts: Mapping[str, int], merges: int, model: Path) -> int:
        """Writes a model, and returns how many pieces beyond single characters the words allowed."""

    @abstractmethod
    def split(self, word: str) -> list[str]:
        """The word's pieces, with no joiner and no escape."""

    def _segment(self, word: str) -> tuple[str, ...]:
        *inner, last = self.split(word)
        return (*(escape(piece) + JOINER for piece in inner), escape(last))


class BytePairSegmenter(Segmenter):
    """subword-nmt (Sennrich et al. 2016)."""

    file, library = CODES, "subword-nmt"

    def __init__(self, model: Path, known: Set[str] | None = None) -> None:
        super().__init__(model, known)
        with model.open(encoding="utf-8", newline="\n") as file:
            self._bpe = apply_bpe.BPE(file, separator=JOINER, vocab=self._known)

    @classmethod
    def learn(cls, kind: SubwordType, word_counts: Mapping[str, int], merges: int, model: Path) -> int:
        entries = (f"{word} {count}" for word, count in sorted(word_counts.items()))
        with create(model) as file, redirect_stderr(io.StringIO()):  # its progress bar floods a log
            learn_bpe.learn_bpe(entries, file, merges, is_dict=True)
        return count_lines(model) - 1

    def split(self, word: str) -> list[str]:
        *inner, last = self._bpe.segment_tokens([word])
        self._bpe.cache.clear()  # subword-nmt's own cache has no bound
        return [*(piece.removesuffix(JOINER) for piece in inner), last]


class SentencePieceSegmenter(Segmenter):
    """SentencePiece (Kudo and Richardson 2018), without its normalisation. Its `▁` ends each word."""

    file, library = SENTENCEPIECE, "sentencepiece"

    def __init__(self, model: Path, known: Set[str] | None = None) -> None:
        from sentencepiece import SentencePieceProcessor

        super().__init__(model, known)
        self._model = SentencePieceProcessor(model_proto=model.read_bytes())

    @classmethod
    def learn(cls, kind: SubwordType, word_counts: Mapping[str, int], merges: int, model: Path) -> int:
        from sentencepiece import SentencePieceProcessor, SentencePieceTrainer

        characters = len({character for word in word_counts for character in word})
        with model.open("wb") as file:
            SentencePieceTrainer.train(
                sentence_iterator=(f"{cls._shown(word)}\t{count}" for word, count in sorted(word_counts.items())),
                input_format="tsv",
                model_writer=file,
                model_type=kind.removeprefix("sentencepiece-"),
                vocab_size=merges + characters + len(SPECIALS),
                hard_vocab_limit=False,
                character_coverage=1.0,
                normalization_rule_name="identity",
                treat_whitespace_as_suffix=True,
                split_by_unicode_script=False,  # so that a mark of spacing can join its word
                num_threads=1,  # more give other sums
                minloglevel=2,
            )
        return len(SentencePieceProcessor(model_proto=model.read_bytes())) - characters - len(SPECIALS)

    @staticmethod
    def _shown(word: str) -> str:
        return word.replace("▁", "_")  # which it would take for a space

    def split(self, word: str) -> list[str]:
        pieces, start = [], 0
        for found in self._model.encode(self._shown(word), out_type=str):
            end = start + len(found.removesuffix("▁"))
            piece = word[start:end]
            is_known = self._known is None or (piece if end == len(word) else piece + JOINER) in self._known
            pieces += [piece] if piece and is_known else list(piece)
            start = end
        return pieces


def segmenter_class(kind: SubwordType) -> type[Segmenter]:
    """The segmenter of a `subwords.type`."""
    return BytePairSegmenter if kind == "bpe" else SentencePieceSegmenter


def learn_segmenter(kind: SubwordType, word_counts: Mapping[str, int], merges: int, folder: Path) -> int:
    """Writes the model into the folder, and returns how many merges the words allowed."""
    segmenter = segmenter_class(kind)
    if any(len(word) > 1 for word in word_counts):
        learned = segmenter.learn(kind, word_counts, merges, folder / segmenter.file)
        if learned > 0:
            return learned
    raise SynmtError("The training data is too small to learn subwords: no pair of adjacent letters occurs twice.")


def open_segmenter(folder: Path, known: Set[str] | None = None) -> Segmenter:
    """The segmenter whose model the folder holds."""
    segmenter = SentencePieceSegmenter if (folder / SENTENCEPIECE).exists() else BytePairSegmenter
    return segmenter(folder / segmenter.file, known)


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
