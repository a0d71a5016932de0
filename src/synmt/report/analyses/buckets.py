"""Where a method helped: scores by a sentence's length, depth, reordering, constructions or label."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from synmt.base.files import read_json
from synmt.report.figures import drawing, plot
from synmt.report.sections import Figure, ReportSection, Table, spread
from synmt.report.study import Study
from synmt.trees.constructions import CONSTRUCTIONS
from synmt.verdicts.answers import NONE, bounds, signed
from synmt.verdicts.comparisons import Mask, difference_within, unfit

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


def analyze_constructions(study: Study, folder: Path) -> ReportSection:
    """By the constructions of the source's real tree. A sentence may have several, or none."""
    section = ReportSection("Constructions")
    for set_name, file in study.measures.items():
        found = read_json(file.path)
        members = {name: np.array([name in own for own in found]) for name in CONSTRUCTIONS}
        if members := {name: inside for name, inside in members.items() if inside.any()}:
            section.tables.append(_differences(study, f"constructions-{set_name}", set_name, "construction", members))
    section.paragraphs.append(
        "Constructions are found in the parser's trees of the source, so some are missed or mistaken. This has been "
        "measured only for English and German. A sentence counts for every construction that it has."
        if section.tables
        else "The source's trees have none of the constructions that synmt looks for."
    )
    return section


def analyze_labels(study: Study, folder: Path) -> ReportSection:
    """By the labels of `data.labels`. A blank line has none."""
    section = ReportSection("Labels")
    for set_name, file in study.measures.items():
        labels = np.array(read_json(file.path))
        members = {label: labels == label for label in sorted(set(labels.tolist()) - {""})}
        section.tables.append(_differences(study, f"labels-{set_name}", set_name, "label", members))
    return section


def _differences(study: Study, name: str, set_name: str, measure: str, members: Mapping[str, Mask]) -> Table:
    """A row for each bucket and system, with its difference from its control on that bucket's sentences."""
    rows = []
    for bucket, inside in members.items():
        for system in study.studied:
            scores = study.metric.score(study.statistics(system.name, set_name)[:, inside].sum(1)).tolist()
            against = difference = interval = NONE
            if system.control and not any(unfit(study, one, set_name) for one in (system.name, system.control)):
                mean, test = difference_within(study, (system.name, system.control), set_name, inside)
                against, difference, interval = study.systems[system.control].plain_name, signed(mean), bounds(test)
            size = f"{inside.sum():,}"
            rows.append([bucket, study.label(system.name), against, size, spread(scores), difference, interval])
    metric = study.metric_title
    columns = [measure, "system", "against", "sentences", metric, f"Δ {metric}", "95% interval"]
    caption = (
        f"{study.caveats([set_name])} The intervals cover seeds and sentences, and need several seeds. They are not "
        "corrected for multiple comparisons, so about one in twenty excludes zero by chance."
    )
    return Table(name, f"Differences on {set_name} by {measure}", columns, rows, caption, text_columns=3)


def _by_bucket(study: Study, folder: Path, name: str, measure: str, section: ReportSection) -> ReportSection:
    """Adds the tables and the figures to the section."""
    set_name, metric = study.main_set, study.metric_title
    members = buckets(np.array(read_json(study.measures[set_name].path)))
    sizes = [f"{inside.sum():,}" for inside in members.values()]
    scores, rows = {}, [["sentences", *sizes]]
    for system in study.systems:
        statistics = study.statistics(system, set_name)
        scores[system] = [study.metric.score(statistics[:, inside].sum(1)).tolist() for inside in members.values()]
        rows.append([study.label(system), *map(spread, scores[system])])
    title = f"{metric} on {set_name} by {measure}"
    caption = f"{study.caveats([set_name])} Buckets are split at the set's quintiles. Small buckets have noisy scores."
    section.tables.append(Table(name, title, ["system", *members], rows, caption))
    if any(system.control for system in study.studied):
        section.tables.append(_differences(study, f"{name}-differences", set_name, measure, members))

    for number, (family, systems) in enumerate(study.families().items(), 1):
        section.figures.append(Figure(f"{name}-{number}", f"{family}: {title}"))
        with drawing(folder, f"{name}-{number}", f"{measure} (sentences)", metric) as axes:
            plot(axes, study, {system: dict(enumerate(scores[system])) for system in systems})
            axes.set_xticks(range(len(members)), [f"{span}\n({n})" for span, n in zip(members, sizes, strict=True)])
    return section


def buckets(values: NDArray[np.int64]) -> dict[str, Mask]:
    """Each bucket's range of values, and which sentences are in it."""
    tops = np.unique(np.quantile(values, np.arange(1, _BUCKETS + 1) / _BUCKETS, method="inverted_cdf"))
    found = {}
    for number in range(len(tops)):
        inside = np.searchsorted(tops, values) == number
        low, high = values[inside].min(), values[inside].max()
        found[f"{low}–{high}" if low < high else str(low)] = inside
    return found
