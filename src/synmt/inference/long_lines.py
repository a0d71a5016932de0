"""Lines that are longer than any that a model was trained on. It would translate only a part of such a line."""

import logging
from collections.abc import Sequence

import sentencex

from synmt.base.errors import SynmtError
from synmt.corpus.languages import language_of
from synmt.corpus.words import MAX_WORDS, estimated_length

log = logging.getLogger(__name__)

_USUAL_WORDS = 100  # few real sentences have more


class LongLineError(SynmtError):
    """A line with a sentence that the model cannot take."""

    def __init__(self, line: int, length: int, limit: int, unit: str) -> None:
        super().__init__(
            f"Line {line} has a sentence of {length:,} {unit}, and the limit is {limit:,}. Split or remove "
            "that line. The lines before it have been translated."
        )
        self.line = line


class LineSplitter:
    """`longest_source` is the most words that a source had in training."""

    def __init__(self, langs: Sequence[str], longest_source: int) -> None:
        self._source_lang = language_of(langs[0])
        self._between_sentences = "" if language_of(langs[1]) in ("ja", "zh") else " "
        self._longest_source = longest_source

    def split(self, number: int, line: str) -> list[str]:
        """The line itself if the model has seen such a length, and otherwise its sentences."""
        if estimated_length(line.split()) <= self._longest_source:
            return [line]
        sentences = [sentence.strip() for sentence in sentencex.segment(self._source_lang, line) if sentence.strip()]
        for sentence in sentences:
            words = estimated_length(sentence.split())
            if words > MAX_WORDS:
                raise LongLineError(number, words, MAX_WORDS, "words")
            if words > max(self._longest_source, _USUAL_WORDS):
                log.warning("Line %d has %d words and no sentence ends. Its translation may lack parts.", number, words)
        return sentences

    def join(self, translations: Sequence[str]) -> str:
        """One line again."""
        return self._between_sentences.join(filter(None, translations))
