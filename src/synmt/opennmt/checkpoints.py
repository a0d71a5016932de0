"""Working checkpoints in a job's scratch folder: what resuming and averaging need."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from torch import Tensor

from synmt.opennmt.tensor_files import load_tensors, save_tensors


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
