"""From a sentence's words to the forms that a model reads and writes, and back to running text.

Under `moses` the way back is a guess, by Moses' rules. Otherwise it is exact: a side has its usual spacing and its
usual first letter, both learned from the training set, and a mark on a word records each departure from them.
"""

import re
from collections.abc import Callable, Collection, Iterable, Sequence
from pathlib import Path
from typing import Protocol

from synmt.base.files import CASING, read_json, read_tokens, write_json
from synmt.corpus.moses import Tokenizer, Truecaser, detruecase, learn_truecaser
from synmt.corpus.sets import SIDES, Written
from synmt.corpus.words import spaces_between

JOINED = "￭"  # no space on this side of the word, where a space is usual
SPACED = "␣"  # a space before the word, where none is usual
SMALL = "￬"  # the sentence starts with a small letter, where a capital is usual

# The same characters in the text itself.
_ESCAPES = {"￮": "￮0", JOINED: "￮1", SPACED: "￮2", SMALL: "￮3"}
_CHARACTERS = {escape: character for character, escape in _ESCAPES.items()}
_MARK = re.compile(f"[{''.join(_ESCAPES)}]")
_ESCAPE_OR_MARK = re.compile(f"￮[0-3]|[{JOINED}{SPACED}{SMALL}]")

Sentences = Iterable[tuple[str, Sequence[str]]]  # each one's text and words


class Orthography(Protocol):
    """How one side of a corpus is written."""

    def encode(self, text: str, words: Sequence[str]) -> list[str]:
        """The model's form of each of the text's words."""

    def decode(self, forms: Sequence[str]) -> Written:
        """The way back."""


def learn_orthography(
    sentences: Callable[[str], Sentences], exact_sides: Collection[str], lowercase: bool, folder: Path
) -> None:
    """Writes the files that `open_orthography` reads. `sentences` gives the training sentences of a side."""

    def usually_capital(side: str) -> bool:
        starts = (words[0][0] for _, words in sentences(side) if words)
        return not lowercase and sum(start.isupper() - start.islower() for start in starts) > 0

    def usually_spaced(side: str) -> bool:
        # Each gap between two words counts for a space, or against one.
        return sum(2 * text.count(" ") - (len(words) - 1) for text, words in sentences(side)) >= 0

    if not lowercase:
        for side in SIDES:
            learn_truecaser((words for _, words in sentences(side)), folder / f"{side}.casing")
    exact = {side: {"capitalize": usually_capital(side), "spaced": usually_spaced(side)} for side in exact_sides}
    settings = {"lowercase": lowercase, "capitalize": usually_capital("target")}
    write_json(folder / CASING, settings | ({"exact": exact} if exact else {}))


def orthography_files(folder: Path) -> list[Path]:
    """Those that `learn_orthography` wrote."""
    return [folder / name for name in (CASING, *(f"{side}.casing" for side in SIDES)) if (folder / name).exists()]


def open_orthography(folder: Path, side: str, lang: str = "") -> Orthography:
    """What `learn_orthography` wrote. Only decoding needs the language."""
    settings = read_json(folder / CASING)
    forms = None if settings["lowercase"] else folder / f"{side}.casing"
    if side in settings.get("exact", {}):
        return _Exact(forms, **settings["exact"][side])
    return _Guessed(forms, settings["capitalize"], lang)


class _Guessed:
    """Moses' truecaser, detruecaser and detokeniser. Without `forms`, text is lowercased."""

    def __init__(self, forms: Path | None, capitalize: bool, lang: str) -> None:
        self._forms, self._capitalize, self._lang = forms, capitalize, lang
        self._truecaser: Truecaser | None = None
        self._detokenizer: Tokenizer | None = None

    def encode(self, text: str, words: Sequence[str]) -> list[str]:
        if self._forms is None:
            return [word.lower() for word in words]
        self._truecaser = self._truecaser or Truecaser(self._forms)
        return self._truecaser.truecase(words)

    def decode(self, forms: Sequence[str]) -> Written:
        self._detokenizer = self._detokenizer or Tokenizer(self._lang)
        words = detruecase(forms) if self._capitalize else list(forms)
        return Written(words, self._detokenizer.detokenize(words))


class _Exact:
    """Without `forms`, text is lowercased. Nothing else is lost."""

    def __init__(self, forms: Path | None, capitalize: bool, spaced: bool) -> None:
        self._forms, self._capitalize, self._spaced = forms, capitalize, spaced
        self._usual_forms: set[str] | None = None

    def encode(self, text: str, words: Sequence[str]) -> list[str]:
        forms = [word.lower() for word in words] if self._forms is None else list(words)
        if _MARK.search(text):
            forms = [_MARK.sub(lambda mark: _ESCAPES[mark[0]], form) for form in forms]
        if self._capitalize and (first := _first_word(words)) is not None:
            forms[first] = self._without_capital(forms[first])
        for number, has_space in enumerate(spaces_between(text, words), 1):
            if has_space == self._spaced:
                continue
            if has_space:
                forms[number] = SPACED + forms[number]
            elif words[number][0].isalnum() and not words[number - 1][0].isalnum():
                forms[number - 1] += JOINED  # on the punctuation, so that a word keeps its one form
            else:
                forms[number] = JOINED + forms[number]
        return forms

    def _without_capital(self, word: str) -> str:
        """The first word as it is written inside sentences, in a form from which `decode` gets it back."""
        if _capitalized(word) != word:
            return SMALL + word
        if self._usual_forms is None:
            assert self._forms, "a lowercased side is never capitalised"
            self._usual_forms = {forms[0] for forms in read_tokens(self._forms)}
        small = word[0].lower() + word[1:]
        return small if small in self._usual_forms and _capitalized(small) == word else word

    def decode(self, forms: Sequence[str]) -> Written:
        words = [unmarked(form) for form in forms]
        if self._capitalize and (first := _first_word(words)) is not None and SMALL not in forms[first]:
            words[first] = _capitalized(words[first])
        text, after_joiner = "", False
        for form, word in zip(forms, words, strict=True):
            is_joined = after_joiner or form.startswith(JOINED)
            has_space = form.startswith(SPACED) or (self._spaced and not is_joined)
            text += f" {word}" if has_space else word
            after_joiner = form.endswith(JOINED)
        # A model may write a mark with no word.
        return Written([word for word in words if word], " ".join(text.split()))


def unmarked(form: str) -> str:
    """A model's form of a word without its marks."""
    return _ESCAPE_OR_MARK.sub(lambda found: _CHARACTERS.get(found[0], ""), form)


def _first_word(words: Sequence[str]) -> int | None:
    """The place of the first word after any opening punctuation."""
    return next((number for number, word in enumerate(words) if word[:1].isalnum()), None)


def _capitalized(word: str) -> str:
    return word[0].upper() + word[1:]
