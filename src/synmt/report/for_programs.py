"""The answers and the learning curves as files for other programs, above all for `dvc metrics` and `dvc plots`."""

import math
from collections.abc import Sequence
from pathlib import Path
from statistics import fmean
from typing import Any

from synmt.base.files import write_json
from synmt.report.figures import by_update
from synmt.report.study import Study
from synmt.verdicts.answers import Answer, bounds
from synmt.verdicts.comparisons import Found
from synmt.verdicts.ladder import Pair, steps_of

# DVC fails on a plot without a row.
_NO_GAINS = [{"system": "no primary system", "difference": 0}]
_NO_CURVES = [{"system": "no trained system", "update": 0, "valid_loss": None}]


def write_answers(study: Study, answers: Sequence[Answer], found: Found, folder: Path) -> None:
    """`answers.json` has every method. The primary ones are also in `gains.json` and in `plots/gains.json`."""
    entries, metrics, points = [], {}, []
    for method, given in zip(study.methods, answers, strict=True):
        pair = (method.name, str(method.control))
        entry: dict[str, Any] = {"system": method.plain_name, "train_pairs": study.train_pairs(method.name)}
        entry |= {"answer": given.word, "primary": method.primary, "set": study.main_set, "metric": study.metrics[0]}
        entry |= _figures(study, pair, found)
        entry["steps"] = []
        for step in steps_of(study, method, found):
            entry["steps"].append({"step": step.name, **_figures(study, step.pair, found)})
        entry["text"] = given.text
        entries.append(entry)
        if method.primary:
            metrics[method.name] = {"answer": given.word}
        if method.primary and pair in found:
            metrics[method.name] |= {"difference": entry["difference"], "interval": bounds(found[pair].interval)}
            low, high = entry["interval"] or (None, None)
            points.append({"system": method.name, "difference": entry["difference"], "low": low, "high": high})
    write_json(folder / "answers.json", entries)
    write_json(folder / "gains.json", metrics)
    write_json(folder / "plots" / "gains.json", points or _NO_GAINS)


def _figures(study: Study, pair: Pair, found: Found) -> dict[str, Any]:
    if not (result := found.get(pair)):
        return dict.fromkeys(("against", "difference", "interval", "verdict"))
    return {
        "against": study.systems[pair[1]].plain_name,
        "difference": round(result.difference, 2),
        "interval": [round(bound, 2) for bound in result.interval.bounds] if result.interval else None,
        "verdict": result.verdict,
    }


def write_curves(study: Study, folder: Path) -> None:
    """`plots/curves.json` has each system's validation loss, as the mean over its seeds."""
    points: list[dict[str, Any]] = []
    for name, system in study.systems.items():
        for update, losses in by_update([run.curve for run in study.runs[name]], "valid_loss").items():
            if (update or system.fine_tuned) and math.isfinite(loss := fmean(losses)):
                points.append({"system": name, "update": update, "valid_loss": round(loss, 4)})
    write_json(folder / "plots" / "curves.json", points or _NO_CURVES)
