"""Every system's scores (SyntAligner's Table 1), also as `bleu.tsv` and `bleu.json` for other programs."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd

from synmt.base.files import write_json
from synmt.evaluation.significance import LEVEL
from synmt.evaluation.verdicts import Comparison, compare_systems
from synmt.report.sections import ReportSection, Table
from synmt.report.study import Study
from synmt.report.tables import spread, spreadsheet_text

_MARKS = (
    "↑ and ⇑ mark a gain over the system's baseline (the model that it starts from, or else the plain one with its "
    "settings) at p < 0.05 and 0.01 by the sign test, in every seed and with Holm's correction; ↓ and ⇓ a loss. That "
    "test sees neither the luck of training nor the effect of more updates; the verdict does."
)


def analyze(study: Study, folder: Path) -> ReportSection:
    """One table for each metric, without the systems of sweeps."""
    _write_for_programs(study, folder)
    names = [name for name, system in study.systems.items() if not system.swept]
    figures = study.runs[names[0]][0].scores["valid"]
    marks = {set_name: _marks(study, names, set_name) for set_name in study.sets}

    def table(metric: str, title: str, caption: str) -> Table:
        rows = []
        for name in names:
            cells = [spread(study.scores(name, set_name, metric=metric)) for set_name in study.sets]
            if metric == "bleu":
                cells = [cell + marks[set_name].get(name, "") for cell, set_name in zip(cells, study.sets, strict=True)]
            rows.append([study.label(name), *cells, _parameters(study, name)])
        caption = f"{study.caveats(study.sets)} {caption}"
        return Table(metric.replace("_", "-"), title, ["system", *study.sets, "parameters"], rows, caption)

    in_training = "Parameters in brackets are used in training only."
    tables = [
        table("bleu", "BLEU", f"{_MARKS} {in_training} Detokenised: {figures['bleu_signature']}"),
        table("chrf", "chrF", f"Detokenised: {figures['chrf_signature']}"),
    ]
    for metric in figures:
        if metric.startswith("bleu_") and metric != "bleu_signature":
            title = f"BLEU, {metric.removeprefix('bleu_')}"
            if "case:lc" in figures["bleu_signature"] and "lowercased" not in title:
                title += ", lowercased"
            tables.append(table(metric, title, "On synmt's tokens, for comparing with papers that report it so."))
    return ReportSection("Scores", tables=tables)


def _parameters(study: Study, system: str) -> str:
    report = study.runs[system][0].training
    extra = report["training_parameters"] - report["parameters"]
    return f"{report['parameters']:,}" + (f" (+{extra:,})" if extra else "")


def _marks(study: Study, names: list[str], set_name: str) -> dict[str, str]:
    baselines = {}
    for name in names:
        baseline = study.systems[name].baseline
        if baseline and not study.faults(name, [set_name]) and not study.faults(baseline, [set_name]):
            baselines[name] = baseline
    counts = [study.paired_counts(baseline, name, set_name) for name, baseline in baselines.items()]
    return dict(zip(baselines, map(_mark, compare_systems(counts)), strict=True))


def _mark(result: Comparison) -> str:
    """The sign test counts sentences, and may point against BLEU. Then there is no mark."""
    first = result.sign_tests[0]
    if result.sign_p_holm >= LEVEL or (first.rises - first.falls) * result.difference <= 0:
        return ""
    weak, strong = "↑⇑" if result.difference > 0 else "↓⇓"
    return f" {strong if result.sign_p_holm < 0.01 else weak}"


def _write_for_programs(study: Study, folder: Path) -> None:
    table = pd.DataFrame(_rows(study))
    as_text = table.assign(**{column: table[column].map(spreadsheet_text) for column in ("system", "note")})
    as_text.to_csv(folder / "bleu.tsv", sep="\t", index=False, float_format="%.2f", lineterminator="\n")
    means: dict[str, dict[str, float]] = {}
    for (system, set_name), rows in table[table["input"] == "normal"].groupby(["system", "test_set"], sort=False):
        means.setdefault(str(system), {})[str(set_name)] = round(rows["bleu"].mean(), 2)
    write_json(folder / "bleu.json", means)


def _rows(study: Study) -> Iterator[dict[str, Any]]:
    set_notes = {name: study.set_notes(name) for name in study.sets}
    for number, seed in enumerate(study.seeds):
        runs = {name: runs[number] for name, runs in study.runs.items() if number < len(runs)}
        for name, run in runs.items():
            for stem, scores in run.scores.items():
                if study.systems[name].swept and stem != "valid":
                    continue
                set_name, _, given = stem.partition(".")
                yield {
                    "system": name,
                    "seed": seed,
                    "test_set": set_name,
                    "input": given or "normal",
                    "bleu": scores["bleu"],
                    "chrf": scores["chrf"],
                    "parameters": run.training["parameters"],
                    "note": "; ".join([*study.system_notes(name, [set_name]), *set_notes[set_name]]),
                } | scores
