"""What reaches the terminal and the logs. Progress is plain lines, which stay readable when jobs run side by side."""

import logging
import time
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import TypeVar

log = logging.getLogger(__name__)


@contextmanager
def logging_to(*handlers: logging.Handler) -> Iterator[None]:
    """Sends the messages of synmt and its plugins there alone, and closes the handlers afterwards."""
    loggers = [logging.getLogger(package) for package in ("synmt", "synmt_plugins")]
    before = [(logger.handlers, logger.propagate) for logger in loggers]
    for logger in loggers:
        logger.setLevel(logging.INFO)
        logger.handlers, logger.propagate = list(handlers), False
    try:
        yield
    finally:
        for handler in handlers:
            handler.close()
        for logger, state in zip(loggers, before, strict=True):
            logger.handlers, logger.propagate = state


def quiet_dependencies() -> None:
    """Deprecations inside OpenNMT-py and benepar are nothing that a user can act on."""
    warnings.filterwarnings("ignore", category=FutureWarning, module="onmt")
    warnings.filterwarnings("ignore", message=".*arg_constraints")


T = TypeVar("T")

SECONDS_BETWEEN_LINES = 20


def duration(seconds: float) -> str:
    """A time for people to read, such as `3 min 20 s`."""
    minutes, rest = divmod(round(seconds), 60)
    if minutes >= 60:
        return f"{minutes // 60} h {minutes % 60} min"
    return f"{minutes} min {rest} s" if minutes else f"{rest} s"


class Progress:
    """Logs the count now and then, with the time left if `total` is known. A resumed job starts at `done`."""

    def __init__(self, total: int | None, unit: str, done: int = 0) -> None:
        self._total, self._unit = total, unit
        self._done = self._done_at_start = done
        self._started = self._reported = time.monotonic()

    def advance(self, amount: int = 1) -> None:
        """Adds to the count, and logs it if the last line was long enough ago."""
        self._done += amount
        now = time.monotonic()
        if now - self._reported < SECONDS_BETWEEN_LINES or self._done == self._done_at_start:
            return
        self._reported = now
        if not self._total:
            log.info("%s %s", f"{self._done:,}", self._unit)
            return
        left = (self._total - self._done) * (now - self._started) / (self._done - self._done_at_start)
        log.info("%s of %s %s, %s left", f"{self._done:,}", f"{self._total:,}", self._unit, duration(left))


def track(items: Iterable[T], total: int | None, unit: str) -> Iterator[T]:
    """Yields the items, and logs progress through them."""
    progress = Progress(total, unit)
    for item in items:
        yield item
        progress.advance()


def warn_of(notes: list[str]) -> list[str]:
    """Logs each note as a warning, and returns them."""
    for note in notes:
        log.warning("WARNING: %s", note)
    return notes
