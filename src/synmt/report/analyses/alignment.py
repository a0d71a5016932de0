"""Does it align? Agreement with reference pairs before, during and after fine-tuning."""

from pathlib import Path
from typing import Any

from synmt.report.figures import by_update, drawing, level, plot
from synmt.report.sections import Figure, ReportSection, Table
from synmt.report.study import Study
from synmt.report.tables import spread

_REFERENCES = {
    "valid": (
        "Span alignment against eflomal's word links, on valid",
        "A guided system is trained on the same aligner's links, so this is no independent test of it.",
    ),
    "smultron": (
        "Span alignment against SMULTRON's phrase links",
        "People made these links, on economic texts, which are outside most training data. Only the phrases that both "
        "parsers found count, and they are few. A right pair that SMULTRON does not list lowers the precision.",
    ),
}
_STAGES = ("chance", "position", "before", "after")
_TEXT = (
    "Top-1 is how often a source span's best target span is its partner, among the spans that have one. Position picks "
    "the span at the nearest relative place, and reads no word: it is the baseline to beat. Inner leaves out the "
    "whole sentence's span. Pairs and precision are of the pairs that pass the last gate."
)


def analyze(study: Study, folder: Path) -> ReportSection:
    """A table for each reference, and a figure of the validation set's."""
    tables = []
    for set_name, (title, caption) in _REFERENCES.items():
        rows = []
        for name, runs in study.runs.items():
            if set_name in runs[0].alignment:
                rows.append(_row(study.label(name), [run.alignment[set_name] for run in runs]))
        columns = ["system", "spans", *_STAGES, "inner: position", "inner: after", "pairs", "precision"]
        if rows:
            tables.append(Table(f"alignment-{set_name}", title, columns, rows, f"{study.caveats([])} {caption}"))

    # Other trees have other spans, and so other baselines.
    on_valid = {name: [run.alignment["valid"] for run in runs] for name, runs in study.runs.items()}
    first = on_valid[min(on_valid, key=lambda name: bool(study.systems[name].control_trees))][0]
    alike = {name: seeds for name, seeds in on_valid.items() if seeds[0]["position"] == first["position"]}
    figures = []
    if first["position"]["top1"] is not None:
        others = ", ".join(name for name in on_valid if name not in alike)
        caption = f"Left out, since they have other trees: {others}." if others else ""
        figures.append(Figure("alignment", "Top-1 agreement on valid during fine-tuning", caption))
        with drawing(folder, "alignment", "updates", "top-1 agreement") as axes:
            series = {name: by_update([seed["during"] for seed in seeds], "top1") for name, seeds in alike.items()}
            plot(axes, study, series)
            level(axes, "position", first["position"]["top1"])
            level(axes, "chance", first["chance"]["top1"], ":")
            axes.set_ylim(0, 1.02)
    return ReportSection("Does it align?", [_TEXT], tables=tables, figures=figures)


def _row(label: str, seeds: list[Any]) -> list[str]:
    def cell(stage: str, figure: str, digits: int = 2) -> str:
        measured = seeds[:1] if stage in ("chance", "position") else seeds
        return spread([probe[stage][figure] for probe in measured], digits)

    inner = [cell("position", "inner_top1"), cell("after", "inner_top1")]
    gate = [cell("after", "confident_pairs", 0), cell("after", "precision")]
    return [label, cell("chance", "spans", 0), *(cell(stage, "top1") for stage in _STAGES), *inner, *gate]
