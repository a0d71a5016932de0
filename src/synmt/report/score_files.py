"""`bleu.tsv` and `bleu.json`: every score, for other programs to read."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd

from synmt.files import write_json
from synmt.report.study import Study


def write_scores(study: Study, folder: Path) -> None:
    table = pd.DataFrame(_rows(study))
    table.to_csv(folder / "bleu.tsv", sep="\t", index=False, float_format="%.2f", lineterminator="\n")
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
                    "note": "; ".join([*study.system_notes(name), *set_notes[set_name]]),
                } | scores
