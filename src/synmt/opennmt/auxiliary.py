"""The interface of an objective that a method trains beside cross-entropy."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from synmt.opennmt.batches import Batch

FORMAT = 1  # of the file with an objective's weights


@dataclass(frozen=True)
class Setup:
    network: Any  # a `synmt.models.model.Network`, with the weights that training starts from
    labels: Mapping[str, Sequence[str]]  # by id: each side's span labels, and each training stream's tokens
    validation: Sequence[Batch]
    device: torch.device


class SpanAlignment(NamedTuple):
    """Both are (batch, source spans, target spans)."""

    scores: Tensor
    confident: Tensor  # true for the pairs whose score passes the method's gate


class Auxiliary(nn.Module):
    """It shares the model's optimiser. Its state is saved beside the model, never in it.
    An integer buffer is a counter, which is summed over the processes of a training."""

    weight: float = 1.0
    cross_entropy_weight: float = 1.0
    # Whether it gets an update of its own before each cross-entropy update, instead of joining that one.
    alternates: bool = False
    # The figure of `measure` that follows this loss on fixed data. Without one, the trainer calls `forward` on the
    # validation batches. If the figure hardly moves, the method was not really tried, and gets no verdict.
    loss_figure: str | None = None

    def forward(self, batch: Batch, update: int) -> Tensor | None:
        """The loss, right after the network has run on this batch, and `update` updates into the training."""
        raise NotImplementedError

    def measure(self, update: int) -> dict[str, float]:
        """Figures for the log and the learning curve, at each validation. The network is in evaluation mode."""
        return {}

    def notes(self) -> list[str]:
        """What every table must say about this run. A run with a note gets no verdict."""
        return []

    def align(self, batch: Batch, update: int) -> SpanAlignment:
        """For a method that `aligns_spans`, right after the network has run on this batch."""
        raise NotImplementedError

    def score_variants(self, batch: Batch) -> dict[str, Tensor]:
        """The scores of `align` under other settings, by name, for the figure of one span's scores."""
        return {}
