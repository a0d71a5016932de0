"""Working checkpoints in a job's scratch folder: what resuming and averaging need."""

import io
import pickle
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from synmt.errors import SynmtError
from synmt.files import replacing


class UnsafeFileError(SynmtError):
    pass


def save_tensors(value: object, path: Path) -> None:
    # Through a buffer, since torch's own writer reports a full disk as a corrupt archive.
    buffer = io.BytesIO()
    torch.save(value, buffer)
    with replacing(path) as temporary:
        temporary.write_bytes(buffer.getbuffer())


def load_tensors(path: Path) -> Any:
    try:
        return torch.load(path, map_location="cpu", weights_only=True)
    except pickle.UnpicklingError:
        raise UnsafeFileError(f"{path} holds more than tensors and plain values, so it is not loaded.") from None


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
