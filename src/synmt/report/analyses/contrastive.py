"""How often each system prefers the right translation of a contrastive set, by kind of error."""

from pathlib import Path
from typing import Any

import numpy as np

from synmt.base.files import MEASURES, REPORT, read_json
from synmt.plugin.metric import Metric, Statistics
from synmt.report.sections import ReportSection, Table, spread
from synmt.report.study import Study
from synmt.verdicts.answers import NONE, bounds, signed
from synmt.verdicts.comparisons import compare
from synmt.verdicts.evidence import Evidence
from synmt.verdicts.sentence_tests import Documents

_ABOUT = (
    "A pair counts as right if the model gives the reference a strictly higher log-probability per subword than the "
    "wrong translation. Guessing gets half of the pairs right."
)
_CAPTION = (
    "Accuracy is in percent, and the margin is {margin:g} points. The tests resample sources with all of their pairs. "
    "Verdicts are corrected across the primary systems, but not across the kinds of error."
)


class _Preferences(Evidence):
    """The study, with accuracy on some contrastive pairs as its metric."""

    study: Study
    is_right: dict[str, Any]  # by system: (seeds, pairs)
    notes: dict[str, list[str]]  # by system, on its trees of this set
    sources: Any  # the number of each pair's

    @property
    def metric(self) -> Metric:
        return Metric(self.scoring)

    def statistics(self, system: str, set_name: str) -> Statistics:
        return np.stack([100 * self.is_right[system], np.ones_like(self.is_right[system])], axis=-1)

    def scores(self, system: str, set_name: str, given: str = "normal", metric: str = "") -> list[float]:
        """A named metric is that of the translations, which show whether a model is too weak to compare."""
        if metric:
            return self.study.scores(system, set_name, given, metric)
        return (100 * self.is_right[system].mean(1)).tolist()

    def documents_of(self, set_name: str) -> Documents:
        return self.sources

    def trainings(self, system: str) -> list[dict[str, Any]]:
        return self.study.trainings(system)

    def faults(self, system: str, sets: Any) -> list[str]:
        return self.study.faults(system, []) + self.notes[system]


def analyze_contrastive(study: Study, folder: Path) -> ReportSection:
    """A table for each set."""
    return ReportSection("Contrastive sets", [_ABOUT], tables=[_table(study, name) for name in study.measures])


def _table(study: Study, name: str) -> Table:
    text = study.measures[name].path
    kinds, sources = map(np.array, zip(*read_json(text / MEASURES), strict=True))
    is_right, tree_notes = {}, {}
    for system_name, by_set in study.by_system.items():
        is_right[system_name] = np.array([read_json(seed.path / MEASURES) for seed in by_set[name]])
        tree_notes[system_name] = read_json(by_set[name][0].path / REPORT)["notes"]
    parts = [("all", np.full(len(kinds), True))]
    parts += [(kind, kinds == kind) for kind in sorted(set(kinds.tolist()) - {""})]

    rows = []
    settings = {field: getattr(study, field) for field in Evidence.model_fields}
    for kind, inside in parts:
        part = {system: found[:, inside] for system, found in is_right.items()}
        preferences = _Preferences(**settings, study=study, is_right=part, notes=tree_notes, sources=sources[inside])
        found = compare(preferences, study.main_set)
        for system in study.studied:
            accuracy = spread(preferences.scores(system.name, study.main_set))
            results = {other: result for (own, other), result in found.items() if own == system.name}
            for other, result in results.items():
                cells = [signed(result.difference), bounds(result.interval), result.verdict]
                against = study.systems[other].plain_name
                rows.append([kind, study.label(system.name), against, f"{inside.sum():,}", accuracy, *cells])
            if not results:
                rows.append([kind, study.label(system.name), NONE, f"{inside.sum():,}", accuracy, NONE, NONE, NONE])
    columns = ["error", "system", "against", "pairs", "accuracy", "Δ accuracy", "95% interval", "verdict"]
    notes = [f"Note: {note}." for note in read_json(text / REPORT)["notes"]]
    for system_name, own in tree_notes.items():
        notes += [f"{study.shown_name(system_name)} has {note}, so it is not compared." for note in own]
    caption = " ".join([study.caveats([]), _CAPTION.format(margin=study.margin), *notes])
    return Table(f"contrastive-{name}", f"Accuracy on {name}", columns, rows, caption, text_columns=3)
