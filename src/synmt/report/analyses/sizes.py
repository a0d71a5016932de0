"""Does a gain survive more data? Scores and gains against the number of training pairs."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from matplotlib.axes import Axes

from synmt.report.figures import MARGIN_COLOUR, Series, drawing, line_style, plot
from synmt.report.sections import Figure, ReportSection
from synmt.report.study import Study
from synmt.verdicts.comparisons import compare

_APART = 1.05  # each method's points stand so many times further right than the last one's, so that bars do not hide


def analyze_sizes(study: Study, folder: Path) -> ReportSection:
    """Both figures are for the main set and the deciding metric."""
    set_name, metric = study.main_set, study.metric_title
    by_plain_name: dict[str, list[str]] = {}
    for system in study.studied:
        by_plain_name.setdefault(system.plain_name, []).append(system.name)

    with _against_size(study, folder, "size-scores", metric) as axes:
        series: dict[str, Series] = {}
        for names in by_plain_name.values():
            series[names[0]] = {study.train_pairs(name): study.scores(name, set_name) for name in names}
        plot(axes, study, series, plain=True)
    figures = [Figure("size-scores", f"{metric} on {set_name} by training size", study.caveats([set_name]))]

    found = compare(study, set_name)
    gains = {}
    for names in by_plain_name.values():
        pairs = [(name, str(study.systems[name].control)) for name in names if study.systems[name].is_method]
        if results := {study.train_pairs(pair[0]): found[pair] for pair in pairs if pair in found}:
            gains[names[0]] = results
    if gains:
        with _against_size(study, folder, "size-gains", f"difference in {metric}") as axes:
            axes.axhspan(-study.margin, study.margin, color=MARGIN_COLOUR, linewidth=0, zorder=0)
            axes.axhline(0, color="black", linewidth=0.8)
            for name, results in gains.items():
                style, places = line_style(axes, study, name, plain=True), []
                for size, result in results.items():
                    beside = [other for other in gains if size in gains[other]]
                    places.append(size * _APART ** (beside.index(name) - (len(beside) - 1) / 2))
                    if result.interval:
                        axes.vlines(places[-1], *result.interval.bounds, color=style["color"], alpha=0.5)
                axes.plot(places, [result.difference for result in results.values()], **style)
        caption = "Each point is a method's score minus its control's. Bars are 95% intervals. The band is the margin."
        figures.append(Figure("size-gains", f"Gain on {set_name} by training size", caption))
    return ReportSection("Training size", figures=figures, folded=False)


@contextmanager
def _against_size(study: Study, folder: Path, name: str, y_label: str) -> Iterator[Axes]:
    with drawing(folder, name, "training pairs", y_label) as axes:
        yield axes
        sizes = sorted(set(map(study.train_pairs, study.systems)))
        axes.set_xscale("log")
        axes.set_xticks(sizes, [f"{size:,}" for size in sizes])
        axes.minorticks_off()
