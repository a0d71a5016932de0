"""One source span's scores over the target spans (SyntAligner's Figure 4)."""

from itertools import cycle
from pathlib import Path
from typing import Any

from synmt.base.file_names import EXAMPLE
from synmt.base.files import read_json
from synmt.report.figures import COLOURS, MARKERS, drawing
from synmt.report.sections import Figure, ReportSection
from synmt.report.study import Study

_LABEL_CHARACTERS = 30


def analyze(study: Study, folder: Path) -> ReportSection:
    """One figure for each system's first seed."""
    paragraphs, figures = [], []
    for number, (name, runs) in enumerate(study.runs.items(), 1):
        if not runs[0].probe or not (path := runs[0].probe.path / EXAMPLE).exists():
            continue
        if not (example := read_json(path)):
            paragraphs.append("The example has no tree on one side, so it has no spans to show.")
            continue
        source, target = example["source"], example["target"]
        paragraphs.append(f"Source: {' '.join(source['words'])}")
        paragraphs.append(f"Target: {' '.join(target['words'])}")
        row = _chosen(source, study.example_span)
        if row is None:
            phrases = "; ".join(_words(source, span) for span in source["spans"])
            paragraphs.append(f"analysis.example.span is not a phrase of the source's tree. These are: {phrases}")
            continue
        span = source["spans"][row]
        caption = f"The model of seed {study.seeds[0]}{', scored with each weight' if example['variants'] else ''}."
        figures.append(
            Figure(f"span-scores-{number}", f"{study.label(name)}: {span[0]} “{_words(source, span)}”", caption)
        )
        _draw(folder, figures[-1].name, example, row)
    return ReportSection("One span's scores", list(dict.fromkeys(paragraphs)), figures=figures)


def _words(side: Any, span: Any) -> str:
    return " ".join(side["words"][span[1] : span[2] + 1])


def _chosen(source: Any, wanted: str | None) -> int | None:
    """The number of the span with the wanted words, or else of the one nearest to half of the sentence."""
    spans = source["spans"]
    if wanted:
        texts = [_words(source, span).replace(" ", "").casefold() for span in spans]
        return next((row for row, text in enumerate(texts) if text == "".join(wanted.split()).casefold()), None)
    return min(range(len(spans)), key=lambda row: abs(spans[row][2] - spans[row][1] + 1 - len(source["words"]) / 2))


def _draw(folder: Path, name: str, example: Any, row: int) -> None:
    target = example["target"]
    labels = []
    for span in target["spans"]:
        label, first, last = span
        whole = f"{label}: {_words(target, span)}"
        short = f"{label}: {target['words'][first]} … {target['words'][last]}"
        labels.append((whole if len(whole) <= _LABEL_CHARACTERS or last - first < 2 else short)[:_LABEL_CHARACTERS])
    with drawing(folder, name, "score", "", height=0.8 + 0.24 * len(labels)) as axes:
        variants = example["variants"] or {"score": example["scores"]}
        for (variant, scores), colour, marker in zip(variants.items(), cycle(COLOURS), cycle(MARKERS)):
            style: Any = {"color": colour, "marker": marker, "markersize": 4, "linewidth": 1}
            variant_id = f"line{len(axes.lines)}" if example["variants"] else None  # a lone line needs no legend
            axes.plot(scores[row], range(len(labels)), label=variant, gid=variant_id, **style)
        axes.set_yticks(range(len(labels)), labels, fontsize=8.5)
        axes.set(xlim=(-0.03, 1.03), ylim=(len(labels) - 0.5, -0.5))
