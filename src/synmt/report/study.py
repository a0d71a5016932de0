"""The finished runs of some systems, as an analysis reads them."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from synmt.base.files import REPORT, output_name, read_json, read_lines
from synmt.engine.job import Input, Record
from synmt.evaluation.metrics import Counts
from synmt.evaluation.notes import flat_tree_notes


class StudiedSystem(Record):
    """What the settings say about a system, and which others it is compared with."""

    name: str
    number: int  # its place in params.yaml
    family: str  # its architecture
    streams: list[str]
    reads_trees: bool
    control_trees: str | None  # their name, if its trees hold no syntax
    trees: dict[str, list[str]]  # those that it reads, by set
    fine_tuned: bool
    swept: bool
    curves: dict[str, str]
    baseline: str | None
    control: str | None
    on_control_trees: list[str]  # the systems that differ from it only in that
    is_plain: bool
    lacks_control: bool


class StudiedSweep(Record):
    """The values of one system's key, and the system that has each."""

    name: str
    system: str
    key: str
    values: list[str]
    numeric: bool
    members: list[str]


class FinishedRun(Record):
    """The files of one system with one seed."""

    training_report: Input
    learning_curve: Input
    translate: Input
    score: Input
    probe: Input | None

    @cached_property
    def training(self) -> dict[str, Any]:
        """Parameters, validation loss and notes."""
        return read_json(self.training_report.path)

    @cached_property
    def curve(self) -> list[dict[str, float]]:
        """The figures of each validation."""
        return read_json(self.learning_curve.path)

    @cached_property
    def decoding(self) -> dict[str, Any]:
        """Figures and notes of the search, by output."""
        return read_json(self.translate.path / REPORT)

    @cached_property
    def scores(self) -> dict[str, Any]:
        """Every metric, by output."""
        return read_json(self.score.path / REPORT)

    @cached_property
    def alignment(self) -> dict[str, Any]:
        """Agreement with reference pairs, by set. Empty if it was not measured."""
        return read_json(self.probe.path / REPORT) if self.probe else {}


class DataReports(Record):
    """The `report.json` of each job that prepared the data."""

    tokenize: Input  # of the training set
    split: Input
    bpe: Input
    subwords: dict[str, Input]  # by set
    parsers: dict[str, dict[str, Input]]  # by the trees' source and side
    trees: dict[str, dict[str, dict[str, Input]]]  # by source, side and set


class Study(Record):
    """A list has one entry for each of the system's seeds, which are the first of the study's."""

    studied: list[StudiedSystem]
    runs: dict[str, list[FinishedRun]]  # by system
    seeds: list[int]
    sets: list[str]  # `valid`, then the test sets
    texts: dict[str, Input]  # by set
    describe: Input
    # Each of these is for one analysis.
    sweep: StudiedSweep | None = None
    example_span: str | None = None
    data: DataReports | None = None

    @cached_property
    def systems(self) -> dict[str, StudiedSystem]:
        """By name."""
        return {system.name: system for system in self.studied}

    @cached_property
    def described(self) -> dict[str, Any]:
        """Lengths, flat trees and notes, by set."""
        return read_json(self.describe.path)

    @property
    def main_set(self) -> str:
        """The first test set, or `valid` while none is scored."""
        return self.sets[min(1, len(self.sets) - 1)]

    def families(self) -> dict[str, list[str]]:
        """The systems that share a figure: those of one architecture, and those whose baseline has it."""
        families: dict[str, list[str]] = {}
        for system in self.studied:
            families.setdefault(self.systems.get(str(system.baseline), system).family, []).append(system.name)
        return families

    def scores(self, system: str, set_name: str, given: str = "normal", metric: str = "bleu") -> list[float]:
        """Empty if the system did not translate that."""
        stem = output_name(set_name, given)
        return [run.scores[stem][metric] for run in self.runs[system] if stem in run.scores]

    def counts(self, system: str, set_name: str) -> Counts:
        """(seeds, sentences, 10)"""
        return np.stack([np.load(run.score.path / f"{set_name}.npy") for run in self.runs[system]])

    def paired_counts(self, first: str, second: str, set_name: str) -> tuple[Counts, Counts]:
        """On the seeds that both have."""
        shared = min(len(self.runs[first]), len(self.runs[second]))
        return self.counts(first, set_name)[:shared], self.counts(second, set_name)[:shared]

    def lines(self, set_name: str, file: str) -> list[str]:
        """Of a set's file, such as `source.words`."""
        return list(read_lines(self.texts[set_name].path / file))

    def faults(self, system: str, sets: Sequence[str]) -> list[str]:
        """The notes that keep it from a verdict on these sets."""
        notes = [note for run in self.runs[system] for note in run.training["notes"]]
        trees = {name: read for name, read in self.systems[system].trees.items() if name in ("train", *sets)}
        return [*dict.fromkeys(notes), *flat_tree_notes(self.described, trees)]

    def system_notes(self, system: str, sets: Sequence[str]) -> list[str]:
        """Its faults, and whether it lacks a control."""
        lacks_control = ["no matching control"] if self.systems[system].lacks_control else []
        return lacks_control + self.faults(system, sets)

    def set_notes(self, set_name: str) -> list[str]:
        """What holds for every system's score on a set."""
        notes = [*self.described["train"]["notes"], *self.described[set_name]["notes"]]
        for runs in self.runs.values():
            for run in runs:
                notes += run.decoding.get(set_name, {}).get("notes", [])
        return list(dict.fromkeys(notes))

    def label(self, system: str) -> str:
        """Its name, with what a reader of its numbers must know."""
        notes, count = self.system_notes(system, self.sets), len(self.runs[system])
        if count < len(self.seeds):
            notes = ["one seed" if count == 1 else f"{count} seeds", *notes]
        return f"{system} ({'; '.join(notes)})" if notes else system

    def caveats(self, sets: Sequence[str]) -> str:
        """What every caption says."""
        seeds = f"Mean ± standard deviation over {len(self.seeds)} seeds." if len(self.seeds) > 1 else "One seed."
        notes = dict.fromkeys(note for name in sets for note in self.set_notes(name))
        return " ".join([seeds, *(f"Note: {note}." for note in notes)])
