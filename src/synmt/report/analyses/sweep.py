"""One key's values against validation BLEU (SyntAligner's Table 2 and Figure 3)."""

from pathlib import Path
from statistics import mean

from synmt.report.figures import drawing, level, plot
from synmt.report.sections import Figure, Section, Table
from synmt.report.study import Study
from synmt.report.tables import NONE, signed, spread

_LEAST_RANGE = 1.0  # of the plot, in BLEU. A closer view would show a hundredth of a point as a trend.
_ALIGNMENT = {
    "top-1": ("valid", "top1"),
    "inner top-1": ("valid", "inner_top1"),
    "SMULTRON top-1": ("smultron", "top1"),
}


def analyze(study: Study, folder: Path) -> Section:
    settings = study.settings
    name, key, values, members = (settings[k] for k in ("name", "key", "values", "members"))
    title = f"{settings['system']}: {key}"
    scores = [study.scores(member, "valid") for member in members]
    columns, caption = [key, "BLEU"], f"On valid. {study.caveats(['valid'])}"
    rows = [
        [value + study.label(member).removeprefix(member), spread(own)]
        for value, member, own in zip(values, members, scores, strict=True)
    ]
    controls = [study.systems[member].control for member in members]
    levels = {control: mean(study.scores(control, "valid")) for control in controls if control}
    if levels:
        columns.append("Δ")
        shown = ", ".join(f"{study.label(control)} at {bleu:.2f}" for control, bleu in levels.items())
        caption += f" Δ is against each row's own control: {shown}."
        for row, own, control in zip(rows, scores, controls, strict=True):
            row.append(signed(mean(own) - levels[control]) if control else NONE)
    probes = [study.reports(member, "probe") for member in members]
    by_position = []
    for column, (set_name, figure) in _ALIGNMENT.items():
        if measured := [probe[set_name] for own in probes for probe in own if set_name in probe]:
            columns.append(column)
            for row, seeds in zip(rows, probes, strict=True):
                row.append(spread([probe[set_name]["after"][figure] for probe in seeds if set_name in probe]))
            if len({probe["position"][figure] for probe in measured}) == 1:
                by_position.append(f"{column} {spread([measured[0]['position'][figure]])}")
    if by_position:
        caption += f" The position baseline has {', '.join(by_position)}."

    with drawing(folder, name, key, "validation BLEU") as axes:
        plot(axes, study, {settings["system"]: dict(enumerate(scores))}, joined=settings["numeric"])
        axes.set_xticks(range(len(values)), values)
        if levels and len(set(controls)) == 1:
            level(axes, *next(iter(levels.items())))
        low, high = axes.get_ylim()
        margin = max(_LEAST_RANGE - (high - low), 0) / 2
        axes.set_ylim(low - margin, high + margin)
    return Section(
        f"Sweep of {title}", tables=[Table(name, title, columns, rows, caption)], figures=[Figure(name, title)]
    )
