"""Translation memories in TMX."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NoReturn
from xml.parsers import expat

from synmt.base.errors import SynmtError
from synmt.corpus.formats import Reading
from synmt.corpus.languages import language_named, language_of
from synmt.corpus.lines import MAX_LINE_CHARACTERS, normalize, text_blocks

# A unit's text in each language tag.
Unit = dict[str, str]

# These hold the original document's formatting codes, not its text.
_CODES = {"bpt", "ept", "it", "ph", "ut"}
_BREAK = re.compile(r"<br\b|\\(line|par|tab)\b", re.IGNORECASE)


def read_tmx(path: Path, reading: Reading) -> Iterator[tuple[str, str]]:
    """The source and target text of each unit that has either. A missing side is blank."""
    sides: dict[str, list[int]] = {}  # for each language tag so far: 0 if it is the source's, 1 if the target's
    paired = False
    for line, unit in _Units(path).read(reading.encoding_of(path)):
        found: tuple[list[str], list[str]] = [], []  # this unit's tags for the source, and for the target
        for tag in unit:
            if tag not in sides:
                sides[tag] = [side for side in (0, 1) if _is_side(tag, side, path, reading)]
            for side in sides[tag]:
                found[side].append(tag)
        for tags in found:
            if len(tags) > 1 and len({unit[tag] for tag in tags}) > 1:
                raise SynmtError(
                    f"{path}, line {line}: this unit has both {' and '.join(tags)}. "
                    "Name the source's and the target's tags in `data.columns`."
                )
        paired = paired or all(found)
        if any(found):
            source, target = (unit[tags[0]] if tags else "" for tags in found)
            yield source, target
    if not paired:
        raise SynmtError(
            f"{path} has no unit in both {' and '.join(reading.langs)}. Its languages are: "
            f"{', '.join(sorted(sides)) or 'none'}. Check `data.langs` and `data.columns`."
        )


def _is_side(tag: str, side: int, path: Path, reading: Reading) -> bool:
    lang = reading.langs[side]
    columns = reading.columns_of(path)
    chosen = _tag(str(columns[side])) if columns else ""
    if "-" in chosen and language_named(chosen.partition("-")[0], reading.langs) == lang:
        return tag == chosen
    if language_of(lang) != lang and language_of(tag) == language_of(lang):  # `lang` may ask for one region
        return language_named(tag, reading.langs) == lang
    return language_named(tag.partition("-")[0], reading.langs) == lang


def _tag(text: str) -> str:
    return text.strip().lower().replace("_", "-")


class _Units:
    """Expat's events, gathered into units. No tree is built, so memory does not grow with the file."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.finished: list[tuple[int, Unit]] = []
        self.unit: Unit = {}
        self.line, self.tag, self.open_codes = 0, "", 0
        self.pieces: list[str] | None = None
        self.parser = expat.ParserCreate()
        self.parser.buffer_text = True
        self.parser.StartElementHandler = self._start
        self.parser.EndElementHandler = self._end
        self.parser.CharacterDataHandler = self._text
        self.parser.EntityDeclHandler = self.parser.SkippedEntityHandler = self._refuse_entity

    def read(self, encoding: str) -> Iterator[tuple[int, Unit]]:
        unfinished = 0
        try:
            for block, text in enumerate(text_blocks(self.path, encoding)):
                self.parser.Parse(text if block else text.lstrip("\ufeff \t\r\n"))
                unfinished = 0 if self.finished else unfinished + len(text)
                if unfinished > MAX_LINE_CHARACTERS:
                    self._refuse(f"a unit has over {MAX_LINE_CHARACTERS:,} characters. It should be one sentence.")
                yield from self.finished
                self.finished.clear()
            self.parser.Parse("", True)
        except expat.ExpatError as error:
            self._refuse(f"this is cut off or is not XML ({expat.ErrorString(error.code)}). Fix or export it again.")
        yield from self.finished

    def _start(self, name: str, attributes: dict[str, str]) -> None:
        if name == "tu":
            self.line, self.unit = self.parser.CurrentLineNumber, {}
        elif name == "tuv":
            self.tag = _tag(attributes.get("xml:lang") or attributes.get("lang", ""))
            if not self.tag:
                self._refuse("this <tuv> does not name its language in xml:lang.")
        elif name == "seg":
            self.pieces = []
        elif name in _CODES:
            self.open_codes += 1
        if self.pieces is not None and (name == "br" or attributes.get("type") == "lb"):
            self.pieces.append(" ")

    def _end(self, name: str) -> None:
        if name == "tu":
            self.finished.append((self.line, self.unit))
        elif name == "seg" and self.pieces is not None:
            self.unit.setdefault(self.tag, normalize("".join(self.pieces)))
            self.pieces = None
        elif name in _CODES:
            self.open_codes -= 1

    def _text(self, text: str) -> None:
        if self.pieces is None:
            return
        if not self.open_codes:
            self.pieces.append(text)
        elif _BREAK.search(text):
            self.pieces.append(" ")

    def _refuse_entity(self, name: str, *_: object) -> None:
        self._refuse(f"the entity `{name}` is not one of XML's own, and is never expanded. Write its text instead.")

    def _refuse(self, reason: str) -> NoReturn:
        raise SynmtError(f"{self.path}, line {self.parser.CurrentLineNumber}: {reason}") from None
