"""Processes that stay loaded and take short turns on one core, so that all meet the same changes in its speed."""

import gc
import os
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parents[2]
_REPLIES = "BENCH_REPLIES"  # the variable that names the file descriptor for a contender's replies


class Command(NamedTuple):
    """How a contender is started."""

    python: str
    arguments: Sequence[str]  # a function of contenders.py, and its arguments
    environment: Mapping[str, str]


@dataclass
class Timing:
    """A contender's seconds to start up, and its work a second in each round."""

    startup: float
    rates: list[float] = field(default_factory=list)


def take_turns(commands: Mapping[str, Command], rounds: int, logs: Path, cores: int = 1) -> dict[str, Timing]:
    """Gives each contender one turn a round. Every other round runs backwards, so that none is always first."""
    with on_cores(cores), ExitStack() as stack:
        contenders = {}
        for name, command in commands.items():
            contenders[name] = _Contender(command, logs / f"{name}.log")
            stack.callback(contenders[name].close)
        order = list(contenders.values())
        for _ in range(rounds):
            for contender in order:
                contender.take_turn()
            order.reverse()
    return {name: contender.timing for name, contender in contenders.items()}


@contextmanager
def on_cores(count: int) -> Iterator[None]:
    """Holds this process, and those that it starts, to so many cores."""
    allowed = os.sched_getaffinity(0)
    if len(allowed) < count:
        raise SystemExit(f"This benchmark needs {count} cores.")
    os.sched_setaffinity(0, sorted(allowed)[:count])
    try:
        yield
    finally:
        os.sched_setaffinity(0, allowed)


def turns() -> Iterator[int]:
    """For a contender that has started up: waits for each turn, and yields its number."""
    gc.freeze()  # as the pipeline's jobs do
    reply(0)
    for number, _line in enumerate(sys.stdin):
        yield number


def reply(work: int) -> None:
    """Ends a contender's turn, with the number of tokens, updates or sentences that it has done."""
    os.write(int(os.environ[_REPLIES]), f"{work}\n".encode())


class _Contender:
    def __init__(self, command: Command, log: Path) -> None:
        read, write = os.pipe()
        self._log, self._replies = log, os.fdopen(read)
        paths = filter(None, [str(ROOT), command.environment.get("PYTHONPATH")])
        started = time.perf_counter()
        with log.open("w") as output:
            self._process = subprocess.Popen(
                [command.python, "-m", f"{__package__}.contenders", *command.arguments],
                stdin=subprocess.PIPE,
                stdout=output,
                stderr=output,
                pass_fds=[write],
                env={**command.environment, _REPLIES: str(write), "PYTHONPATH": os.pathsep.join(paths)},
                text=True,
            )
        os.close(write)
        self._await_reply()
        self.timing = Timing(time.perf_counter() - started)

    def take_turn(self) -> None:
        started = time.perf_counter()
        print(file=self._process.stdin, flush=True)
        work = self._await_reply()
        self.timing.rates.append(work / (time.perf_counter() - started))

    def close(self) -> None:
        self._process.kill()
        self._process.wait()

    def _await_reply(self) -> int:
        line = self._replies.readline()
        if not line:
            raise SystemExit(f"A contender failed. The end of {self._log.resolve()}:\n{self._log.read_text()[-3000:]}")
        return int(line)
