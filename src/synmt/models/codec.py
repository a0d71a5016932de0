"""The interface of a model's text: from words to ids, with the subwords that cover each word, and back."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path

from synmt.corpus.sets import Written
from synmt.subwords.streams import Encoded
from synmt.subwords.vocabulary import MAX_SUBWORDS, UNKNOWN


class Codec(ABC):
    """A `side` is `source` or `target`. Every kind's ids start with the special symbols of `subwords.vocabulary`."""

    most_subwords = MAX_SUBWORDS  # in one sentence
    unknown = UNKNOWN  # the id of what the vocabulary lacks

    @abstractmethod
    def encode(self, side: str, text: str, words: Sequence[str]) -> Encoded:
        """A normalised sentence and its words. A blank sentence has no ids."""

    @abstractmethod
    def pieces(self, ids: Sequence[int]) -> list[str]:
        """The subwords of a target's ids."""

    @abstractmethod
    def decode(self, pieces: Sequence[str]) -> Written:
        """The translation that these subwords spell."""

    def lacks(self, side: str, character: str) -> bool:
        """Whether the vocabulary has no way to write this character."""
        return self.unknown in self.encode(side, character, [character]).ids

    def files(self) -> list[Path]:
        """Those that an export needs beside the model's own."""
        return []
