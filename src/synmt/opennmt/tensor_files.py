"""Files of tensors, written whole or not at all, and read without running their code."""

import io
import pickle
from pathlib import Path
from typing import Any

import torch

from synmt.errors import SynmtError
from synmt.files import replacing


class UnsafeFileError(SynmtError):
    """The file holds objects whose loading could run code."""


def save_tensors(value: object, path: Path) -> None:
    """An atomic `torch.save`."""
    # Through a buffer, since torch's own writer reports a full disk as a corrupt archive.
    buffer = io.BytesIO()
    torch.save(value, buffer)
    with replacing(path) as temporary:
        temporary.write_bytes(buffer.getbuffer())


def load_tensors(path: Path) -> Any:
    """Loads onto the CPU, and accepts only tensors and plain values."""
    try:
        return torch.load(path, map_location="cpu", weights_only=True)
    except pickle.UnpicklingError:
        raise UnsafeFileError(f"{path} holds more than tensors and plain values, so it is not loaded.") from None
