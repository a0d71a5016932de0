"""The data report: pairs kept and dropped by reason, lengths, and flat trees."""

from pathlib import Path
from typing import Any

from synmt.base.files import read_json
from synmt.report.sections import ReportSection, Table
from synmt.report.study import DataReports, Study


def analyze_data(study: Study, folder: Path) -> ReportSection:
    """Needs no trained system."""
    reports = study.data
    assert reports
    paragraphs = []
    if reports.bpe:
        bpe = read_json(reports.bpe.path)
        paragraphs.append(
            f"The subwords have {bpe['merges']:,} merges, and the vocabulary {bpe['vocabulary']:,} entries."
        )
    for by_side in reports.parsers.values():
        for side, report in by_side.items():
            if (f1 := read_json(report.path).get("labelled_f1")) is not None:
                paragraphs.append(
                    f"The {side} parser was trained here. Its labelled F1 on held-out trees of its own treebank is "
                    f"{f1:.1f}."
                )
    tables = [
        _pairs(reports, study.described["train"]["notes"]),
        _held_out(reports, study),
        _lengths(study.described),
        _trees(reports),
        _unknown_characters(study.described),
    ]
    return ReportSection("Data", paragraphs, tables=[table for table in tables if table.rows])


def _pairs(reports: DataReports, notes: list[str]) -> Table:
    split, subwords = read_json(reports.split.path), read_json(reports.subwords["train"].path)
    counts = {"read": read_json(reports.tokenize.path)["pairs"]}
    counts |= {f"held out for {name}": count for name, count in split["held_out"].items()}
    counts |= {f"dropped: {reason}": count for reason, count in (split["dropped"] | subwords["dropped"]).items()}
    counts["kept"] = subwords["kept"]
    rows = [[name, f"{count:,}", f"{count / counts['read']:.1%}"] for name, count in counts.items()]
    caption = " ".join(
        ["Systems train on the kept pairs, or on one of `training_sizes`.", *(f"Note: {note}." for note in notes)]
    )
    return Table("data-pairs", "Training pairs", ["", "pairs", "share"], rows, caption)


def _held_out(reports: DataReports, study: Study) -> Table:
    rows = []
    for name in study.sets:
        figures, pairs = study.described[name], read_json(reports.subwords[name].path)["kept"]
        rows.append([name, f"{pairs:,}", f"{figures['in_training']:,}", f"{figures['round_trip_bleu']:.1f}"])
    caption = (
        "Pairs whose source is in the training data are not scored. The last column is the BLEU of the references "
        "themselves after tokenisation, casing and BPE are applied and undone. A perfect model would get this score."
    )
    return Table("data-sets", "Scored sets", ["set", "pairs", "sources in training", "round-trip BLEU"], rows, caption)


def _lengths(described: dict[str, Any]) -> Table:
    rows = []
    for name, report in described.items():
        for side, units in report["lengths"].items():
            words, subwords = units["words"], units["subwords"]
            counts = [f"{words['total']:,}", f"{words['mean']:.1f}", *(str(words[k]) for k in ("median", "p95", "max"))]
            rows.append([name, side, *counts, f"{subwords['mean']:.1f}", str(subwords["max"])])
    columns = ["set", "side", "words", "mean", "median", "95%", "longest", "mean subwords", "most subwords"]
    return Table("data-lengths", "Lengths", columns, rows, text_columns=2)


def _trees(reports: DataReports) -> Table:
    rows = []
    for source, by_side in reports.trees.items():
        for side, by_set in by_side.items():
            for name, report in by_set.items():
                figures = read_json(report.path)
                rows.append([source, side, name, f"{figures['sentences']:,}", f"{figures['flat_trees']:,}"])
    caption = "A sentence that the parser fails on, or that is too long for it, gets a flat tree."
    return Table("data-trees", "Trees", ["trees", "side", "set", "sentences", "flat trees"], sorted(rows), caption, 3)


def _unknown_characters(described: dict[str, Any]) -> Table:
    rows = []
    for name, report in described.items():
        for system, by_side in report.get("unknown_characters", {}).items():
            rows.append([system, name, f"{by_side['source']:,}", f"{by_side['target']:,}"])
    title, caption = "Characters that a published model lacks", "The model can neither read nor write these characters."
    return Table("data-characters", title, ["system", "set", "source", "target"], sorted(rows), caption, 2)
