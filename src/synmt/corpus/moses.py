"""Moses' tokeniser and truecaser. Words stay as they are written: no escapes, no normalised punctuation."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from sacremoses import MosesDetokenizer, MosesDetruecaser, MosesTokenizer, MosesTruecaser

from synmt.base.files import CASING, read_json, read_tokens, write_json, write_lines
from synmt.corpus.sets import SIDES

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


def learn_casing(sentences: Callable[[str], Iterable[Sequence[str]]], lowercase: bool, folder: Path) -> None:
    """Writes the files that `Casing` reads. `sentences` gives the training sentences of a side."""
    capitalize = False
    if not lowercase:
        for side in SIDES:
            learn_truecaser(sentences(side), folder / f"{side}.casing")
        # Translations start with a capital if most training sentences do.
        starts = (words[0][0] for words in sentences("target") if words)
        capitalize = sum(start.isupper() - start.islower() for start in starts) > 0
    write_json(folder / CASING, {"lowercase": lowercase, "capitalize": capitalize})


def casing_files(folder: Path, side: str) -> list[str]:
    """The names of the files that `Casing` reads for one side."""
    return [name for name in (CASING, f"{side}.casing") if (folder / name).exists()]


class Casing:
    """What `learn_casing` wrote: the case in which a model reads and writes words, and the way back."""

    def __init__(self, folder: Path) -> None:
        settings = read_json(folder / CASING)
        self._folder, self._capitalize = folder, settings["capitalize"]
        self.lowercase: bool = settings["lowercase"]

    def of(self, side: str) -> Callable[[Sequence[str]], list[str]]:
        """The function that puts one side's words into the model's case."""
        if self.lowercase:
            return lambda words: [word.lower() for word in words]
        return Truecaser(self._folder / f"{side}.casing").truecase

    def restore(self, words: Sequence[str]) -> list[str]:
        """A translation's words with a capital at each sentence's start, if the training data had one."""
        return MosesDetruecaser().detruecase(" ".join(words)) if self._capitalize else list(words)
