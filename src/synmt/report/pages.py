"""The report and the examples as HTML that needs no other file, as Markdown, and as a summary for the terminal."""

import base64
from collections.abc import Sequence
from pathlib import Path
from textwrap import fill
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from synmt.base.files import RESULT_FILES
from synmt.report.sections import ReportSection, aligned, markdown, markdown_text


def html(template: str, folders: Sequence[Path], **values: Any) -> str:
    """`folders` are those of the analyses to show."""
    sections = [ReportSection.load(folder) for folder in folders]
    images = {}
    for folder, section in zip(folders, sections, strict=True):
        for figure in section.figures:
            svg = folder / RESULT_FILES / "figures" / f"{figure.name}.svg"
            images[figure.name] = base64.b64encode(svg.read_bytes()).decode()
    loader = PackageLoader("synmt.report")
    environment = Environment(loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True)
    return environment.get_template(template).render(sections=sections, images=images, **values)


def markdown_page(sections: Sequence[ReportSection]) -> list[str]:
    """The lines of `tables.md`: every warning, answer and table."""
    lines = ["# Results"]
    for section in sections:
        if not (section.tables or section.answers or section.warnings):
            continue
        lines += ["", f"## {markdown_text(section.title)}"]
        for warning in section.warnings:
            lines += ["", f"> {markdown_text(warning)}"]
        for answer in section.answers:
            lines += ["", f"**{markdown_text(answer.title)}.** {markdown_text(answer.text)}"]
        for paragraph in section.paragraphs:
            lines += ["", markdown_text(paragraph)]
        for table in section.tables:
            lines += ["", *markdown(table)]
    return lines


def summary(answers: ReportSection, scores: ReportSection) -> list[str]:
    """The table of the deciding metric, each answer in a line, and the warnings."""
    lines = ["", *aligned(scores.tables[0]), ""]
    lines += [f"{answer.title}. {answer.headline}" for answer in answers.answers] or answers.paragraphs
    return lines + [fill(f"Warning: {warning}", 110) for warning in answers.warnings]
