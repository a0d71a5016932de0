"""Files of weights, read without running code from them."""

import io
import pickle
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import safetensors.torch
import torch
from safetensors import SafetensorError
from torch import Tensor

from synmt.base.errors import SynmtError
from synmt.base.files import replacing

# In earlier releases a crafted file can run code even under `weights_only=True`, as in CVE-2025-32434.
_SAFE_TORCH = "2.10"


def write_safetensors(weights: Mapping[str, Tensor], path: Path) -> None:
    """A tensor that has several names is written under each."""
    copies = {name: tensor.detach().cpu().contiguous().clone() for name, tensor in weights.items()}
    with replacing(path) as temporary:
        temporary.write_bytes(safetensors.torch.save(copies))


def read_safetensors(path: Path) -> dict[str, Tensor]:
    """Loads onto the CPU."""
    try:
        return safetensors.torch.load_file(path)
    except SafetensorError as error:
        raise SynmtError(f"{path} is cut off or damaged ({error}).") from None


def save_pickle(value: object, path: Path) -> None:
    """An atomic `torch.save`."""
    # Through a buffer, since torch's own writer reports a full disk as a corrupt archive.
    buffer = io.BytesIO()
    torch.save(value, buffer)
    with replacing(path) as temporary:
        temporary.write_bytes(buffer.getbuffer())


def load_own_pickle(path: Path) -> Any:
    """A file that this experiment wrote. It loads onto the CPU, and accepts only tensors and plain values."""
    try:
        return torch.load(path, map_location="cpu", weights_only=True)
    except pickle.UnpicklingError:
        raise SynmtError(
            f"{path} holds more than tensors and plain values. Loading it could run code, so it is not loaded."
        ) from None


def load_foreign_pickle(path: Path) -> Any:
    """The same for a file from anywhere else."""
    check_torch_for(path)
    return load_own_pickle(path)


def check_torch_for(pickled: Path) -> None:
    """Refuses to go on to unpickle a file from outside the experiment, unless this torch can do so safely."""
    if torch.__version__ < _SAFE_TORCH:
        raise SynmtError(
            f"{pickled} is a pickle, and torch {torch.__version__} could run code from it. Upgrade with `pip install "
            f"'torch>={_SAFE_TORCH}'`; you can ignore pip's warning about OpenNMT-py's pin."
        )


def uses_safetensors(folder: Path) -> bool:
    """For `from_pretrained`: whether a Hugging Face model has such weights. Others need a torch that is safe."""
    if any(folder.glob("model*.safetensors")):
        return True
    for pickled in folder.glob("*.bin"):
        check_torch_for(pickled)
    return False
