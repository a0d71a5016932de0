"""Curves on validation data: over the updates of a training, and over the values of a sweep."""

from pathlib import Path
from statistics import mean
from typing import Any

from synmt.report.figures import by_update, drawing, level, plot
from synmt.report.for_programs import write_curves
from synmt.report.sections import Figure, ReportSection, Table, spread
from synmt.report.study import Study
from synmt.verdicts.answers import NONE, signed

_LOSS = "validation cross-entropy"
_LEAST_RANGE = 1.0  # of the plot, in BLEU. A closer view would show a hundredth of a point as a trend.
_ALIGNMENT = {
    "top-1": ("valid", "top1"),
    "inner top-1": ("valid", "inner_top1"),
    "SMULTRON top-1": ("smultron", "top1"),
}


def analyze_curves(study: Study, folder: Path) -> ReportSection:
    """A figure that would have no line is left out."""
    write_curves(study, folder)
    figures = []

    def draw(name: str, title: str, systems: list[str], key: str, label: str, caption: str = "") -> None:
        series = {}
        for system in systems:
            points = by_update([run.curve for run in study.runs[system]], key)
            # A random model's loss would flatten the rest of the curve.
            if points := {x: values for x, values in points.items() if x or study.systems[system].fine_tuned}:
                series[system] = points
        if series:
            figures.append(Figure(name, f"{title}: {label}", caption))
            with drawing(folder, name, "updates", label) as axes:
                plot(axes, study, series)

    for number, (family, names) in enumerate(study.families().items(), 1):
        trained = [name for name in names if not study.systems[name].fine_tuned]
        draw(f"training-{number}", family, trained, "valid_loss", _LOSS)
    tuned = [name for name, system in study.systems.items() if system.fine_tuned]
    draw("finetuning-loss", "Fine-tuning", tuned, "valid_loss", _LOSS)
    caption = "This BLEU is computed on tokens with greedy search, so it differs from the tables."
    draw("finetuning-bleu", "Fine-tuning", tuned, "valid_bleu", "validation BLEU", caption)
    objectives: dict[str, str] = {}
    for system in study.studied:
        objectives |= system.curves
    for key, label in objectives.items():
        caption = "Each system measures this under its own settings: compare trends, not absolute values."
        draw(f"objective-{key.replace('_', '-')}", "The method's objective", list(study.systems), key, label, caption)
    seeds = ["Mean ± standard deviation over seeds, until the first seed stopped."] if len(study.seeds) > 1 else []
    return ReportSection("Learning curves", seeds, figures=figures)


def analyze_sweep(study: Study, folder: Path) -> ReportSection:
    """One key's values against the validation score (SyntAligner's Table 2 and Figure 3)."""
    sweep = study.sweep
    assert sweep
    scores = [study.scores(member, "valid") for member in sweep.members]
    labels = [study.label(member).removeprefix(member) for member in sweep.members]
    columns = {study.metric_title: list(map(spread, scores))}
    caption = f"On valid. {study.caveats(['valid'])}"

    controls = [study.systems[member].control for member in sweep.members]
    levels = {control: mean(study.scores(control, "valid")) for control in controls if control}
    if levels:
        columns["Δ"] = []
        for seeds, control in zip(scores, controls, strict=True):
            columns["Δ"].append(signed(mean(seeds) - levels[control]) if control else NONE)
        shown = ", ".join(f"{study.label(control)} at {score:.2f}" for control, score in levels.items())
        caption += f" Δ is against each row's own control: {shown}."

    by_position = []
    for column, (set_name, figure) in _ALIGNMENT.items():
        by_member = [_agreement(study, member, set_name) for member in sweep.members]
        if any(by_member):
            columns[column] = [spread([seed["after"][figure] for seed in seeds]) for seeds in by_member]
        baselines = {seed["position"][figure] for seeds in by_member for seed in seeds}
        if len(baselines) == 1:
            by_position.append(f"{column} {spread(list(baselines))}")
    if by_position:
        caption += f" The position baseline has {', '.join(by_position)}."

    with drawing(folder, sweep.name, sweep.key, f"validation {study.metric_title}") as axes:
        plot(axes, study, {sweep.system: dict(enumerate(scores))}, joined=sweep.numeric)
        axes.set_xticks(range(len(sweep.values)), sweep.values)
        if levels and len(set(controls)) == 1:
            level(axes, *next(iter(levels.items())))
        low, high = axes.get_ylim()
        margin = max(_LEAST_RANGE - (high - low), 0) / 2
        axes.set_ylim(low - margin, high + margin)

    title = f"{sweep.system}: {sweep.key}"
    rows = [
        [value + label, *cells] for value, label, *cells in zip(sweep.values, labels, *columns.values(), strict=True)
    ]
    table = Table(sweep.name, title, [sweep.key, *columns], rows, caption)
    return ReportSection(f"Sweep of {title}", tables=[table], figures=[Figure(sweep.name, title)])


def _agreement(study: Study, system: str, set_name: str) -> list[dict[str, Any]]:
    return [run.alignment[set_name] for run in study.runs[system] if set_name in run.alignment]
