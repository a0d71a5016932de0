"""What verdicts are decided on: the systems of a study, and the figures of their runs."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

from synmt.engine.job import Record
from synmt.plugin.metric import Metric, Scoring, Statistics
from synmt.plugin.registry import find_metric, metric_title
from synmt.verdicts.controls import StudiedSystem
from synmt.verdicts.sentence_tests import Documents


def main_set_of(scored: Sequence[str]) -> str:
    """The set on which answers are given: the first test set, or `valid` while none is scored."""
    return scored[min(1, len(scored) - 1)]


class Evidence(Record):
    """A subclass gives the figures. A list has one entry for each of a system's seeds, which are the study's first."""

    studied: list[StudiedSystem]
    seeds: list[int]
    sets: list[str]  # `valid`, then the test sets
    metrics: list[str]  # the first decides
    scoring: Scoring
    margin: float
    trials: int = 0  # of tuning, for each system that has its own

    @cached_property
    def systems(self) -> dict[str, StudiedSystem]:
        """By name."""
        return {system.name: system for system in self.studied}

    @cached_property
    def metric(self) -> Metric:
        """The one that decides."""
        return find_metric(self.metrics[0])(self.scoring)

    @property
    def metric_title(self) -> str:
        """What that is called in prose."""
        return metric_title(self.metrics[0])

    @property
    def methods(self) -> list[StudiedSystem]:
        """The systems that get an answer: the primary ones first, and each one's sizes together."""
        methods = [system for system in self.studied if system.is_method]
        return sorted(methods, key=lambda system: (not system.primary, system.number))

    @property
    def main_set(self) -> str:
        return main_set_of(self.sets)

    def scores(self, system: str, set_name: str, given: str = "normal", metric: str = "") -> list[float]:
        """In the deciding metric unless another is named. Empty if the system did not translate that."""
        raise NotImplementedError

    def statistics(self, system: str, set_name: str) -> Statistics:
        """(seeds, sentences, numbers), of the deciding metric."""
        raise NotImplementedError

    def documents_of(self, set_name: str) -> Documents | None:
        """The number of each sentence's document, if the set has documents."""
        raise NotImplementedError

    def trainings(self, system: str) -> list[dict[str, Any]]:
        """The report of each training, with its `curve`."""
        raise NotImplementedError

    def faults(self, system: str, sets: Sequence[str]) -> list[str]:
        """The notes that keep it from a verdict on these sets."""
        raise NotImplementedError
