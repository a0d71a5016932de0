"""Progress as plain log lines, which stay readable when jobs run side by side or on a cluster."""

import logging
import time
from collections.abc import Iterable, Iterator
from typing import TypeVar

T = TypeVar("T")
log = logging.getLogger(__name__)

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
