"""Word dropout, and dropout with cheap masks. On a CPU, torch's own masks take an eighth of a small model's update."""

import math
from collections.abc import Sequence
from functools import partial

import numpy as np
import torch
from torch import Tensor, nn

from synmt.models.model import Network

_LEVELS = 1 << 16
_KNOWN_PACKAGES = ("torch", "onmt", "transformers", "synmt", "synmt_plugins")
_bits = np.random.SFC64(0)


def seed_dropout(seed: int, device: torch.device) -> None:
    """Seeds these masks, and torch's generators."""
    _bits.state = np.random.SFC64(seed).state
    torch.default_generator.manual_seed(seed)
    if device.type == "cuda":
        torch.cuda.manual_seed(seed)


def draw_mask(shape: Sequence[int], p: float) -> Tensor:
    """Zero for each dropped unit, and for each kept one the factor that preserves the mean.

    A unit takes 16 bits of a fast generator, so the rate is `p` to the nearest 2⁻¹⁶.
    """
    dropped = min(round(p * _LEVELS), _LEVELS - 1)
    count = math.prod(shape)
    words = np.asarray(_bits.random_raw(math.ceil(count / 4)))  # 64 bits each
    levels = words.view(np.uint16)[:count].reshape(shape)
    mask = (levels >= dropped).astype(np.float32)
    mask *= _LEVELS / (_LEVELS - dropped)
    return torch.from_numpy(mask)


class Dropout(nn.Dropout):
    """torch's dropout, with the masks of `draw_mask` on a CPU."""

    def forward(self, units: Tensor) -> Tensor:
        """Drops units in training mode."""
        if self.training and units.is_cpu and 0 < self.p < 1:
            return (units * draw_mask(units.shape, self.p)).to(units.dtype)
        return super().forward(units)


def cheapen_dropout(network: nn.Module) -> None:
    """Gives a network the cheap masks, unless it has a module from an unknown package.

    Such a module may recompute a layer for its backward pass, and that restores only torch's generator.
    """
    if any(type(module).__module__.partition(".")[0] not in _KNOWN_PACKAGES for module in network.modules()):
        return
    for module in network.modules():
        if type(module) is nn.Dropout:
            module.__class__ = Dropout  # in place, since hooks and other modules may hold it


def add_word_dropout(network: Network, source_rate: float, target_rate: float) -> None:
    """In training mode, zeroes the whole embedding of some tokens. Their positions and annotations stay."""

    def drop(rate: float, embeddings: Tensor) -> Tensor:
        if not (network.training and rate):
            return embeddings
        is_kept = torch.rand(*embeddings.shape[:-1], 1, device=embeddings.device) >= rate
        return embeddings * is_kept

    if source_rate or target_rate:
        network.changed_embeddings(partial(drop, source_rate), partial(drop, target_rate))
