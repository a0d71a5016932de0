"""Sharing out one machine's GPUs. `python -m synmt.engine.gpus COUNT COMMAND…` runs a job on the freest."""

import fcntl
import itertools
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path


def seats_folder() -> Path:
    """One for all of a user's experiments on this machine, so that they do not all start on the first GPU."""
    return Path(tempfile.gettempdir(), f"synmt-gpus-{os.getuid()}")


def local_gpus() -> list[str]:
    """The GPUs that a job may use, as `CUDA_VISIBLE_DEVICES` names them. Asking torch would take seconds."""
    if (visible := os.environ.get("CUDA_VISIBLE_DEVICES")) is not None:
        names = (name.strip() for name in visible.split(","))
        return list(dict.fromkeys(itertools.takewhile(lambda name: name and not name.startswith("-"), names)))
    if not shutil.which("nvidia-smi"):
        return []
    listing = subprocess.run(["nvidia-smi", "--list-gpus"], capture_output=True, text=True, check=False).stdout
    return [str(index) for index in range(sum(line.startswith("GPU ") for line in listing.splitlines()))]


def claim(locks: Path, gpus: list[str], count: int) -> list[str]:
    """Takes a seat on `count` GPUs until this process ends. A GPU gets a second job only when each has one."""
    locks.mkdir(parents=True, exist_ok=True)
    claimed: list[str] = []
    seats = ((gpu, locks / f"{gpu.replace('/', '-')}.{seat}") for seat in itertools.count() for gpu in gpus)
    while len(claimed) < min(count, len(gpus)):
        gpu, seat = next(seats)
        if gpu not in claimed and _take(seat):
            claimed.append(gpu)
    return claimed


def _take(seat: Path) -> bool:
    descriptor = os.open(seat, os.O_WRONLY | os.O_CREAT, 0o666)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        os.close(descriptor)
        return False
    os.set_inheritable(descriptor, True)  # the lock must outlive exec
    return True


def main(count: str, *command: str) -> None:
    """Becomes the command, with only its own GPUs visible."""
    os.environ["CUDA_VISIBLE_DEVICES"] = ",".join(claim(seats_folder(), local_gpus(), int(count)))
    os.execvp(command[0], command)


if __name__ == "__main__":
    main(*sys.argv[1:])
