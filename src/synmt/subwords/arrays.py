"""Rows of integers of any length, written as a stream and read through a memory map."""

import struct
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from numpy.typing import NDArray


@contextmanager
def row_writer(stem: Path) -> Iterator[Callable[[Sequence[int]], None]]:
    """Writes `stem.values` (int32) and `stem.offsets` (int64, one more than rows), little-endian."""
    with Path(f"{stem}.values").open("wb") as values, Path(f"{stem}.offsets").open("wb") as offsets:
        offsets.write(struct.pack("<q", 0))

        def write(row: Sequence[int]) -> None:
            values.write(struct.pack(f"<{len(row)}i", *row))
            offsets.write(struct.pack("<q", values.tell() // 4))

        yield write


class Rows:
    def __init__(self, values: NDArray[np.int32], offsets: NDArray[np.int64]) -> None:
        self._values, self._offsets = values, offsets

    @classmethod
    def open(cls, stem: Path) -> "Rows":
        offsets = np.memmap(f"{stem}.offsets", dtype="<i8", mode="r")
        # An empty file cannot be mapped.
        values = np.memmap(f"{stem}.values", dtype="<i4", mode="r") if offsets[-1] else np.empty(0, "<i4")
        return cls(np.asarray(values), np.asarray(offsets))

    @classmethod
    def of(cls, rows: Sequence[Sequence[int]]) -> "Rows":
        return cls(np.array([value for row in rows for value in row], np.int32), np.cumsum([0, *map(len, rows)]))

    def __len__(self) -> int:
        return len(self._offsets) - 1

    def __getitem__(self, row: int) -> NDArray[np.int32]:
        return self._values[self._offsets[row] : self._offsets[row + 1]]

    def lengths(self) -> NDArray[np.int64]:
        return np.diff(self._offsets)
