"""The finished runs of some systems, as an analysis reads them."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from pydantic import Field

from synmt.base.files import CURVE, REPORT, TIMES, TRAINING, output_name, read_json, statistics_name
from synmt.engine.job import Input, Record
from synmt.plugin.metric import Statistics
from synmt.verdicts.evidence import Evidence
from synmt.verdicts.notes import flat_tree_notes
from synmt.verdicts.sentence_tests import Documents


class StudiedSweep(Record):
    """The values of one system's key, and the system that has each."""

    name: str
    system: str
    key: str
    values: list[str]
    numeric: bool
    members: list[str]


class FinishedRun(Record):
    """The files of one system with one seed. None is in the model's folder, so a report needs no model."""

    translate: Input
    score: Input
    probe: Input | None

    @cached_property
    def training(self) -> dict[str, Any]:
        """Parameters, validation loss and notes."""
        return read_json(self.translate.path / TRAINING)

    @cached_property
    def curve(self) -> list[dict[str, float]]:
        """The figures of each validation."""
        return read_json(self.translate.path / CURVE)

    @cached_property
    def decoding(self) -> dict[str, Any]:
        """Figures and notes of the search, by output."""
        return read_json(self.translate.path / REPORT)

    @cached_property
    def scores(self) -> dict[str, Any]:
        """Every metric, by output."""
        return read_json(self.score.path / REPORT)

    @cached_property
    def times(self) -> dict[str, Any]:
        """Of its training and its search. Empty if an earlier release ran them."""
        path = self.translate.path / TIMES
        return read_json(path) if path.exists() else {}

    @cached_property
    def alignment(self) -> dict[str, Any]:
        """Agreement with reference pairs, by set. Empty if it was not measured."""
        return read_json(self.probe.path / REPORT) if self.probe else {}


class DataReports(Record):
    """The `report.json` of each job that prepared the data."""

    tokenize: Input  # of the training set
    split: Input
    bpe: Input | None  # None in a run of published models alone
    subwords: dict[str, Input]  # by set
    parsers: dict[str, dict[str, Input]]  # by the trees' source and side
    trees: dict[str, dict[str, dict[str, Input]]]  # by source, side and set


class Study(Evidence):
    """The evidence as the finished jobs hold it, with the labels and captions of the report."""

    runs: dict[str, list[FinishedRun]]  # by system
    describe: Input
    documents: dict[str, Input] = Field(default_factory=dict)  # each sentence's, for the sets that have them
    # Each of these is for one or two analyses.
    measures: dict[str, Input] = Field(default_factory=dict)  # by set: what each sentence is grouped by
    by_system: dict[str, dict[str, list[Input]]] = Field(default_factory=dict)  # and then by set: more jobs' folders
    text: Input | None = None  # the main set's folder, references and source trees, which only the examples may read
    references: Input | None = None
    source_trees: Input | None = None
    word_aligner: str = ""
    aligner_probe: Input | None = None  # the report on that aligner itself
    choices: dict[str, Input] = Field(default_factory=dict)  # the report of each tuned system's trials
    ensembles: dict[str, Input] = Field(default_factory=dict)  # the scores of each system's seeds together
    sweep: StudiedSweep | None = None
    example_span: str | None = None
    data: DataReports | None = None

    @cached_property
    def described(self) -> dict[str, Any]:
        """Lengths, flat trees and notes, by set."""
        return read_json(self.describe.path)

    @property
    def has_sizes(self) -> bool:
        """Whether the settings have `training_sizes`."""
        return any(system.size for system in self.studied)

    def train_pairs(self, system: str) -> int:
        """How many pairs it was trained on."""
        size, pairs = self.systems[system].size, self.runs[system][0].training["pairs"]
        if pairs or not size:
            return pairs
        # A published model that had no training stands beside the others at every size.
        return size if isinstance(size, int) else self.described["train"]["pairs"]

    def families(self) -> dict[str, list[str]]:
        """The systems that share a figure: those of one size and architecture, and those whose baseline has it."""
        families: dict[str, list[str]] = {}
        for system in self.studied:
            family = self.systems.get(str(system.baseline), system).family
            families.setdefault(family + self.size_suffix(system.name), []).append(system.name)
        return families

    def scores(self, system: str, set_name: str, given: str = "normal", metric: str = "") -> list[float]:
        stem = output_name(set_name, given)
        return [run.scores[stem][metric or self.metrics[0]] for run in self.runs[system] if stem in run.scores]

    def statistics(self, system: str, set_name: str) -> Statistics:
        file = statistics_name(set_name, self.metrics[0])
        return np.stack([np.load(run.score.path / file) for run in self.runs[system]])

    def documents_of(self, set_name: str) -> Documents | None:
        return np.array(read_json(self.documents[set_name].path)) if set_name in self.documents else None

    def trainings(self, system: str) -> list[dict[str, Any]]:
        return [run.training | {"curve": run.curve} for run in self.runs[system]]

    def faults(self, system: str, sets: Sequence[str]) -> list[str]:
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

    def size_suffix(self, system: str) -> str:
        """Such as ` at 5,000 pairs`, or nothing in a run without sizes."""
        return f" at {self.train_pairs(system):,} pairs" if self.systems[system].size else ""

    def shown_name(self, system: str) -> str:
        """Its name in a sentence."""
        return self.systems[system].plain_name + self.size_suffix(system)

    def label(self, system: str, plain: bool = False) -> str:
        """Its name, with what a reader of its numbers must know. `plain` is for where its size is shown anyway."""
        name = self.systems[system].plain_name if plain else system
        notes, count = self.system_notes(system, self.sets), len(self.runs[system])
        if count < len(self.seeds):
            notes = ["one seed" if count == 1 else f"{count} seeds", *notes]
        return f"{name} ({'; '.join(notes)})" if notes else name

    def caveats(self, sets: Sequence[str]) -> str:
        """What every caption says."""
        count, some_have_fewer = len(self.seeds), any(len(runs) < len(self.seeds) for runs in self.runs.values())
        seeds = f"Mean ± standard deviation over {'up to ' if some_have_fewer else ''}{count} seeds."
        notes = dict.fromkeys(note for name in sets for note in self.set_notes(name))
        return " ".join([seeds if count > 1 else "One seed.", *(f"Note: {note}." for note in notes)])
