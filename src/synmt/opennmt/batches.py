"""Batches in OpenNMT-py's layout, from memory-mapped arrays.

OpenNMT-py's own loader drops extra fields such as spans, and starts again when training resumes.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import count

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from synmt.base.errors import SynmtError
from synmt.plugin.settings import Optimization
from synmt.subwords.arrays import Rows, nested_subset
from synmt.subwords.vocabulary import END, PADDING, START

# src: (batch, length, streams); srclen: (batch,), of the first stream; tgt: (batch, length, 1), from <s> to </s>;
# source_spans, target_spans: (batch, spans, 3), first subword, last subword and label, padded with NO_SPAN;
# span_pairs: (batch, pairs, 2), a source span's and a target span's number, padded likewise;
# source_word_numbers, target_word_numbers: (batch, length, 1), each subword's word or else -1, padded likewise;
# each of a method's `training_streams`, under its name: (batch, length), like a column of `src`.
Batch = dict[str, Tensor]
Indices = NDArray[np.int64]

NO_SPAN = -1
_SPAN_FIELDS = {"source_spans": 3, "target_spans": 3, "span_pairs": 2}
_SPAN_FIELDS |= {"source_word_numbers": 1, "target_word_numbers": 1}
_START, _END = np.array([START], np.int32), np.array([END], np.int32)


@dataclass(frozen=True)
class Examples:
    """One set's token ids, with a row for each sentence pair. `streams` are what the encoders read."""

    words: Rows  # the source's subwords, whether or not an encoder reads them
    streams: Sequence[Rows]
    target: Rows
    spans: Mapping[str, Rows]  # with all else that only training reads, by its name in a batch

    def __post_init__(self) -> None:
        if len({len(rows) for rows in (self.words, *self.streams, self.target, *self.spans.values())}) > 1:
            raise ValueError("the arrays of one set differ in their number of sentences")

    def sizes(self) -> Indices:
        """What each pair counts towards a batch. Parses do not count, so all systems get the same batches."""
        return np.maximum(self.words.lengths(), self.target.lengths() + 1)

    def whole_pairs(self) -> NDArray[np.bool_]:
        """Which pairs have words on both sides."""
        return (self.words.lengths() > 0) & (self.target.lengths() > 0)

    def source_batch(self, indices: Indices, device: torch.device) -> Batch:
        """`src` and `srclen` of these sentences, which is all that translating needs."""
        streams = [[stream[index] for index in indices] for stream in self.streams]
        width = max(len(row) for rows in streams for row in rows)
        source = np.stack([_pad(rows, PADDING, width) for rows in streams], axis=-1)
        lengths = torch.tensor([len(row) for row in streams[0]])
        return {"src": torch.from_numpy(source).to(device), "srclen": lengths.to(device)}

    def batch(self, indices: Indices, device: torch.device) -> Batch:
        """The source batch, with `tgt` and the spans."""
        targets = [np.concatenate((_START, self.target[index], _END)) for index in indices]
        arrays = {"tgt": _pad(targets, PADDING)[..., None]}
        for name, spans in self.spans.items():
            rows = [spans[index] for index in indices]
            if fields := _SPAN_FIELDS.get(name):
                arrays[name] = _pad(rows, NO_SPAN, max(fields, *map(len, rows))).reshape(len(indices), -1, fields)
            else:
                arrays[name] = _pad(rows, PADDING)
        tensors = {name: torch.from_numpy(array).to(device) for name, array in arrays.items()}
        return self.source_batch(indices, device) | tensors


def _pad(rows: Sequence[NDArray[np.int32]], padding: int, width: int | None = None) -> Indices:
    padded = np.full((len(rows), width or max(map(len, rows))), padding, dtype=np.int64)
    for target, row in zip(padded, rows, strict=True):
        target[: len(row)] = row
    return padded


def unpack_spans(stream: Tensor) -> Tensor:
    """The stream `spans`, (batch, length), in the form of a batch's `source_spans`: (batch, spans, 3)."""
    padded = torch.nn.functional.pad(stream, (0, 3 - stream.size(1) % 3), value=PADDING)
    spans = padded.unflatten(1, (-1, 3))
    return spans.masked_fill(spans[..., 2:] == PADDING, NO_SPAN)  # no span has that label


def upload(batch: Batch, device: torch.device) -> Batch:
    """From pinned memory a GPU takes the batch while it works, and nothing waits for the copy."""
    if device.type == "cpu":
        return batch
    return {name: tensor.pin_memory().to(device, non_blocking=True) for name, tensor in batch.items()}


def cut(ascending_sizes: Indices, budget: int) -> list[slice]:
    """Runs whose count times largest size fits the budget. What is larger than the budget runs alone."""
    runs, start, total = [], 0, len(ascending_sizes)
    while start < total:
        longest = ascending_sizes[min(start + max(budget // ascending_sizes[start], 1), total) - 1]
        stop = min(start + max(budget // longest, 1), total)
        runs.append(slice(start, stop))
        start = stop
    return runs


def by_size(indices: Indices, sizes: Indices, budget: int) -> list[Indices]:
    """Splits the indices into batches of sentences of like size, each within the budget of tokens."""
    ordered = indices[np.argsort(sizes[indices], kind="stable")]
    return [ordered[run] for run in cut(sizes[ordered], budget)]


def validation_batches(examples: Examples, tokens: int, device: torch.device) -> list[Batch]:
    """Every pair that has words on both sides, once, in a fixed order."""
    usable = np.flatnonzero(examples.whole_pairs())
    if not len(usable):
        raise SynmtError("The validation set has no pair with words on both sides.")
    return [examples.batch(indices, device) for indices in by_size(usable, examples.sizes(), tokens)]


class TrainingBatches:
    """An endless order of batches. It is a function of the seed, so training can resume anywhere in it."""

    def __init__(
        self, examples: Examples, settings: Optimization, seed: tuple[int, ...], pairs: int | None = None
    ) -> None:
        self._seed = seed
        self._subset = nested_subset(len(examples.target), pairs) if pairs else None
        self._sizes = examples.sizes() if self._subset is None else examples.sizes()[self._subset]
        if sentences := settings.batch_sentences:
            self._runs = [slice(start, start + sentences) for start in range(0, len(self._sizes), sentences)]
        else:
            self._runs = cut(np.sort(self._sizes), settings.batch_tokens)

    @property
    def pairs(self) -> int:
        """How many sentence pairs it draws from."""
        return len(self._sizes)

    @property
    def per_epoch(self) -> int:
        """The number of batches in one pass over the data."""
        return len(self._runs)

    def starting_at(self, position: int) -> Iterator[Indices]:
        """The rows of each batch that follows the first `position`, counted across epochs."""
        first_epoch, skipped = divmod(position, self.per_epoch)
        for epoch in count(first_epoch):
            rng = np.random.default_rng([*self._seed, epoch])
            # Sorting by the shorter side too would pad less, but batches of one length ratio learn less.
            order = np.lexsort((rng.random(len(self._sizes)), self._sizes))
            if self._subset is not None:
                order = self._subset[order]
            for run in rng.permutation(self.per_epoch)[skipped:]:
                yield order[self._runs[run]]
            skipped = 0
