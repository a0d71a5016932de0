"""Sections as pages: HTML that needs no other file, Markdown, and a summary for the terminal."""

import base64
from collections.abc import Mapping, Sequence
from pathlib import Path
from textwrap import fill
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from synmt.layout import RESULT_FILES
from synmt.report.sections import Section
from synmt.report.tables import aligned, markdown, markdown_text


def html(template: str, folders: Sequence[Path], **values: Any) -> str:
    """`folders` are those of the analyses to show."""
    sections = [Section.load(folder) for folder in folders]
    images = {
        figure.name: base64.b64encode((folder / RESULT_FILES / "figures" / f"{figure.name}.svg").read_bytes()).decode()
        for folder, section in zip(folders, sections, strict=True)
        for figure in section.figures
    }
    loader = PackageLoader("synmt.report")
    environment = Environment(loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True)
    return environment.get_template(template).render(sections=sections, images=images, **values)


def markdown_page(sections: Sequence[Section]) -> list[str]:
    lines = ["# Results"]
    for section in sections:
        if not section.tables and not section.verdicts:
            continue
        lines += ["", f"## {markdown_text(section.title)}"]
        for paragraph in section.paragraphs:
            lines += ["", markdown_text(paragraph)]
        for verdict in section.verdicts:
            lines += ["", f"**{markdown_text(verdict.system)}: {verdict.word}.** {markdown_text(verdict.text)}"]
        for table in section.tables:
            lines += ["", *markdown(table)]
    return lines


def summary(sections: Mapping[str, Section]) -> list[str]:
    scores, verdicts = sections["scores"].tables[0], sections["verdicts"]
    lines = ["", *aligned(scores), ""]
    for verdict in verdicts.verdicts:
        lines.append(f"{verdict.system}: {verdict.word}. {verdict.text.partition('. ')[0].removesuffix('.')}.")
    return [*lines, *(fill(paragraph, 110) for paragraph in verdicts.paragraphs)]
