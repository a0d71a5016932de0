"""What an analysis gives the report. Every string in it is plain text, never markup."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from synmt.files import read_json, write_json
from synmt.layout import SECTION


@dataclass(frozen=True)
class Table:
    name: str  # of its files
    title: str
    columns: list[str]
    rows: list[list[str]]
    caption: str = ""
    text_columns: int = 1  # the first so many hold text, and the others numbers


@dataclass(frozen=True)
class Figure:
    name: str  # of its files
    title: str
    caption: str = ""


@dataclass(frozen=True)
class Verdict:
    system: str
    word: str
    text: str


@dataclass(frozen=True)
class Section:
    title: str
    paragraphs: list[str] = field(default_factory=list)
    verdicts: list[Verdict] = field(default_factory=list)
    tables: list[Table] = field(default_factory=list)
    figures: list[Figure] = field(default_factory=list)

    def save(self, folder: Path) -> None:
        write_json(folder / SECTION, asdict(self))

    @classmethod
    def load(cls, folder: Path) -> "Section":
        saved = read_json(folder / SECTION)
        parts: Mapping[str, Any] = {"verdicts": Verdict, "tables": Table, "figures": Figure}
        return cls(**saved | {key: [kind(**part) for part in saved[key]] for key, kind in parts.items()})
