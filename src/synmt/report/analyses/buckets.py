"""Scores by a sentence's length, by the depth of its tree, and by how much it is reordered."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from synmt.base.files import read_json
from synmt.report.figures import drawing, plot
from synmt.report.sections import Figure, ReportSection, Table, spread
from synmt.report.study import Study

_BUCKETS = 5


def analyze_length(study: Study, folder: Path) -> ReportSection:
    """By the source's length (Currey and Heafield's Figure 1)."""
    return _by_bucket(study, folder, "length", "source words", ReportSection("Sentence length"))


def analyze_depth(study: Study, folder: Path) -> ReportSection:
    """By the depth of the source's real tree, whichever trees a system reads."""
    text = "Depth is the maximum number of nested phrases around a source word. Deeper trees mean longer sentences too."
    return _by_bucket(study, folder, "depth", "tree depth", ReportSection("Tree depth", [text]))


def analyze_reordering(study: Study, folder: Path) -> ReportSection:
    """By how far the reference departs from the source's word order."""
    text = (
        "Reordering is the percentage of pairs of source words whose translations are in the opposite order in the "
        "reference, according to the word aligner's links. Syntax should matter most where it is high."
    )
    return _by_bucket(study, folder, "reordering", "% of word pairs reordered", ReportSection("Reordering", [text]))


def _by_bucket(study: Study, folder: Path, name: str, measure: str, section: ReportSection) -> ReportSection:
    """Adds the table and the figures to the section."""
    assert study.measures
    set_name, metric = study.main_set, study.metric_title
    members = buckets(np.array(read_json(study.measures.path)))
    sizes = [f"{inside.sum():,}" for inside in members.values()]
    scores, rows = {}, [["sentences", *sizes]]
    for system in study.systems:
        statistics = study.statistics(system, set_name)
        scores[system] = [study.metric.score(statistics[:, inside].sum(1)).tolist() for inside in members.values()]
        rows.append([study.label(system), *map(spread, scores[system])])
    title = f"{metric} on {set_name} by {measure}"
    caption = f"{study.caveats([set_name])} Buckets are split at the set's quintiles. Small buckets have noisy scores."
    section.tables.append(Table(name, title, ["system", *members], rows, caption))

    for number, (family, systems) in enumerate(study.families().items(), 1):
        section.figures.append(Figure(f"{name}-{number}", f"{family}: {title}"))
        with drawing(folder, f"{name}-{number}", f"{measure} (sentences)", metric) as axes:
            plot(axes, study, {system: dict(enumerate(scores[system])) for system in systems})
            axes.set_xticks(range(len(members)), [f"{span}\n({n})" for span, n in zip(members, sizes, strict=True)])
    return section


def buckets(values: NDArray[np.int64]) -> dict[str, NDArray[np.bool_]]:
    """Each bucket's range of values, and which sentences are in it."""
    tops = np.unique(np.quantile(values, np.arange(1, _BUCKETS + 1) / _BUCKETS, method="inverted_cdf"))
    found = {}
    for number in range(len(tops)):
        inside = np.searchsorted(tops, values) == number
        low, high = values[inside].min(), values[inside].max()
        found[f"{low}–{high}" if low < high else str(low)] = inside
    return found
