"""Each tuned system's trials, its choice, and its best validation score against the number of trials."""

from pathlib import Path
from typing import Any

from matplotlib.ticker import MaxNLocator

from synmt.base.files import read_json
from synmt.config.systems import show
from synmt.report.figures import drawing, plot
from synmt.report.sections import Figure, ReportSection, Table, spread
from synmt.report.study import Study
from synmt.verdicts.answers import NONE

_SCORE = "Its BLEU is for a beam of 5, with the length penalty that is best on the validation set."


def analyze_tuning(study: Study, folder: Path) -> ReportSection:
    """A choice at the edge of the space, and a trial that diverged, each get a warning."""
    choices = {name: read_json(study.choices[name].path) for name in study.systems}
    paragraphs, warnings = [], []
    for name, choice in choices.items():
        system = study.shown_name(name)
        values = ", ".join(f"{key} {show(value)}" for key, value in choice["values"].items())
        paragraphs.append(f"{system} uses the settings of trial {choice['trial']}: {values}.")
        if choice["at_edge"]:
            warnings.append(
                f"The choice for {system} lies at the edge of the search space in {', '.join(choice['at_edge'])}. "
                "A wider range in tuning.space may find better settings."
            )
        if diverged := [str(trial["trial"]) for trial in choice["trials"] if "valid_bleu" not in trial]:
            warnings.append(f"These trials of {system} diverged, and could not be chosen: {', '.join(diverged)}.")

    with drawing(folder, "tuning", "trials", "best validation BLEU so far") as axes:
        plot(axes, study, {name: _best_so_far(choice["trials"]) for name, choice in choices.items()})
        axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    caption = f"If a line still rises at its end, more trials may help that system. {_SCORE}"
    figure = Figure("tuning", "The best trial against the number of trials", caption)
    return ReportSection("Tuning", paragraphs, tables=[_table(choices)], figures=[figure], warnings=warnings)


def _best_so_far(trials: list[dict[str, Any]]) -> dict[float, list[float]]:
    scores, best = [], {}
    for trial in trials:
        if "valid_bleu" in trial:
            scores.append(trial["valid_bleu"])
        if scores:
            best[trial["trial"]] = [max(scores)]
    return best


def _table(choices: dict[str, Any]) -> Table:
    keys = sorted({key for choice in choices.values() for key in choice["values"]})
    rows = []
    for name, choice in choices.items():
        for trial in choice["trials"]:
            is_chosen = trial["trial"] == choice["trial"]
            row = [name, "; ".join(["chosen"] * is_chosen + trial["notes"]), str(trial["trial"])]
            row += [show(trial["values"][key]) if key in trial["values"] else NONE for key in keys]
            rows.append([*row, spread([trial.get("valid_bleu")]), spread([trial.get("valid_loss")], digits=3)])
    caption = f"Each trial is one training, with a seed that the study does not use. {_SCORE}"
    columns = ["system", "note", "trial", *keys, "valid BLEU", "valid loss"]
    return Table("tuning", "The trials", columns, rows, caption, text_columns=2)
