"""Standard input and output as UTF-8 lines, whatever the locale."""

import os
import sys
import threading
from collections.abc import Iterable, Iterator
from queue import Empty, Queue

from synmt.base.errors import SynmtError
from synmt.corpus.lines import stream_lines

# A pause this long means that the writer is a person, or a program that waits for our answer.
_PAUSE_SECONDS = 0.1


def input_lines() -> Iterator[str]:
    """Normalised lines, as they arrive."""
    # Not through sys.stdin, whose lock a thread must not hold when Python exits.
    return stream_lines(iter(lambda: os.read(0, 1 << 16), b""), "standard input")


def input_chunks(most: int) -> Iterator[list[str]]:
    """As many lines as are there, up to `most`: a file goes in large batches, and a typed line at once."""
    queue: Queue[str | Exception | None] = Queue(most)

    def read() -> None:
        try:
            for line in input_lines():
                queue.put(line)
        except (SynmtError, OSError) as error:
            queue.put(error)
        queue.put(None)

    threading.Thread(target=read, daemon=True).start()
    chunk: list[str] = []
    while True:
        try:
            item = queue.get(timeout=_PAUSE_SECONDS if chunk else None)
        except Empty:
            yield chunk
            chunk = []
            continue
        if isinstance(item, str):
            chunk.append(item)
        if chunk and (len(chunk) == most or not isinstance(item, str)):
            yield chunk
            chunk = []
        if isinstance(item, Exception):
            raise item
        if item is None:
            return


def print_lines(lines: Iterable[str]) -> None:
    """Flushes at the end, since the reader may be waiting for these lines."""
    try:
        sys.stdout.buffer.writelines(f"{line}\n".encode() for line in lines)
    finally:
        sys.stdout.buffer.flush()
