"""Moses' tokeniser and truecaser. Words stay as they are written: no escapes, no normalised punctuation."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path

from sacremoses import MosesDetokenizer, MosesDetruecaser, MosesTokenizer, MosesTruecaser

from synmt.base.files import read_tokens, write_lines
from synmt.corpus.languages import language_of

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
    """Moses' rules for one language."""

    def __init__(self, lang: str) -> None:
        lang = language_of(lang)
        self._tokenizer = _Moses(lang)
        self._detokenizer = MosesDetokenizer(lang)
        self._after_apostrophe = _AFTER_APOSTROPHE.get(lang)

    def tokenize(self, line: str) -> list[str]:
        """A line's words, with no character escaped."""
        return self._tokenizer.tokenize(line, escape=False, return_str=True).split()

    def detokenize(self, words: list[str]) -> str:
        """Running text, with clitics and typographic apostrophes joined to their words again."""
        text = self._detokenizer.detokenize(words, unescape=False).replace(" ’", "’")
        text = text.replace(" n't", "n't")  # a treebank's token, which Moses never makes
        return re.sub(self._after_apostrophe, "", text) if self._after_apostrophe else text


# The truecaser would read these characters as tags and factors, so it is not shown such words.
_MARKUP = frozenset("<>|")
_STAND_IN = "%"


def _shown(words: Sequence[str]) -> list[str]:
    return [word if _MARKUP.isdisjoint(word) else _STAND_IN for word in words]


def learn_truecaser(sentences: Iterable[Sequence[str]], path: Path) -> None:
    """Writes a line for each word: its forms inside sentences, the most frequent first."""
    truecaser = MosesTruecaser()
    forms: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for words in sentences:
        for lowered, form, weight in truecaser.learn_truecase_weights(_shown(words)):
            forms[lowered][form] += weight
    write_lines(path, (" ".join(form for form, _ in counts.most_common()) for counts in forms.values()))


class Truecaser:
    """Moses' truecaser, on the file that `learn_truecaser` wrote."""

    def __init__(self, path: Path) -> None:
        # sacremoses' own loader stops at two million words, fewer than WMT's German has.
        entries = list(read_tokens(path))
        self._truecaser = MosesTruecaser()
        self._truecaser.split_xml = str.split  # it is shown no tags, and searching for them is half of its time
        self._truecaser.model = {
            "best": {forms[0].lower(): forms[0] for forms in entries},
            "known": {form for forms in entries for form in forms},
        }

    def truecase(self, words: Sequence[str]) -> list[str]:
        """The words with the capital of a sentence's start undone, where the word usually has none."""
        cased = self._truecaser.truecase(" ".join(_shown(words)), use_known=True)
        return [word if form == _STAND_IN else form for word, form in zip(words, cased, strict=True)]


def detruecase(words: Sequence[str]) -> list[str]:
    """The words with a capital at each sentence's start."""
    return MosesDetruecaser().detruecase(" ".join(words))
