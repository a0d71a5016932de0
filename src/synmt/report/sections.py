"""What an analysis gives the report, and how its tables are written. Every string stays text in every format."""

import csv
import re
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from statistics import mean, stdev

from tabulate import tabulate

from synmt.base.files import SECTION, create, read_json, write_json, write_lines
from synmt.verdicts.answers import NONE, Answer

_LATEX = {char: f"\\{char}" for char in "&%$#_{}"} | {
    "\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "|": r"\textbar{}",
    "<": r"\textless{}", ">": r"\textgreater{}", "[": "{[}", "]": "{]}", "*": "{*}", "`": r"\textasciigrave{}",
    "±": r"$\pm$", "Δ": r"$\Delta$", "–": "--",
    "↑": r"$\uparrow$", "⇑": r"$\Uparrow$", "↓": r"$\downarrow$", "⇓": r"$\Downarrow$",
}  # fmt: skip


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
class ReportSection:
    """All that one analysis shows."""

    title: str
    paragraphs: list[str] = field(default_factory=list)
    answers: list[Answer] = field(default_factory=list)
    tables: list[Table] = field(default_factory=list)
    figures: list[Figure] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    folded: bool = True  # whether the page hides it until the reader asks

    def save(self, folder: Path) -> None:
        """Into the folder of the analysis's job."""
        write_json(folder / SECTION, asdict(self))

    @classmethod
    def load(cls, folder: Path) -> "ReportSection":
        """What `save` wrote."""
        saved = read_json(folder / SECTION)
        for key, kind in {"answers": Answer, "tables": Table, "figures": Figure}.items():
            saved[key] = [kind(**fields) for fields in saved[key]]
        return cls(**saved)


def spread(values: Sequence[float | None], digits: int = 2) -> str:
    """The mean, and with several values their standard deviation."""
    numbers = [value for value in values if value is not None]
    if not numbers:
        return NONE
    return f"{mean(numbers):,.{digits}f}" + (f" ± {stdev(numbers):,.{digits}f}" if len(numbers) > 1 else "")


def write_table(table: Table, folder: Path) -> None:
    """As `NAME.md`, `NAME.tex` and `NAME.tsv`."""
    write_lines(folder / f"{table.name}.md", markdown(table))
    write_lines(folder / f"{table.name}.tex", latex(table))
    rows = [[*map(spreadsheet_text, row[: table.text_columns]), *row[table.text_columns :]] for row in table.rows]
    with create(folder / f"{table.name}.tsv") as file:
        csv.writer(file, delimiter="\t", lineterminator="\n").writerows([table.columns, *rows])


def spreadsheet_text(cell: str) -> str:
    """Puts an apostrophe before text that a spreadsheet would run as a formula."""
    is_number = re.fullmatch(r"[+-]?[\d.]+(e[+-]?\d+)?", cell)
    return f"'{cell}" if cell.lstrip().startswith(("=", "+", "-", "@")) and not is_number else cell


def markdown_text(text: str) -> str:
    """With every character escaped that Markdown would read as markup."""
    return re.sub(r"[\\`*_\[\]<>|&~$#]", r"\\\g<0>", text)


def markdown(table: Table) -> list[str]:
    """The lines of its heading, rows and caption."""

    def row(cells: Sequence[str]) -> str:
        return "| " + " | ".join(map(markdown_text, cells)) + " |"

    rule = "|---" * table.text_columns + "|--:" * (len(table.columns) - table.text_columns) + "|"
    title, caption = markdown_text(table.title), markdown_text(table.caption)
    return [f"### {title}", "", row(table.columns), rule, *map(row, table.rows), *(["", caption] if caption else [])]


def latex(table: Table) -> list[str]:
    """The lines of a `table` environment."""
    import pandas as pd  # planning imports this module, and pandas takes a while

    def text(cell: str) -> str:
        return "".join(_LATEX.get(char, char) for char in re.sub(r"-(?=-)", "-\0", cell)).replace("\0", "{}")

    cells = pd.DataFrame(table.rows, columns=list(map(text, table.columns))).map(text)
    sides = "l" * table.text_columns + "r" * (len(table.columns) - table.text_columns)
    tabular = cells.to_latex(index=False, column_format=sides).rstrip() + "}"  # which closes \resizebox
    return [
        r"% Needs \usepackage{booktabs}. With graphicx too, a wide table shrinks to the line.",
        r"\begin{table}",
        r"  \centering",
        r"  \providecommand{\resizebox}[3]{#3}",
        r"  \resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
        *(f"    {line}" for line in tabular.splitlines()),
        rf"  \caption{{{text(table.title)}. {text(table.caption)}}}",
        r"\end{table}",
    ]


def aligned(table: Table) -> list[str]:
    """Its title and rows, padded for a terminal."""
    sides = ["left"] * table.text_columns + ["right"] * (len(table.columns) - table.text_columns)
    laid_out = tabulate([table.columns, *table.rows], tablefmt="plain", colalign=sides, disable_numparse=True)
    return [table.title, *laid_out.splitlines()]
