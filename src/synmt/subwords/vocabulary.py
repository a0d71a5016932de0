"""Tokens and their ids, in OpenNMT-py's order."""

from collections.abc import Iterable, Mapping
from pathlib import Path

from synmt.base.files import read_lines, write_lines

SPECIALS = ("<unk>", "<blank>", "<s>", "</s>")
UNKNOWN, PADDING, START, END = range(len(SPECIALS))
POSITIONS = 5000  # in OpenNMT-py's table of position encodings
MAX_SUBWORDS = 4000  # in one sentence


class Vocabulary:
    """A token's id is its place in `tokens`. On disk, there is one token a line."""

    def __init__(self, tokens: Iterable[str]) -> None:
        self.tokens = list(tokens)
        self._ids = {token: number for number, token in enumerate(self.tokens)}

    @classmethod
    def from_counts(cls, counts: Mapping[str, int]) -> "Vocabulary":
        """The special symbols, then the tokens from the most frequent down."""
        return cls([*SPECIALS, *sorted(counts, key=lambda token: (-counts[token], token))])

    @classmethod
    def load(cls, path: Path) -> "Vocabulary":
        return cls(read_lines(path))

    def save(self, path: Path) -> None:
        write_lines(path, self.tokens)

    def __len__(self) -> int:
        return len(self.tokens)

    def encode(self, tokens: Iterable[str]) -> list[int]:
        """The ids, with `UNKNOWN` for a token that is not listed."""
        return [self._ids.get(token, UNKNOWN) for token in tokens]

    def decode(self, ids: Iterable[int]) -> list[str]:
        """The tokens, less the special symbols."""
        return [self.tokens[number] for number in ids if number >= len(SPECIALS)]


class GrowingVocabulary(Vocabulary):
    """Gives the next id to each token that it has not met."""

    def encode(self, tokens: Iterable[str]) -> list[int]:
        """The ids, none of which is `UNKNOWN`."""
        tokens = list(tokens)
        try:
            return list(map(self._ids.__getitem__, tokens))
        except KeyError:
            for token in tokens:
                if token not in self._ids:
                    self._ids[token] = len(self.tokens)
                    self.tokens.append(token)
            return super().encode(tokens)
