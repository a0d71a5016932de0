"""What an analysis gives the report. Every string in it is plain text, never markup."""

from dataclasses import asdict, dataclass, field
from pathlib import Path

from synmt.base.file_names import SECTION
from synmt.base.files import read_json, write_json


@dataclass(frozen=True)
class Table:
    """Cells as they are shown. Each is also written as Markdown, TSV and LaTeX."""

    name: str  # of its files
    title: str
    columns: list[str]
    rows: list[list[str]]
    caption: str = ""
    text_columns: int = 1  # the first so many hold text, and the others numbers


@dataclass(frozen=True)
class Figure:
    """A figure that the analysis has drawn into `figures/`."""

    name: str  # of its files
    title: str
    caption: str = ""


@dataclass(frozen=True)
class Verdict:
    """One method's answer in a word, and the sentences that support it."""

    system: str
    word: str
    text: str


@dataclass(frozen=True)
class ReportSection:
    """All that one analysis shows."""

    title: str
    paragraphs: list[str] = field(default_factory=list)
    verdicts: list[Verdict] = field(default_factory=list)
    tables: list[Table] = field(default_factory=list)
    figures: list[Figure] = field(default_factory=list)

    def save(self, folder: Path) -> None:
        """Into the folder of the analysis's job."""
        write_json(folder / SECTION, asdict(self))

    @classmethod
    def load(cls, folder: Path) -> "ReportSection":
        """What `save` wrote."""
        saved = read_json(folder / SECTION)
        for key, kind in {"verdicts": Verdict, "tables": Table, "figures": Figure}.items():
            saved[key] = [kind(**fields) for fields in saved[key]]
        return cls(**saved)
