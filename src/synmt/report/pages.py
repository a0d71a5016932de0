"""The report and the examples as HTML that needs no other file, as Markdown, and as a summary for the terminal."""

import base64
from collections.abc import Sequence
from pathlib import Path
from textwrap import fill
from typing import Any, NamedTuple

from jinja2 import Environment, PackageLoader, StrictUndefined
from sacrebleu import CHRF

from synmt.base.files import RESULT_FILES, read_lines
from synmt.report.sections import ReportSection, aligned, markdown, markdown_text
from synmt.report.study import Study

_EXAMPLES_EACH_WAY = 5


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
    """The lines of `tables.md`: every verdict and table."""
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


def summary(verdicts: ReportSection, scores: ReportSection) -> list[str]:
    """The BLEU table, and the first sentence of each verdict."""
    lines = ["", *aligned(scores.tables[0]), ""]
    for verdict in verdicts.verdicts:
        lines.append(f"{verdict.system}: {verdict.word}. {verdict.text.partition('. ')[0].removesuffix('.')}.")
    return [*lines, *(fill(paragraph, 110) for paragraph in verdicts.paragraphs)]


class _Sentence(NamedTuple):
    line: int
    difference: float  # in chrF
    source: str
    reference: str
    system: str
    control: str


def examples(study: Study, folders: Sequence[Path]) -> str:
    """The sentences on which each system differs most from its control, for the first seed."""
    contrasts = []
    for name, system in study.systems.items():
        if control := system.control or system.baseline:
            sentences = _by_difference(study, name, control)
            gains = [sentence for sentence in sentences if sentence.difference > 0][:_EXAMPLES_EACH_WAY]
            losses = [sentence for sentence in sentences if sentence.difference < 0][:_EXAMPLES_EACH_WAY]
            contrasts.append({"system": name, "control": control, "gains": gains, "losses": losses})
    return html("examples.html", folders, contrasts=contrasts, set_name=study.main_set, seed=study.seeds[0])


def _by_difference(study: Study, system: str, control: str) -> list[_Sentence]:
    set_name, chrf, sentences = study.main_set, CHRF().sentence_score, []
    outputs = [read_lines(study.runs[name][0].translate.path / f"{set_name}.out") for name in (system, control)]
    lines = zip(study.lines(set_name, "source.txt"), study.lines(set_name, "target.txt"), *outputs, strict=True)
    for number, (source, reference, ours, theirs) in enumerate(lines, 1):
        if ours != theirs:
            difference = chrf(ours, [reference]).score - chrf(theirs, [reference]).score
            sentences.append(_Sentence(number, difference, source, reference, ours, theirs))
    return sorted(sentences, key=lambda sentence: -abs(sentence.difference))
