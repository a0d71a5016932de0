"""Loading a checkpoint of stock OpenNMT-py without running code from it."""

import pickle
import pickletools
import shutil
import zipfile
from argparse import Namespace
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import torch

from synmt.errors import SynmtError
from synmt.opennmt.tensor_files import UnsafeFileError, load_tensors

_NOT_A_CHECKPOINT = "not a whole checkpoint of OpenNMT-py 3."


def load_stock(path: Path) -> dict[str, Any]:
    """The checkpoint's dictionary. Messages leave out the path, which the caller puts in front."""
    if not path.is_file():
        raise SynmtError("no such file. Paths start from the current folder.")
    try:
        with zipfile.ZipFile(path) as archive:
            # Older torch hands TorchScript, like formats that are not zip, to loaders that `weights_only` misses.
            if any(name.endswith("/constants.pkl") for name in archive.namelist()):
                raise SynmtError(_NOT_A_CHECKPOINT)
            checkpoint = _load(path) if hasattr(torch.serialization, "safe_globals") else _load_rewritten(archive)
    except UnsafeFileError:
        raise SynmtError("it holds objects other than tensors and options, and loading those could run code.") from None
    except (zipfile.BadZipFile, RuntimeError, ValueError, EOFError):
        raise SynmtError(_NOT_A_CHECKPOINT) from None
    if not isinstance(checkpoint, dict) or not {"opt", "vocab"} <= set(checkpoint):
        raise SynmtError(_NOT_A_CHECKPOINT)
    if "model" not in checkpoint:
        raise SynmtError("its weights are in safetensors files. Only `save_format: pytorch` is supported.")
    return checkpoint


def _load(path: Path) -> Any:
    with torch.serialization.safe_globals([Namespace, set]):
        return load_tensors(path)


def _load_rewritten(archive: zipfile.ZipFile) -> Any:
    """Older torch cannot be told to allow a class, so it gets a copy that names only those that it allows."""
    with TemporaryDirectory() as folder:
        path = Path(folder) / "checkpoint.pt"
        with zipfile.ZipFile(path, "w") as copy:
            for name in archive.namelist():
                with archive.open(name) as source, copy.open(name, "w", force_zip64=True) as target:
                    if name.endswith("/data.pkl"):
                        target.write(b"".join(_plain_opcodes(source.read())))
                    else:
                        shutil.copyfileobj(source, target)
        return load_tensors(path)


def _plain_opcodes(pickled: bytes) -> Iterator[bytes]:
    """The Namespace becomes an OrderedDict with attributes, and the one set, which nothing here reads, a tuple."""
    in_set = False
    for (opcode, argument, start), (_, _, end) in pairwise(pickletools.genops(pickled)):
        match opcode.name, argument:
            case "GLOBAL", "argparse Namespace":
                yield pickle.GLOBAL + b"collections\nOrderedDict\n"
            case "NEWOBJ", _:
                yield pickle.REDUCE
            case "GLOBAL", "__builtin__ set":
                in_set = True
                yield pickle.NONE
            case "REDUCE", _ if in_set:
                in_set = False
                yield pickle.TUPLE2
            case _:
                yield pickled[start:end]
    yield pickle.STOP
