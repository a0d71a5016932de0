"""The finished runs of some systems, as an analysis reads them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from synmt.evaluation.metrics import Counts
from synmt.evaluation.notes import flat_tree_notes
from synmt.files import read_json, read_lines
from synmt.layout import REPORT, output_name


@dataclass(frozen=True)
class System:
    name: str
    number: int  # its place in params.yaml
    family: str  # its architecture
    streams: Sequence[str]
    reads_trees: bool
    control_trees: str | None  # their name, if its trees hold no syntax
    trees: Mapping[str, Sequence[str]]  # those that it reads, by set
    fine_tuned: bool
    swept: bool
    curves: Mapping[str, str]
    baseline: str | None
    control: str | None
    twins: Sequence[str]
    is_plain: bool
    lacks_control: bool


class Study:
    """A list has one entry for each of the system's seeds, which are the first of the study's."""

    def __init__(self, settings: Mapping[str, Any], inputs: Mapping[str, Path]) -> None:
        self.settings, self.inputs = settings, inputs
        self.systems = {about["name"]: System(**about) for about in settings.get("systems", [])}
        self.seeds: list[int] = settings.get("seeds", [])
        self.sets: list[str] = settings["sets"]
        self._read = lru_cache(maxsize=None)(read_json)

    @property
    def main_set(self) -> str:
        """The first test set, or `valid` while none is scored."""
        return self.sets[min(1, len(self.sets) - 1)]

    def families(self) -> dict[str, list[str]]:
        """The systems that share a figure: those of one architecture, and those whose baseline has it."""
        families: dict[str, list[str]] = {}
        for system in self.systems.values():
            families.setdefault(self.systems.get(str(system.baseline), system).family, []).append(system.name)
        return families

    def paths(self, system: str, role: str) -> list[Path]:
        """Empty if the system has no such job."""
        roles = (f"{list(self.systems).index(system)}.{seed}.{role}" for seed in self.seeds)
        return [self.inputs[own] for own in roles if own in self.inputs]

    def reports(self, system: str, role: str) -> list[Any]:
        return [self._read(path / REPORT if path.is_dir() else path) for path in self.paths(system, role)]

    def scores(self, system: str, set_name: str, given: str = "normal", metric: str = "bleu") -> list[float]:
        """Empty if the system did not translate that."""
        stem = output_name(set_name, given)
        return [report[stem][metric] for report in self.reports(system, "score") if stem in report]

    def counts(self, system: str, set_name: str) -> Counts:
        """(seeds, sentences, 10)"""
        return np.stack([np.load(folder / f"{set_name}.npy") for folder in self.paths(system, "score")])

    def paired_counts(self, first: str, second: str, set_name: str) -> tuple[Counts, Counts]:
        """On the seeds that both have."""
        shared = min(self.seed_count(first), self.seed_count(second))
        return self.counts(first, set_name)[:shared], self.counts(second, set_name)[:shared]

    def seed_count(self, system: str) -> int:
        return len(self.paths(system, "score"))

    def lines(self, set_name: str, file: str) -> list[str]:
        return list(read_lines(self.inputs[f"set.{set_name}"] / file))

    def faults(self, system: str, sets: Sequence[str]) -> list[str]:
        """The notes that keep it from a verdict on these sets."""
        notes = [note for report in self.reports(system, "training") for note in report["notes"]]
        trees = {name: read for name, read in self.systems[system].trees.items() if name in ("train", *sets)}
        return [*dict.fromkeys(notes), *flat_tree_notes(self._read(self.inputs["describe"]), trees)]

    def system_notes(self, system: str, sets: Sequence[str]) -> list[str]:
        return ["no matching control"] * self.systems[system].lacks_control + self.faults(system, sets)

    def set_notes(self, set_name: str) -> list[str]:
        reports = [self._read(self.inputs["describe"])]
        reports += [report for system in self.systems for report in self.reports(system, "translate")]
        return list(
            dict.fromkeys(note for report in reports if set_name in report for note in report[set_name]["notes"])
        )

    def label(self, system: str) -> str:
        """Its name, with what a reader of its numbers must know."""
        notes, count = self.system_notes(system, self.sets), self.seed_count(system)
        if count < len(self.seeds):
            notes = ["one seed" if count == 1 else f"{count} seeds", *notes]
        return f"{system} ({'; '.join(notes)})" if notes else system

    def caveats(self, sets: Sequence[str]) -> str:
        """What every caption says."""
        seeds = f"Mean ± standard deviation over {len(self.seeds)} seeds." if len(self.seeds) > 1 else "One seed."
        return " ".join([seeds, *(f"Note: {note}." for name in sets for note in self.set_notes(name))])
