"""`bleu.tsv`, `bleu.json`, `tables.md` and `run.json`."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from synmt.files import replacing, write_json, write_lines

FORMAT = 1
METRICS = {"bleu": "BLEU", "chrf": "chrF"}


class RunResult(NamedTuple):
    system: str
    seed: int
    parameters: int
    scores: Mapping[str, Mapping[str, Any]]  # by set
    notes: Mapping[str, Sequence[str]]  # by set: what a reader of the score must know


def write_results(runs: Sequence[RunResult], reports: Mapping[str, Any], folder: Path) -> str:
    """Returns a summary for the terminal."""
    table = pd.DataFrame(
        {
            "system": run.system,
            "seed": run.seed,
            "test_set": test_set,
            "input": "normal",
            **{metric: scores[metric] for metric in METRICS},
            "parameters": run.parameters,
            "note": "; ".join(run.notes[test_set]),
            **{f"{metric}_signature": scores[f"{metric}_signature"] for metric in METRICS},
        }
        for run in runs
        for test_set, scores in run.scores.items()
    )
    with replacing(folder / "bleu.tsv") as temporary:
        table.to_csv(temporary, sep="\t", index=False, float_format="%.2f", lineterminator="\n")
    means: dict[str, dict[str, float]] = {}
    for (system, test_set), rows in table.groupby(["system", "test_set"], sort=False):
        means.setdefault(str(system), {})[str(test_set)] = round(rows["bleu"].mean(), 2)
    write_json(folder / "bleu.json", means)
    write_json(folder / "run.json", {"format": FORMAT, "jobs": reports})
    with replacing(folder / "tables.md") as temporary:
        write_lines(temporary, _page(table))
    return f"\nBLEU\n{_summary(table, 'bleu').to_string(index=False)}\n\nThe tables are in {folder}/.\n"


def _summary(table: pd.DataFrame, metric: str) -> pd.DataFrame:
    """A row for each system and a column for each set."""
    rows = []
    for system, own in table.groupby("system", sort=False):
        scores = own.groupby("test_set", sort=False)[metric]
        notes = "; ".join(dict.fromkeys(note for cell in own["note"] for note in cell.split("; ") if note))
        cells = [_mean(values) for _, values in scores]
        rows.append([str(system) + (f" ({notes})" if notes else ""), f"{own['parameters'].iloc[0]:,}", *cells])
    return pd.DataFrame(rows, columns=["system", "parameters", *table["test_set"].unique()])


def _mean(values: "pd.Series[float]") -> str:
    return f"{values.mean():.2f}" + (f" ± {values.std():.2f}" if len(values) > 1 else "")


def _page(table: pd.DataFrame) -> list[str]:
    seeds = table["seed"].nunique()
    lines = [
        "# Results",
        "",
        f"Mean ± standard deviation over {seeds} seeds."
        if seeds > 1
        else "One seed: these tables cannot tell a real difference between systems from chance.",
    ]
    for metric, title in METRICS.items():
        summary = _summary(table, metric)
        rule = "|---" + "|--:" * (len(summary.columns) - 1) + "|"
        lines += [
            "",
            f"## {title}",
            "",
            _row(list(summary.columns)),
            rule,
            *map(_row, summary.to_numpy().tolist()),
        ]
        lines += ["", f"Detokenised and cased: `{table[f'{metric}_signature'].iloc[0]}`"]
    return lines


def _row(cells: Sequence[str]) -> str:
    return "| " + " | ".join(re.sub(r"[\\`*_\[\]<>|&~$]", r"\\\g<0>", cell) for cell in cells) + " |"
