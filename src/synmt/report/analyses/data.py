"""The data report: pairs kept and dropped by reason, lengths, and flat trees."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from synmt.files import read_json
from synmt.report.sections import Section, Table
from synmt.report.study import Study

Reports = Mapping[str, Any]  # by job


def analyze(study: Study, folder: Path) -> Section:
    reports = {name: read_json(path) for name, path in study.inputs.items()}
    tables = [_pairs(reports), _held_out(reports, study.sets), _lengths(reports["describe"]), _trees(reports)]
    bpe = reports["bpe"]
    paragraphs = [f"BPE has {bpe['merges']:,} merges, and the vocabulary {bpe['vocabulary']:,} entries."]
    paragraphs += [
        f"The {name.rpartition('/')[2]} parser was trained here. Its labelled F1 on held-out trees of its own "
        f"treebank is {report['labelled_f1']:.1f}."
        for name, report in reports.items()
        if "labelled_f1" in report
    ]
    return Section("Data", paragraphs, tables=[table for table in tables if table.rows])


def _pairs(reports: Reports) -> Table:
    split, subwords = reports["split"], reports["subwords/train"]
    counts = {
        "read": reports["tokenize/train"]["pairs"],
        **{f"held out for {name}": count for name, count in split["held_out"].items()},
        **{f"dropped: {reason}": count for reason, count in (split["dropped"] | subwords["dropped"]).items()},
        "kept": subwords["kept"],
    }
    rows = [[name, f"{count:,}", f"{count / counts['read']:.1%}"] for name, count in counts.items()]
    return Table("data-pairs", "Training pairs", ["", "pairs", "share"], rows, "All systems train on the kept pairs.")


def _held_out(reports: Reports, sets: list[str]) -> Table:
    rows = []
    for name in sets:
        own = reports["describe"][name]
        pairs = reports[f"subwords/{name}"]["kept"]
        rows.append([name, f"{pairs:,}", f"{own['in_training']:,}", f"{own['round_trip_bleu']:.1f}"])
    caption = (
        "The last column is the BLEU of the references themselves after tokenising, casing, BPE and the way back: "
        "what a perfect model would score."
    )
    return Table("data-sets", "Scored sets", ["set", "pairs", "sources in training", "round-trip BLEU"], rows, caption)


def _lengths(described: Reports) -> Table:
    rows = []
    for name, report in described.items():
        for side, units in report["lengths"].items():
            words, subwords = units["words"], units["subwords"]
            counts = [f"{words['total']:,}", f"{words['mean']:.1f}", *(str(words[k]) for k in ("median", "p95", "max"))]
            rows.append([name, side, *counts, f"{subwords['mean']:.1f}", str(subwords["max"])])
    columns = ["set", "side", "words", "mean", "median", "95%", "longest", "mean subwords", "most subwords"]
    return Table("data-lengths", "Lengths", columns, rows, text_columns=2)


def _trees(reports: Reports) -> Table:
    rows = [
        [*name.split("/")[1:], f"{report['sentences']:,}", f"{report['flat_trees']:,}"]
        for name, report in sorted(reports.items())
        if name.startswith("trees/")
    ]
    caption = "A sentence that the parser fails on, or that is too long for it, gets a flat tree."
    return Table("data-trees", "Trees", ["trees", "side", "set", "sentences", "flat trees"], rows, caption, 3)
