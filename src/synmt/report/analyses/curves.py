"""Learning curves, and cross-entropy, the method's own loss and BLEU over fine-tuning (SyntAligner's Figure 5)."""

from pathlib import Path

from synmt.report.figures import by_update, drawing, plot
from synmt.report.sections import Figure, ReportSection
from synmt.report.study import Study

_LOSS = "validation cross-entropy"


def analyze(study: Study, folder: Path) -> ReportSection:
    """A figure that would have no line is left out."""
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
    caption = "Greedy search, scored on tokens: not the tables' BLEU."
    draw("finetuning-bleu", "Fine-tuning", tuned, "valid_bleu", "validation BLEU", caption)
    objectives: dict[str, str] = {}
    for system in study.studied:
        objectives |= system.curves
    for key, label in objectives.items():
        caption = "Each system measures this under its own settings: compare trends, not heights."
        draw(f"objective-{key.replace('_', '-')}", "The method's objective", list(study.systems), key, label, caption)
    seeds = ["Means and standard deviations, until the first seed stopped."] if len(study.seeds) > 1 else []
    return ReportSection("Learning curves", seeds, figures=figures)
