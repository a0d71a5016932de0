"""Scores by system and by input at test time, and the files that other programs read."""

from collections.abc import Iterator
from pathlib import Path
from statistics import fmean
from typing import Any

import pandas as pd

from synmt.base.files import output_name, read_json, write_json
from synmt.plugin.registry import find_metric, metric_title
from synmt.report.sections import ReportSection, Table, spread, spreadsheet_text
from synmt.report.study import Study
from synmt.verdicts.answers import signed
from synmt.verdicts.comparisons import compare

_MARKS = {"better": " ⇑", "slightly better": " ↑", "slightly worse": " ↓", "worse": " ⇓"}
_ABOUT_MARKS = (
    "A mark is the verdict against the system's control, over both seeds and test sentences at p < 0.05: ⇑ better, ↑ "
    "slightly better (by under {margin:g}), ↓ slightly worse and ⇓ worse. Holm's correction is applied only to the "
    "primary systems."
)
_SHOWN = {"normal": "parse", "words": "words", "empty": "null parse"}
# bleu.tsv has always begun with these, and then the older papers' conventions. Later columns follow those.
_FIRST_COLUMNS = "system seed test_set input bleu chrf parameters note bleu_signature chrf_signature".split()  # noqa: SIM905


def analyze_scores(study: Study, folder: Path) -> ReportSection:
    """Every system's scores (SyntAligner's Table 1), also as `bleu.tsv` and `bleu.json` for other programs."""
    _write_for_programs(study, folder)
    names = [name for name, system in study.systems.items() if not system.swept]
    figures = study.runs[names[0]][0].scores["valid"]
    marks = {set_name: _marks(study, set_name) for set_name in study.sets}

    def table(metric: str, title: str, caption: str, digits: int = 2) -> Table:
        rows = []
        for name in names:
            cells = [spread(study.scores(name, set_name, metric=metric), digits) for set_name in study.sets]
            if metric == study.metrics[0]:
                cells = [cell + marks[set_name].get(name, "") for cell, set_name in zip(cells, study.sets, strict=True)]
            size = [str(study.train_pairs(name))] if study.has_sizes else []
            rows.append([study.label(name, plain=True), *size, *cells, _parameters(study, name)])
        columns = ["system", *(["train_pairs"] if study.has_sizes else []), *study.sets, "parameters"]
        return Table(metric.replace("_", "-"), title, columns, rows, f"{study.caveats(study.sets)} {caption}".rstrip())

    tables = []
    for metric in study.metrics:
        remarks = []
        if metric == study.metrics[0]:
            remarks += [_ABOUT_MARKS.format(margin=study.margin), "Parameters in brackets are used in training only."]
        if not find_metric(metric).higher_is_better:
            remarks.append("Lower is better.")
        if signature := figures[f"{metric}_signature"]:
            remarks.append(f"Detokenised: {signature}")
        tables.append(table(metric, metric_title(metric), " ".join(remarks)))
    for metric in filter(_is_convention, figures):
        title = f"BLEU, {metric.removeprefix('bleu_')}"
        if "case:lc" in figures["bleu_signature"] and "lowercased" not in title:
            title += ", lowercased"
        tables.append(table(metric, title, "Scored on synmt's tokens, for comparison with papers that do so."))
    too_short = "The number of translation words per reference word. Below 1, BLEU's brevity penalty applies."
    tables.append(table("length_ratio", "Length ratio", too_short, digits=3))
    tables.append(_length_penalties(study, names))
    return ReportSection("Scores", tables=tables, folded=False)


def _is_convention(figure: str) -> bool:
    return figure.startswith("bleu_") and figure != "bleu_signature"


def _parameters(study: Study, system: str) -> str:
    report = study.runs[system][0].training
    extra = report["training_parameters"] - report["parameters"]
    return f"{report['parameters']:,}" + (f" (+{extra:,})" if extra else "")


def _marks(study: Study, set_name: str) -> dict[str, str]:
    """Each system's verdict against its control."""
    marks = {}
    for (system, other), result in compare(study, set_name).items():
        if other == study.systems[system].control:
            marks[system] = _MARKS.get(result.verdict, "")
    return marks


def _length_penalties(study: Study, names: list[str]) -> Table:
    rows = []
    for name in names:
        penalties = [f"{run.decoding['valid']['length_penalty']:g}" for run in study.runs[name]]
        rows.append([study.label(name), ", ".join(penalties)])
    caption = "With `decoding.length_penalty: auto`, each model uses the length penalty with its best validation BLEU."
    return Table("length-penalty", "Length penalty", ["system", "by seed"], rows, caption)


def _write_for_programs(study: Study, folder: Path) -> None:
    table = pd.DataFrame(_rows(study))
    columns = [*_FIRST_COLUMNS, *filter(_is_convention, table.columns), "train_pairs", "length_ratio"]
    columns += [column for column in table.columns if column not in columns]
    as_text = table.assign(
        system=table["system"].map(spreadsheet_text),
        note=table["note"].map(spreadsheet_text),
        length_ratio=table["length_ratio"].map("{:.3f}".format),
    )
    as_text[columns].to_csv(folder / "bleu.tsv", sep="\t", index=False, float_format="%.2f", lineterminator="\n")
    means: dict[str, dict[str, float]] = {}
    for name, system in study.systems.items():
        sets = ["valid"] if system.swept else study.sets
        means[name] = {set_name: round(fmean(study.scores(name, set_name, metric="bleu")), 2) for set_name in sets}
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
                    "system": study.systems[name].plain_name,
                    "seed": seed,
                    "test_set": set_name,
                    "input": given or "normal",
                    "train_pairs": study.train_pairs(name),
                    "parameters": run.training["parameters"],
                    "note": "; ".join([*study.system_notes(name, [set_name]), *set_notes[set_name]]),
                    **scores,
                    "length_penalty": run.decoding[stem]["length_penalty"],
                }


def analyze_ensembles(study: Study, folder: Path) -> ReportSection:
    """Each ensemble beside the mean of its members."""
    rows = []
    for name, report in study.ensembles.items():
        for set_name, figures in read_json(report.path).items():
            members, together = study.scores(name, set_name), figures[study.metrics[0]]
            scores = [spread(members), f"{together:.2f}", signed(together - fmean(members))]
            rows.append([study.label(name), set_name, *scores, f"{figures['length_ratio']:.3f}"])
    columns = ["system", "set", "members", "ensemble", "gain", "length ratio"]
    caption = f"{study.caveats(study.sets)} An ensemble is a single system without seeds, so it gets no verdict."
    table = Table("ensembles", f"{study.metric_title} of all seeds together", columns, rows, caption, text_columns=2)
    return ReportSection("Ensembles", tables=[table])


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
        caveats += " An encoder of unlexicalised parses has no words in its vocabulary, so all are unknown to it."
    tables = [Table("inputs", f"{study.metric_title} by input at test time", columns, scores, caveats, text_columns=2)]
    if weights:
        caption = "Mean attention over the encoders, with the references as decoder input. 0.5 is an even split."
        title = "The decoder's weight on the second encoder"
        tables.append(Table("encoder-weight", title, columns, weights, caption, text_columns=2))
    text = (
        "Each model was trained with parses, and is here also given the plain words or the null parse in their place. "
        "A lower score shows that the model relies on the parse input. Only control trees show whether it uses the "
        "syntax in that input."
    )
    return ReportSection("Without the parser", [text], tables=tables)


def _second_encoders_weights(study: Study, system: str, output: str) -> list[float]:
    figures = [run.decoding[output] for run in study.runs[system]]
    return [seed["encoder_weights"][-1] for seed in figures if "encoder_weights" in seed]
