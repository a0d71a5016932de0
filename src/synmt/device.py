"""Choosing the device that a job computes on."""

import logging

import torch

from synmt.errors import SynmtError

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
