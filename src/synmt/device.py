"""The device that a job computes on, and what suits it. `python -m synmt.device SETTING` checks the GPU."""

import logging
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import torch
import torch._dynamo  # every optimiser needs it; imported here, forked jobs find it loaded

from synmt.base.errors import SynmtError
from synmt.engine.gpus import local_gpus

log = logging.getLogger(__name__)

_GPU_BATCH_FACTOR = 8


def choose_device(setting: str) -> torch.device:
    """The device for `hardware.device`, named in the log. A GPU that torch cannot use is an error."""
    if setting == "cpu" or (setting == "auto" and not torch.cuda.is_available() and not local_gpus()):
        log.info("device: cpu, %d thread(s)", torch.get_num_threads())
        return torch.device("cpu")
    device = torch.device("cuda", 0)
    try:
        torch.ones(1, device=device).add(1).item()  # torch may see a GPU for which it has no kernels
    except (AssertionError, RuntimeError) as error:  # a build without CUDA raises the first
        raise SynmtError(
            f"The device is `{setting}`, but torch {torch.__version__} finds no GPU that it can use: "
            f"{str(error).splitlines()[0]}\n"
            "Install a torch build that supports the GPU and its driver (docs/clusters.md), or set `hardware.device: "
            "cpu`."
        ) from None
    log.info("device: cuda, %s", torch.cuda.get_device_name(0))
    return device


def mixes_precision(setting: str, device: torch.device) -> bool:
    """Whether a training with this `precision` computes in bfloat16."""
    if device.type != "cuda":
        return setting == "bfloat16"
    # Older GPUs only emulate it, slowly, and `torch.cuda.is_bf16_supported` counts that too.
    has_bfloat16 = torch.cuda.get_device_capability(device) >= (8, 0)
    if setting == "bfloat16" and not has_bfloat16:
        raise SynmtError("This GPU does not support bfloat16. Set `precision: auto`.")
    return has_bfloat16 and setting != "float32"


def batch_for(device: torch.device, on_a_cpu: int) -> int:
    """The size of a batch in search and in parsing. Small ones leave a GPU idle."""
    return on_a_cpu if device.type == "cpu" else _GPU_BATCH_FACTOR * on_a_cpu


@contextmanager
def explaining_memory(otherwise: str) -> Iterator[None]:
    """Turns a GPU's lack of memory into a message. `otherwise` says what to change if the job had the GPU alone."""
    try:
        yield
    except torch.cuda.OutOfMemoryError:
        raise SynmtError(
            "The GPU ran out of memory. If other jobs were using it, lower `hardware.jobs_per_gpu`: the same command "
            f"then continues the run, and training resumes from its last checkpoint. Otherwise {otherwise}."
        ) from None


def adam(parameters: Iterable[Any], beta2: float) -> torch.optim.Adam:
    """`parameters` are tensors, or groups of them with their rates."""
    fused = torch.__version__ >= "2.4"  # older releases fuse it on GPUs only
    return torch.optim.Adam(parameters, betas=(0.9, beta2), fused=fused, foreach=not fused)


if __name__ == "__main__":
    try:
        choose_device(sys.argv[1])
    except SynmtError as fault:
        sys.exit(str(fault))
