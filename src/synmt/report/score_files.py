"""`bleu.tsv` and `bleu.json`: every score, for other programs to read."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd

from synmt.files import write_json
from synmt.report.study import Study
from synmt.report.tables import spreadsheet_text


def write_scores(study: Study, folder: Path) -> None:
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
        for name in (name for name in study.systems if number < study.seed_count(name)):
            for stem, scores in study.reports(name, "score")[number].items():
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
                    "parameters": study.reports(name, "training")[number]["parameters"],
                    "note": "; ".join([*study.system_notes(name, [set_name]), *set_notes[set_name]]),
                } | scores
