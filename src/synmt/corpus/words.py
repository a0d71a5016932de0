"""Moses tokenisation, with words left as they are written: no escapes, no normalised punctuation."""

import re

from sacremoses import MosesDetokenizer, MosesTokenizer

# Moses splits at a typographic apostrophe and never joins it again. It always belongs to the word before it,
# and to the next one too in these places.
_CLITIC = r"(?<=\w’) (?=(?:s|t|d|m|re|ve|ll)\b)"
_AFTER_APOSTROPHE = {"en": _CLITIC, "de": _CLITIC} | dict.fromkeys(("fr", "it", "ca"), r"(?<=\w’) (?=\w)")


class _Moses(MosesTokenizer):
    """sacremoses builds these sets again at each period inside a line, which can be most of its time."""

    def __init__(self, lang: str) -> None:
        super().__init__(lang)
        self._lower, self._letters = frozenset(self.IsLower), frozenset(self.IsAlpha)

    def islower(self, text: str) -> bool:
        return self._lower.issuperset(text)

    def isanyalpha(self, text: str) -> bool:
        return not self._letters.isdisjoint(text)


class Tokenizer:
    """Moses' rules for one language. With `plain_apostrophes`, a typographic apostrophe is read as `'`."""

    def __init__(self, lang: str, plain_apostrophes: bool = False) -> None:
        self._plain_apostrophes = plain_apostrophes
        self._tokenizer = _Moses(lang)
        self._detokenizer = MosesDetokenizer(lang)
        self._after_apostrophe = _AFTER_APOSTROPHE.get(lang)

    def tokenize(self, line: str) -> list[str]:
        """A line's words, with no character escaped."""
        if self._plain_apostrophes:
            line = line.replace("’", "'")
        return self._tokenizer.tokenize(line, escape=False, return_str=True).split()

    def detokenize(self, words: list[str]) -> str:
        """Running text, with clitics and typographic apostrophes joined to their words again."""
        text = self._detokenizer.detokenize(words, unescape=False).replace(" ’", "’")
        text = text.replace(" n't", "n't")  # a treebank's token, which Moses never makes
        return re.sub(self._after_apostrophe, "", text) if self._after_apostrophe else text
