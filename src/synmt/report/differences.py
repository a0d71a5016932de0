"""A figure of every comparison: its seeds' differences in BLEU, their mean and its interval."""

from collections.abc import Mapping
from pathlib import Path
from textwrap import fill

from synmt.evaluation.verdicts import Comparison
from synmt.report.figures import COLOURS, drawing
from synmt.report.sections import Figure
from synmt.report.study import Study

_LINE = 0.17  # inches


def differences(study: Study, found: Mapping[tuple[str, str], Comparison], folder: Path) -> Figure:
    set_name = study.main_set
    labels = [f"{fill(study.label(system), 34)}\n{fill(f'− {other}', 34)}" for system, other in found]
    height = 0.8 + _LINE * len(labels) * max(1 + label.count("\n") for label in labels)
    with drawing(folder, "differences", "difference in BLEU", "", height) as axes:
        axes.axvline(0, color="black", linewidth=0.8)
        for row, (pair, result) in enumerate(found.items()):
            if interval := result.interval:
                axes.plot([interval.low, interval.high], [row, row], color=COLOURS[0], linewidth=1.4)
            system, other = (study.scores(name, set_name)[: result.seeds] for name in pair)
            seeds = [ours - theirs for ours, theirs in zip(system, other, strict=True)]
            axes.plot(seeds, [row] * len(seeds), "|", color=COLOURS[1], markersize=10)
            axes.plot(result.difference, row, "o", color=COLOURS[0], markersize=5)
        axes.set_yticks(range(len(labels)), labels, fontsize=8.5)
        axes.set_ylim(len(labels) - 0.5, -0.5)
    caption = "A tick is a seed, and a dot their mean. A line is the 95% interval over seeds, before the correction."
    return Figure("differences", f"Against controls, on {set_name}", caption)
