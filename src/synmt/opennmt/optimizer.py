"""OpenNMT-py's optimiser, with our learning-rate schedules."""

import math
from collections.abc import Iterable
from functools import partial

import torch
import torch._dynamo  # every optimiser needs it; imported here, forked jobs find it loaded
from onmt.utils.optimizers import Optimizer as OpenNMTOptimizer
from torch import nn

from synmt.plugin.settings import Optimization


def rate_scale(settings: Optimization, update: int) -> float:
    """The share of the peak rate at an update, counted from 1."""
    if update <= settings.warmup:
        return update / settings.warmup
    match settings.decay:
        case "inverse_sqrt":
            return math.sqrt(max(settings.warmup, 1) / update)
        case "linear":
            return (settings.updates - update + 1) / max(settings.updates - settings.warmup, 1)
        case "none":
            return 1.0


class Optimizer(OpenNMTOptimizer):
    def __init__(self, parameters: Iterable[nn.Parameter], settings: Optimization) -> None:
        fused = torch.__version__ >= "2.4"  # older releases fuse it on GPUs only
        adam = torch.optim.Adam(parameters, betas=(0.9, settings.adam_beta2), fused=fused, foreach=not fused)
        super().__init__(adam, settings.learning_rate, partial(rate_scale, settings), settings.max_grad_norm)

    def uncounted_step(self) -> None:
        """An auxiliary objective's own update, which moves neither the schedule nor the count of updates."""
        self.step()
        self._training_step -= 1
        self._decay_step -= 1
