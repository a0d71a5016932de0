"""The figure of each primary system's gain, cut into the steps of its ladder."""

from pathlib import Path
from textwrap import fill

from synmt.report.figures import COLOURS, GREY, drawing
from synmt.report.sections import Figure
from synmt.report.study import Study
from synmt.verdicts.answers import signed
from synmt.verdicts.comparisons import Found
from synmt.verdicts.ladder import STRUCTURE, TAGS, WORD_CLASSES, steps_of

_COLOURS = {WORD_CLASSES: COLOURS[4], TAGS: COLOURS[2], STRUCTURE: COLOURS[0]}
_WHOLE_COLOUR = "#c8c8c8"
_ROW = 0.24  # inches
_GAP = 0.6  # rows, between two systems


def ladder_figure(study: Study, found: Found, folder: Path) -> list[Figure]:
    """A waterfall for each primary system that has a rung. Without any, there is no figure."""
    ladders = {method.name: steps_of(study, method, found) for method in study.methods if method.primary}
    ladders = {name: steps for name, steps in ladders.items() if steps}
    if not ladders:
        return []
    rows = sum(len(steps) + 1 + _GAP for steps in ladders.values())
    with drawing(folder, "ladder", f"gain in {study.metric_title} over the control", "", 0.7 + _ROW * rows) as axes:
        labels: dict[float, str] = {}
        titles = []

        def bar(row: float, start: float, pair: tuple[str, str], name: str, colour: str) -> float:
            """Draws one difference from `start`, and returns where it ends."""
            result = found[pair]
            axes.barh(row, result.difference, left=start, height=0.7, color=colour)
            if result.interval:
                axes.plot([start + bound for bound in result.interval.bounds], [row, row], color="black", linewidth=1.2)
            axes.plot(start + result.difference, row, "|", color="black", markersize=7)
            labels[row] = f"{fill(name, 26)}  {signed(result.difference)}"
            return start + result.difference

        row = 0.0
        for name, steps in ladders.items():
            titles.append(len(labels))
            bar(row, 0, (name, str(study.systems[name].control)), study.shown_name(name), _WHOLE_COLOUR)
            reached = 0.0
            for number, step in enumerate(steps, 1):
                colour = _COLOURS.get(step.name, GREY)
                reached = bar(row + number, reached, step.pair, step.name, colour)
            row += len(steps) + 1 + _GAP
        axes.axvline(0, color="black", linewidth=0.8)
        axes.use_sticky_edges = False
        axes.locator_params(axis="x", nbins=5)  # long names leave the axis little room
        axes.set_yticks(list(labels), list(labels.values()), fontsize=8)
        for number in titles:
            axes.get_yticklabels()[number].set_fontweight("bold")
        axes.set_ylim(row - _GAP - 0.4, -0.6)
        axes.grid(False, axis="y")
    caption = "Each system's whole gain, and below it the steps that add up to it. Each starts where the last one ends."
    if len(study.seeds) > 1:
        caption += " A line is the 95% interval of its own bar's length."
    return [Figure("ladder", f"What helped, on {study.main_set}", caption)]
