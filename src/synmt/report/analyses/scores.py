"""Scores by system, by input at test time and by length, and the files that other programs read."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from synmt.base.files import output_name, write_json
from synmt.evaluation.metrics import bleu
from synmt.evaluation.significance import LEVEL, Comparison, compare_systems
from synmt.report.figures import drawing, plot
from synmt.report.sections import Figure, ReportSection, Table, spread, spreadsheet_text
from synmt.report.study import Study

_MARKS = (
    "↑ and ⇑ mark a gain over the system's baseline (the model that it starts from, or else the plain one with its "
    "settings) at p < 0.05 and 0.01 by the sign test, in every seed and with Holm's correction; ↓ and ⇓ a loss. That "
    "test sees neither the luck of training nor the effect of more updates; the verdict does."
)
_SHOWN = {"normal": "parse", "words": "words", "empty": "null parse"}
_BUCKETS = 5


def analyze_scores(study: Study, folder: Path) -> ReportSection:
    """Every system's scores (SyntAligner's Table 1), also as `bleu.tsv` and `bleu.json` for other programs."""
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


def analyze_inputs(study: Study, folder: Path) -> ReportSection:
    """Models that read parses, with other input at test time (Currey and Heafield's Tables 2 and 3)."""
    scores, weights = [], []
    for name, system in study.systems.items():
        for given, shown in _SHOWN.items():
            if not study.scores(name, "valid", given):
                continue
            start = [study.label(name), " + ".join("words" if s == "words" else shown for s in system.streams)]
            scores.append([*start, *(spread(study.scores(name, set_name, given)) for set_name in study.sets)])
            on_second = [_second_encoders_weights(study, name, output_name(set_name, given)) for set_name in study.sets]
            if any(on_second):
                weights.append([*start, *map(spread, on_second)])
    columns, caveats = ["system", "input", *study.sets], study.caveats(study.sets)
    if any("unlex" in system.streams for system in study.systems.values()):
        caveats += " An encoder of unlexicalised parses knows no word, so it reads each as the unknown token."
    tables = [Table("inputs", "BLEU by input at test time", columns, scores, caveats, text_columns=2)]
    if weights:
        caption = "The mean attention over encoders, while the decoder reads the references. 0.5 is an even split."
        title = "The decoder's weight on the second encoder"
        tables.append(Table("encoder-weight", title, columns, weights, caption, text_columns=2))
    text = (
        "Each model was trained with parses, and is here also given the plain words or the null parse in their place. "
        "A drop shows that it relies on that input, not that it uses the syntax in it: control trees test that."
    )
    return ReportSection("Without the parser", [text], tables=tables)


def _second_encoders_weights(study: Study, system: str, output: str) -> list[float]:
    figures = [run.decoding[output] for run in study.runs[system]]
    return [seed["encoder_weights"][-1] for seed in figures if "encoder_weights" in seed]


def analyze_length(study: Study, folder: Path) -> ReportSection:
    """BLEU by the source's length (Currey and Heafield's Figure 1)."""
    set_name = study.main_set
    buckets = length_buckets(np.array([len(line.split()) for line in study.lines(set_name, "source.words")]))
    sizes = [f"{members.sum():,}" for members in buckets.values()]
    scores, rows = {}, [["sentences", *sizes]]
    for name in study.systems:
        counts = study.counts(name, set_name)
        scores[name] = [bleu(counts[:, members].sum(1)).tolist() for members in buckets.values()]
        rows.append([study.label(name), *map(spread, scores[name])])
    caption = f"{study.caveats([set_name])} Buckets are cut at the fifths of the set. BLEU of few sentences is noisy."
    table = Table("length", f"BLEU on {set_name} by source words", ["system", *buckets], rows, caption)

    figures = []
    for number, (family, names) in enumerate(study.families().items(), 1):
        figures.append(Figure(f"length-{number}", f"{family}: BLEU on {set_name} by source length"))
        with drawing(folder, figures[-1].name, "source words (sentences)", "BLEU") as axes:
            plot(axes, study, {name: dict(enumerate(scores[name])) for name in names})
            axes.set_xticks(range(len(buckets)), [f"{words}\n({n})" for words, n in zip(buckets, sizes, strict=True)])
    return ReportSection("Sentence length", tables=[table], figures=figures)


def length_buckets(lengths: NDArray[np.int64]) -> dict[str, NDArray[np.bool_]]:
    """Each bucket's range of lengths, and which sentences are in it."""
    tops = np.unique(np.quantile(lengths, np.arange(1, _BUCKETS + 1) / _BUCKETS, method="inverted_cdf"))
    buckets = {}
    for number in range(len(tops)):
        members = np.searchsorted(tops, lengths) == number
        low, high = lengths[members].min(), lengths[members].max()
        buckets[f"{low}–{high}" if low < high else str(low)] = members
    return buckets
