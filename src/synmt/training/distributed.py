"""The processes of one training, each on a device of its own, joined through torch.distributed."""

import logging
import os
import socket
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from multiprocessing import parent_process
from multiprocessing.connection import wait
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, TypeVar

import torch
from torch import Tensor, distributed, nn
from torch.multiprocessing.spawn import start_processes

from synmt.base.errors import SynmtError

log = logging.getLogger(__name__)
T = TypeVar("T")

# The others wait while the leader validates.
_PATIENCE = timedelta(hours=6)


@dataclass(frozen=True)
class Team:
    """Rank 0 leads: it validates, logs and writes. A team of one communicates with nobody."""

    device: torch.device
    rank: int = 0
    size: int = 1

    @property
    def leads(self) -> bool:
        return self.rank == 0

    def sum(self, values: Tensor) -> Tensor:
        if self.size > 1:
            values = values.to(self.device)
            distributed.all_reduce(values)
        return values

    def sum_gradients(self, parameters: Iterable[nn.Parameter]) -> None:
        """A gradient that no rank has stays None, so that Adam treats it as one process would."""
        if self.size == 1:
            return
        parameters = list(parameters)
        present = self.sum(torch.tensor([weights.grad is not None for weights in parameters], dtype=torch.int32))
        used = [weights for weights, ranks in zip(parameters, present.tolist(), strict=True) if ranks]
        if not used:
            return
        gradients = [torch.zeros_like(weights) if weights.grad is None else weights.grad for weights in used]
        total = self.sum(torch.cat([gradient.flatten() for gradient in gradients]))
        for weights, part in zip(used, total.split([weights.numel() for weights in used]), strict=True):
            weights.grad = part.view_as(weights)

    def leaders(self, value: T) -> T:
        """The leader's value, on every rank."""
        box = [value]
        if self.size > 1:
            distributed.broadcast_object_list(box)
        return box[0]


@contextmanager
def lead(size: int, device: torch.device, follow: Callable[[Team], Any]) -> Iterator[Team]:
    """Starts the other ranks on this machine. Each calls `follow`, which must be picklable."""
    if size == 1:
        yield Team(device)
        return
    if device.type == "cuda" and torch.cuda.device_count() < size:
        raise SynmtError(f"hardware.devices is {size}, and torch finds {torch.cuda.device_count()} GPU(s).")
    all_threads, over = torch.get_num_threads(), threading.Event()
    threads = max(all_threads // size, 1)
    log.info("%d processes of %d thread(s) share each update's batches", size, threads)
    with TemporaryDirectory() as folder:
        place = (size, device.type, threads, Path(folder))
        # The context must live on: in torch 2.2 it owns queues that the new processes open.
        context = start_processes(_follow, (follow, place), size - 1, join=False)
        threading.Thread(target=_watch, args=(context.processes, over), daemon=True).start()
        try:
            with _joined(0, *place) as team:
                try:
                    yield team
                    distributed.barrier()
                except BaseException:  # before the group ends, which the others would take for a fault of their own
                    _end(context.processes, over)
                    raise
        finally:
            _end(context.processes, over)
            torch.set_num_threads(all_threads)


def _end(followers: list[Any], over: threading.Event) -> None:
    over.set()
    for follower in followers:
        follower.kill()
        follower.join()


def _follow(index: int, follow: Callable[[Team], Any], place: tuple[int, str, int, Path]) -> None:
    leader = parent_process()
    assert leader
    try:
        with _joined(index + 1, *place) as team:
            try:
                follow(team)
            except SynmtError:  # the ranks see the same data and the same sums, so the leader meets it too
                leader.join()
            else:
                distributed.barrier()  # under NCCL, all ranks must leave the group together
        leader.join()  # it ends all ranks, so that it can take any other end for a fault
    except Exception:
        log.exception("rank %d failed", index + 1)
        raise


def _watch(followers: list[Any], over: threading.Event) -> None:
    """Without this, the leader would wait hours for a rank that has died."""
    wait([follower.sentinel for follower in followers])
    if not over.wait(timeout=2):
        log.error("Error: a process of this training died. The same command resumes it.")
        os._exit(1)


@contextmanager
def _joined(rank: int, size: int, kind: str, threads: int, folder: Path) -> Iterator[Team]:
    torch.set_num_threads(threads)
    device = torch.device("cuda", rank) if kind == "cuda" else torch.device("cpu")
    if kind == "cuda":
        torch.cuda.set_device(device)
    for variable in ("GLOO_SOCKET_IFNAME", "NCCL_SOCKET_IFNAME"):  # one machine: open no port to others
        os.environ.setdefault(variable, next(name for _, name in socket.if_nameindex() if name.startswith("lo")))
    backend = "nccl" if kind == "cuda" else "gloo"
    distributed.init_process_group(backend, f"file://{folder}/meeting", rank=rank, world_size=size, timeout=_PATIENCE)
    try:
        yield Team(device, rank, size)
    finally:
        distributed.destroy_process_group()
