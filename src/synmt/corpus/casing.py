"""Moses truecasing, one word out for each word in."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path

from sacremoses import MosesDetruecaser, MosesTruecaser

from synmt.files import read_tokens, write_lines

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
    def __init__(self, path: Path) -> None:
        # sacremoses' own loader stops at two million words, fewer than WMT's German has.
        entries = list(read_tokens(path))
        self._truecaser = MosesTruecaser()
        self._truecaser.model = {
            "best": {forms[0].lower(): forms[0] for forms in entries},
            "known": {form for forms in entries for form in forms},
        }

    def truecase(self, words: Sequence[str]) -> list[str]:
        cased = self._truecaser.truecase(" ".join(_shown(words)), use_known=True)
        return [word if form == _STAND_IN else form for word, form in zip(words, cased, strict=True)]


def capitalizes(sentences: Iterable[Sequence[str]]) -> bool:
    """Whether most sentences start with a capital. Those of a lowercased corpus must not be given one."""
    return sum(words[0][0].isupper() - words[0][0].islower() for words in sentences if words) > 0


def detruecase(words: Sequence[str]) -> list[str]:
    return MosesDetruecaser().detruecase(" ".join(words))
