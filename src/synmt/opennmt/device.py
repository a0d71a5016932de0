"""The device that a job computes on, and the fastest Adam that the installed torch has for it."""

import logging
from collections.abc import Iterable
from typing import Any

import torch
import torch._dynamo  # every optimiser needs it; imported here, forked jobs find it loaded

from synmt.base.errors import SynmtError

log = logging.getLogger(__name__)


def choose_device(setting: str) -> torch.device:
    """The device for `hardware.device`, named in the log."""
    if setting == "cpu" or (setting == "auto" and not torch.cuda.is_available()):
        log.info("device: cpu, %d thread(s)", torch.get_num_threads())
        return torch.device("cpu")
    if not torch.cuda.is_available():
        raise SynmtError(
            f"hardware.device is `cuda`, but torch {torch.__version__} finds no GPU. "
            "Install a CUDA build of torch, or set it to `cpu` or `auto`."
        )
    log.info("device: cuda, %s", torch.cuda.get_device_name(0))
    return torch.device("cuda", 0)


def adam(parameters: Iterable[Any], beta2: float) -> torch.optim.Adam:
    """`parameters` are tensors, or groups of them with their rates."""
    fused = torch.__version__ >= "2.4"  # older releases fuse it on GPUs only
    return torch.optim.Adam(parameters, betas=(0.9, beta2), fused=fused, foreach=not fused)
