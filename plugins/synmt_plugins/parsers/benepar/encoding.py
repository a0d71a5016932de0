"""Words as a benepar model's input."""

import re
import unicodedata
from collections.abc import Sequence
from functools import lru_cache
from itertools import accumulate, pairwise
from typing import Any

import torch
import transformers
from benepar import InputSentence
from benepar.parse_chart import ChartParser
from benepar.ptb_unescape import PTB_UNESCAPE_MAPPING, guess_space_after
from tokenizers import Tokenizer
from tokenizers.models import WordPiece
from torch import Tensor

from synmt.plugin import Words
from synmt.trees.escaping import BRACKET_NAMES

# Its advice on how benepar should call tokenizers is nothing that a user can act on.
transformers.logging.set_verbosity_error()

_NO_WORD = -100


class Encoder:
    """Encodes sentences for any model, through benepar's own functions."""

    def __init__(self, model: ChartParser, lang: str) -> None:
        self._model, self._lang = model, lang

    def encode(self, words: Words) -> Any | None:
        """One sentence's inputs, or None if the model cannot read it."""
        if any(map(_is_invisible, words)):
            return None
        if self._model.encoder is not None and len(words) + 2 > len(self._model.add_timing.timing_table):
            return None
        # The encoder reads running text, with quotes and spaces as in benepar's training.
        shown = [PTB_UNESCAPE_MAPPING.get(word, word) for word in words]
        spaces = [_has_space(word, following, self._lang) for word, following in pairwise(shown)]
        return self._encode(shown, [*spaces, False])

    def pad(self, batch: Sequence[Any]) -> dict[str, Tensor]:
        """Several sentences' inputs as one batch."""
        return self._model.pad_encoded(batch)

    def _encode(self, words: list[str], spaces: list[bool]) -> Any | None:
        try:
            return self._model.encode(InputSentence(words=words, space_after=spaces))
        except (ValueError, AssertionError, StopIteration):
            # How benepar reports too many subwords, and a word that its tokenizer erases.
            return None


class BertEncoder(Encoder):
    """Gives the same inputs for a BERT, in less time."""

    def __init__(self, model: ChartParser, lang: str) -> None:
        super().__init__(model, lang)
        self._retokenizer = model.retokenizer
        self._tokenizer = Tokenizer.from_str(self._retokenizer.tokenizer.backend_tokenizer.to_str())
        self._tokenizer.no_padding()
        self._tokenizer.no_truncation()
        self._is_wordpiece = isinstance(self._tokenizer.model, WordPiece)

    def pad(self, batch: Sequence[Any]) -> dict[str, Tensor]:
        """Several sentences' inputs as one batch, with only what `score` reads."""
        ids = _padded([inputs["input_ids"] for inputs in batch])
        chosen = _padded([inputs["words_from_tokens"] for inputs in batch])
        return {
            "input_ids": ids,
            "attention_mask": ids >= 0,
            "words_from_tokens": chosen,
            "valid_token_mask": chosen >= 0,
        }

    def _encode(self, words: list[str], spaces: list[bool]) -> Any | None:
        spaced = [word + " " * space for word, space in zip(words, spaces, strict=True)]
        text = "".join(spaced)
        if not (self._is_wordpiece and text.isascii()):  # a character may then belong to several subwords
            return super()._encode(words, spaces)
        subwords = self._tokenizer.encode(text)
        word_ends = zip(accumulate(map(len, spaced)), spaces, strict=True)
        last_subwords = [subwords.char_to_token(end - space - 1) for end, space in word_ends]
        if None in last_subwords or len(subwords) > self._retokenizer.tokenizer.model_max_length:
            return super()._encode(words, spaces)
        start = self._retokenizer.start_token_idx % len(subwords)
        stop = self._retokenizer.stop_token_idx % len(subwords)
        return {"input_ids": subwords.ids, "words_from_tokens": [start, *last_subwords, stop]}


def _padded(rows: Sequence[list[int]]) -> Tensor:
    width = max(map(len, rows))
    return torch.tensor([row + [_NO_WORD] * (width - len(row)) for row in rows])


@lru_cache(maxsize=1 << 16)
def _is_invisible(word: str) -> bool:
    return all(unicodedata.category(char)[0] in "CZ" for char in word)


@lru_cache(maxsize=1 << 16)
def _has_space(word: str, following: str, lang: str) -> bool:
    if lang == "zh" or (lang == "en" and re.match(r"'[a-z]", following)):
        return False
    escaped = [BRACKET_NAMES.get(text, text) for text in (word, following)]
    return lang in ("ar", "he") or guess_space_after(escaped, for_english=lang == "en")[0]
