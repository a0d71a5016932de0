"""Which fields of a table's row or of a JSON record hold the two sides, and in which direction."""

import logging
import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from synmt.base.errors import SynmtError
from synmt.corpus.languages import language_named, names_opposite_direction

log = logging.getLogger(__name__)

_ROLES = (
    {"source", "src", "original", "input"},
    {"target", "tgt", "trg", "translation", "translated", "output", "reference", "ref"},
)
_TEXT = {"text", "texts", "sentence", "sentences", "sent", "segment", "phrase", "words", "column", "col"}
_LANGUAGE = {"lang", "language", "locale", "code"}
IDENTIFIER = re.compile(r"[!-~]*\d[!-~]*")  # such as 17, 0.9 or doc3_s2


class Layout(NamedTuple):
    """Places in a row, from 0: of the two texts, and of the tags that give each text's language, if it has one."""

    texts: Sequence[int]
    tags: tuple[int | None, ...] = (None, None)
    by_language: bool = False  # whether the texts were found by their languages' names

    def directed_by(self, path: Path, langs: Sequence[str]) -> "Layout":
        """Where only their order tells the texts apart, the file's name may state the opposite direction."""
        if self.by_language or self.tags != (None, None) or not names_opposite_direction(path, langs):
            return self
        log.warning("%s is read with `%s` first, as its name says. `data.columns` overrides that.", path.name, langs[1])
        return Layout(self.texts[::-1])

    def pair(self, cells: Sequence[str], langs: Sequence[str], where: str) -> tuple[str, str]:
        """The source and the target. A row whose tags state the opposite direction is turned around."""
        first, second = cells[self.texts[0]], cells[self.texts[1]]
        if self.tags == (None, None):
            return first, second
        stated = [cells[place] if place is not None else "" for place in self.tags]
        if _are_in(stated, langs, langs):
            return first, second
        if _are_in(stated, langs[::-1], langs):
            return second, first
        raise SynmtError(
            f"{where} is marked as {' and '.join(filter(None, stated))}, and `data.langs` has {' and '.join(langs)}. "
            "Remove such rows, or name the two columns in `data.columns` to read every row as it is."
        )


def _are_in(tags: Sequence[str], order: Sequence[str], langs: Sequence[str]) -> bool:
    return all(not tag or language_named(tag, langs) == lang for tag, lang in zip(tags, order, strict=True))


def layout_by_names(names: Sequence[str], langs: Sequence[str]) -> Layout | None:
    """For names such as `de` and `English`, or else `source` and `target`. None unless each side has one field."""
    sources, targets = ([n for n, name in enumerate(names) if language_in(name, langs) == lang] for lang in langs)
    if sources and targets:
        return Layout([*sources, *targets], by_language=True) if len(sources) == len(targets) == 1 else None
    texts: list[int] = []
    tags: list[int | None] = []
    for role in _ROLES:
        fields = {n: _words(name) - role for n, name in enumerate(names) if _words(name) & role}
        with_text = [n for n, other_words in fields.items() if other_words <= _TEXT]
        with_tag = [n for n, other_words in fields.items() if other_words and other_words <= _LANGUAGE]
        if len(with_text) != 1:
            return None
        texts += with_text
        tags.append(with_tag[0] if with_tag else None)
    return Layout(texts, tuple(tags))


def language_in(name: str, langs: Sequence[str]) -> str | None:
    """The language of a field's name such as de, de-AT, German (Austria), text_de or Source (German)."""
    for text in (name, re.sub(r"\s*\([^()]*\)$", "", name)):
        words = [word for word in _word_list(text) if word not in _TEXT.union(*_ROLES)]
        if language := language_named(text, langs) or language_named("-".join(words), langs):
            return language
    return None


def is_field_name(cell: str, langs: Sequence[str]) -> bool:
    """Whether a cell says what only a header would: one of the two languages, or a label such as `sentence1`."""
    words = _words(cell) - {"a", "b"}
    return language_in(cell, langs) in langs or (bool(words) and words <= _TEXT.union(*_ROLES, _LANGUAGE, {"id"}))


def _words(name: str) -> set[str]:
    return set(_word_list(name))


def _word_list(name: str) -> list[str]:
    """Empty for a cell that is punctuated as a sentence."""
    if re.search(r"[.!?,]$", name):
        return []
    return re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold())
