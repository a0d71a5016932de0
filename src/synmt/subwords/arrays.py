"""Rows of integers of any length, written as a stream and read through a memory map."""

import mmap
import struct
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from synmt.base.files import create, read_tokens
from synmt.subwords.streams import Encoded

_READS_BETWEEN_RELEASES = 16
_NEVER_RELEASED = 1 << 23  # bytes
_BLOCK = 3 << 14  # values; a whole number of spans


@contextmanager
def row_writer(stem: Path) -> Iterator[Callable[[Sequence[int]], None]]:
    """Writes `stem.values` (int32) and `stem.offsets` (int64, one more than rows), little-endian."""
    with Path(f"{stem}.values").open("wb") as values, Path(f"{stem}.offsets").open("wb") as offsets:
        offsets.write(struct.pack("<q", 0))
        written = 0

        def write(row: Sequence[int]) -> None:
            nonlocal written
            written += len(row)
            values.write(struct.pack(f"<{len(row)}i", *row))
            offsets.write(struct.pack("<q", written))

        yield write


def join_rows(parts: Sequence[Path], stem: Path, new_ids: Sequence[Sequence[int]] = (), every: int = 1) -> None:
    """Writes the rows of several stems as one. With `new_ids`, which has a table for each part, the last of `every`
    so many values is an id, and is replaced by its entry in the table."""
    with Path(f"{stem}.values").open("wb") as values, Path(f"{stem}.offsets").open("wb") as offsets:
        offsets.write(struct.pack("<q", 0))
        for number, part in enumerate(parts):
            before = values.tell() // 4
            for block in _blocks(Path(f"{part}.offsets"), "<i8", skipped=1):
                offsets.write((block + before).tobytes())
            for block in _blocks(Path(f"{part}.values"), "<i4"):
                if new_ids:
                    block[every - 1 :: every] = np.take(new_ids[number], block[every - 1 :: every])
                values.write(block.tobytes())


def _blocks(path: Path, dtype: str, skipped: int = 0) -> Iterator[NDArray[np.int64]]:
    with path.open("rb") as file:
        np.fromfile(file, dtype, skipped)
        while len(block := np.fromfile(file, dtype, _BLOCK)):
            yield block


def nested_subset(total: int, pairs: int) -> NDArray[np.int64]:
    """So many random rows, the same for every system and seed. A smaller subset lies inside a larger one."""
    return np.sort(np.random.default_rng(0).permutation(total)[:pairs])


class Rows:
    """Row i is `values[offsets[i] : offsets[i + 1]]`, usually one sentence's token ids."""

    def __init__(self, values: NDArray[np.int32], offsets: NDArray[np.int64], maps: Sequence[mmap.mmap] = ()) -> None:
        self._values, self._offsets = values, offsets
        self._maps = [mapped for mapped in maps if len(mapped) > _NEVER_RELEASED]
        self._reads = 0

    @classmethod
    def open(cls, stem: Path) -> "Rows":
        """Maps the two files that `row_writer` wrote, without reading them."""
        maps = []
        for path in (Path(f"{stem}.offsets"), Path(f"{stem}.values")):
            if path.stat().st_size:  # an empty file cannot be mapped
                with path.open("rb") as file:
                    maps.append(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))
        return cls(np.frombuffer(maps[1] if maps[1:] else b"", "<i4"), np.frombuffer(maps[0], "<i8"), maps)

    @classmethod
    def of(cls, rows: Sequence[Sequence[int]]) -> "Rows":
        """Rows that are held in memory."""
        return cls(np.array([value for row in rows for value in row], np.int32), np.cumsum([0, *map(len, rows)]))

    def __len__(self) -> int:
        return len(self._offsets) - 1

    def __getitem__(self, row: int) -> NDArray[np.int32]:
        self._reads += 1
        if self._reads % _READS_BETWEEN_RELEASES == 0:
            self._release()
        return self._values[self._offsets[row] : self._offsets[row + 1]].copy()

    def tolist(self) -> list[list[int]]:
        """Every row, in memory."""
        return [self[row].tolist() for row in range(len(self))]

    def lengths(self) -> NDArray[np.int64]:
        """(rows,): the number of values in each, from the offsets alone."""
        lengths = np.diff(self._offsets)
        self._release()
        return lengths

    def _release(self) -> None:
        """Pages that were read would count as this process's memory until all of the corpus did. They stay cached."""
        for mapped in self._maps:
            mapped.madvise(mmap.MADV_DONTNEED)


@contextmanager
def sentence_writer(folder: Path, side: str) -> Iterator[Callable[[Encoded], None]]:
    """Writes one side of a set: its subwords as text, their ids, and the first and last subword of each word."""
    with (
        create(folder / f"{side}.txt") as text,
        row_writer(folder / side) as ids,
        row_writer(folder / f"{side}_words") as words,
    ):

        def write(sentence: Encoded) -> None:
            text.write(" ".join(sentence.pieces) + "\n")
            ids(sentence.ids)
            words([piece for word in sentence.words for piece in word])

        yield write


def read_sentences(folder: Path, side: str, rows: range | None = None) -> Iterator[Encoded]:
    """What `sentence_writer` wrote, or only some of its rows. The ids are left out."""
    words = Rows.open(folder / f"{side}_words")
    for row, pieces in enumerate(read_tokens(folder / f"{side}.txt", rows), rows.start if rows else 0):
        yield Encoded([], pieces, words[row].reshape(-1, 2).tolist())
