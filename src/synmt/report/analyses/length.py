"""BLEU by the source's length (Currey and Heafield's Figure 1)."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from synmt.evaluation.metrics import bleu
from synmt.report.figures import drawing, plot
from synmt.report.sections import Figure, ReportSection, Table
from synmt.report.study import Study
from synmt.report.tables import spread

_BUCKETS = 5


def analyze(study: Study, folder: Path) -> ReportSection:
    """One table, and a figure for each family of systems."""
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
