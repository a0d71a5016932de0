"""Working checkpoints for resuming and averaging. Which are kept, and when to stop, follows from validation alone."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from torch import Tensor

from synmt.opennmt.model import load_tensors, save_tensors
from synmt.plugin.settings import Optimization, Training


class Checkpoints:
    def __init__(self, folder: Path) -> None:
        self._folder, self._state = folder, folder / "resume.pt"

    def exist(self) -> bool:
        return self._state.exists()

    def save(self, update: int, weights: Mapping[str, Tensor], state: Mapping[str, Any], keep: Iterable[int]) -> None:
        """Whenever this is cut short, the last state that was written still has its weights."""
        save_tensors(weights, self._path(update))
        save_tensors(state, self._state)
        needed = {self._path(kept) for kept in (update, *keep)}
        for path in {*self._folder.glob("weights-*.pt"), *self._folder.glob(".*.pt.*")} - needed:
            path.unlink()

    def state(self) -> dict[str, Any]:
        return load_tensors(self._state)

    def weights(self, update: int) -> dict[str, Tensor]:
        return load_tensors(self._path(update))

    def _path(self, update: int) -> Path:
        return self._folder / f"weights-{update}.pt"


# One validation: `update`, `valid_loss`, and whatever else was measured.
Record = Mapping[str, float]


def _ranked(history: Sequence[Record], settings: Optimization) -> list[Record]:
    """The checkpoints, best first. The record of update 0 has none."""
    records = [record for record in history if record["update"]]
    if not isinstance(settings, Training):
        return records[::-1]
    if settings.select_by == "bleu":
        return sorted(records, key=lambda record: (-record["valid_bleu"], record["valid_loss"]))
    return sorted(records, key=lambda record: record["valid_loss"])


def chosen_updates(history: Sequence[Record], settings: Optimization) -> list[int]:
    return sorted(int(record["update"]) for record in _ranked(history, settings)[: settings.average])


def out_of_patience(history: Sequence[Record], settings: Optimization) -> bool:
    ranked = _ranked(history, settings)
    if not ranked or not isinstance(settings, Training) or settings.patience is None:
        return False
    return sum(record["update"] > ranked[0]["update"] for record in history) >= settings.patience


def average(states: Iterable[Mapping[str, Tensor]]) -> dict[str, Tensor]:
    """The mean of the weights; of counters, the last value."""
    total: dict[str, Tensor] = {}
    count = 0
    for state in states:
        count += 1
        for name, value in state.items():
            total[name] = total.get(name, 0) + value.double() if value.is_floating_point() else value
    return {name: value / count if value.is_floating_point() else value for name, value in total.items()}
