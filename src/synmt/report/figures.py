"""Drawing, in one style, to SVG and PDF files that are the same bytes on every run."""

import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from statistics import mean, stdev
from textwrap import fill
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from synmt.report.study import Study

# The first seven are Okabe and Ito's, which stay apart for colour-blind readers. Markers do the same in print.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#8C564B", "#7F7F7F", "#9467BD")
GREY, MARGIN_COLOUR = "#777777", "#e4ecf2"
MARKERS = "osD^vPX<>"
_STYLE: Any = {
    "font.size": 10,
    "text.parse_math": False,
    "svg.hashsalt": "synmt",
    "svg.fonttype": "none",
    "pdf.fonttype": 42,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
    "grid.color": "#e6e6e6",
}
_WIDTH, _PLOT_HEIGHT, _LEGEND_ROW = 4.8, 2.9, 0.2  # inches

# For each x, the value of each seed.
Series = Mapping[float, Sequence[float]]


@contextmanager
def drawing(folder: Path, name: str, x_label: str, y_label: str, height: float = _PLOT_HEIGHT) -> Iterator[Axes]:
    """Axes to draw on. Afterwards the figure gets its legend, and is saved under `figures/`."""
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", message="Glyph .* missing")  # the SVG leaves such text to the viewer's fonts
        figure = Figure(figsize=(_WIDTH, height), layout="constrained")
        axes = figure.add_subplot(xlabel=x_label, ylabel=fill(y_label, 30))
        yield axes
        # Not `get_legend_handles_labels`, which hides a name that starts with an underscore.
        if handles := [line for line in axes.lines if line.get_gid()]:
            labels = [fill(str(line.get_label()), 50) for line in handles]
            columns = 2 if max(map(len, labels)) <= 24 else 1
            rows = sum(1 + label.count("\n") for label in labels)
            figure.set_figheight(height + _LEGEND_ROW * -(-rows // columns))
            figure.legend(handles, labels, loc="outside lower center", ncols=columns, frameon=False, fontsize=9)
        (folder / "figures").mkdir(parents=True, exist_ok=True)
        figure.savefig(folder / "figures" / f"{name}.svg", metadata={"Date": None, "Creator": None})
        figure.set_layout_engine(None)  # laid out once is enough, and half of the time
        figure.savefig(folder / "figures" / f"{name}.pdf", metadata={"CreationDate": None})


def line_style(axes: Axes, study: Study, name: str, plain: bool = False) -> dict[str, Any]:
    """A system's colour and marker, which are the same in every figure, and its entry in the legend."""
    system = study.systems[name]
    return {
        "color": COLOURS[system.number % len(COLOURS)],
        "marker": MARKERS[system.number % len(MARKERS)],
        "markersize": 4,
        "label": system.plain_name if plain else study.label(name),
        "gid": f"line{len(axes.lines)}",
    }


def plot(axes: Axes, study: Study, series: Mapping[str, Series], joined: bool = True, plain: bool = False) -> None:
    """A line for each system, with the standard deviation over seeds as bars. `plain` names it without its size."""
    for name, points in series.items():
        style, means = line_style(axes, study, name, plain), [mean(values) for values in points.values()]
        axes.plot(list(points), means, markevery=len(points) // 12 + 1, linewidth=1.4 * joined, **style)
        if deviations := {x: stdev(values) for x, values in points.items() if len(values) > 1}:
            centres, bars = [mean(points[x]) for x in deviations], list(deviations.values())
            axes.errorbar(list(deviations), centres, bars, fmt="none", ecolor=style["color"], alpha=0.5)


def level(axes: Axes, name: str, value: float, style: str = "--") -> None:
    """A horizontal line with a name in the legend."""
    axes.axhline(value, color="#666666", linestyle=style, linewidth=1, label=name, gid=f"line{len(axes.lines)}")


def by_update(histories: Sequence[Sequence[Mapping[str, Any]]], key: str) -> Series:
    """One figure of each seed's validations, for as long as every seed has it."""
    points: dict[float, list[float]] = {}
    for history in histories:
        for record in history:
            if record.get(key) is not None:
                points.setdefault(record["update"], []).append(record[key])
    return {update: points[update] for update in sorted(points) if len(points[update]) == len(histories)}
