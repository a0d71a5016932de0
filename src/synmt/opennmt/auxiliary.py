"""The interface of an objective that a method trains beside cross-entropy."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn

from synmt.opennmt.batches import Batch


@dataclass(frozen=True)
class Setup:
    network: Any  # onmt.models.NMTModel, with the weights that training starts from
    labels: Mapping[str, Sequence[str]]  # each side's span labels, by id
    validation: Sequence[Batch]
    device: torch.device


class Auxiliary(nn.Module):
    """It shares the model's optimiser. Its state is saved beside the model, never in it."""

    weight: float = 1.0
    cross_entropy_weight: float = 1.0
    # Whether it gets an update of its own before each cross-entropy update, instead of joining that one.
    alternates: bool = False

    def forward(self, batch: Batch, update: int) -> Tensor | None:
        """The loss, right after the network has run on this batch, and `update` updates into the training."""
        raise NotImplementedError

    def measure(self, update: int) -> dict[str, float]:
        """Figures for the log and the learning curve, at each validation. The network is in evaluation mode."""
        return {}

    def notes(self) -> list[str]:
        """What every table must say about this run."""
        return []
