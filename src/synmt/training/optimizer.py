"""The optimiser: Adam or Muon, with gradient clipping, decoupled weight decay and a schedule for the learning rate."""

import math
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import torch
from onmt.utils.optimizers import Optimizer as OpenNMTOptimizer
from torch import Tensor, nn

from synmt.device import adam
from synmt.models.model import Network
from synmt.plugin.settings import Optimization

_MOMENTUM = 0.95
_NEWTON_SCHULZ_STEPS = 5
_NEWTON_SCHULZ = (3.4445, -4.7750, 2.0315)  # the polynomial's coefficients, from Jordan et al. (2024)
_ADAMS_RMS = 0.2  # the usual root mean square of Adam's update, as in torch's `match_rms_adamw`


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
    """OpenNMT-py's class keeps the schedule and Adam, which updates every parameter that Muon does not."""

    def __init__(self, parameters: Sequence[nn.Parameter], network: Network, settings: Optimization) -> None:
        for_muon = hidden_matrices(network) if settings.optimizer == "muon" else []
        is_for_muon = set(for_muon)
        for_adam = [weights for weights in parameters if weights not in is_for_muon]
        super().__init__(adam(for_adam, settings.adam_beta2), settings.learning_rate, partial(rate_scale, settings))
        self._parameters = parameters
        self._settings = settings
        self._muon = Muon(for_muon)

    def zero_grad(self, set_to_none: bool = True) -> None:
        for weights in self._parameters:
            weights.grad = None

    @torch.no_grad()
    def step(self) -> None:
        """Updates the parameters that have a gradient. Biases and the gains of layer norms do not decay."""
        rate = self.learning_rate()
        if self._settings.max_grad_norm:
            nn.utils.clip_grad_norm_(self._parameters, self._settings.max_grad_norm, foreach=True)
        if self._settings.weight_decay:
            for weights in self._parameters:
                if weights.grad is not None and weights.ndim > 1:
                    weights.mul_(1 - rate * self._settings.weight_decay)
        self._muon.step(rate)
        super().step()

    def uncounted_step(self) -> None:
        """An auxiliary objective's own update, which moves neither the schedule nor the count of updates."""
        self.step()
        self._training_step -= 1
        self._decay_step -= 1

    def state_dict(self) -> dict[str, Any]:
        return super().state_dict() | {"momenta": self._muon.momenta}

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        super().load_state_dict(state)
        for momentum, saved in zip(self._muon.momenta, state["momenta"], strict=True):
            momentum.copy_(saved)


def hidden_matrices(network: Network) -> list[nn.Parameter]:
    """The weights of the linear and recurrent layers, other than the output layer."""
    matrices = {}
    for module in network.modules():
        if isinstance(module, nn.Linear | nn.RNNBase | nn.RNNCellBase):
            for weights in module.parameters(recurse=False):
                if weights.ndim == 2 and min(weights.shape) > 1 and weights is not network.generator.weight:
                    matrices[id(weights)] = weights
    return list(matrices.values())


class Muon:
    """Nesterov momentum, orthogonalised (Jordan et al. 2024).

    Each update is scaled to the size of Adam's, so that one learning rate serves both. torch has the same from 2.9,
    but it takes one matrix at a time and computes in bfloat16, which is very slow on most CPUs.
    """

    def __init__(self, matrices: Sequence[Tensor]) -> None:
        self._matrices = matrices
        self.momenta = [torch.zeros_like(weights) for weights in matrices]

    def step(self, rate: float) -> None:
        """Updates the matrices that have a gradient. Those of one shape are orthogonalised together."""
        by_shape: dict[torch.Size, list[tuple[Tensor, Tensor]]] = {}
        for weights, momentum in zip(self._matrices, self.momenta, strict=True):
            if weights.grad is not None:
                momentum.lerp_(weights.grad, 1 - _MOMENTUM)
                direction = weights.grad.lerp(momentum, _MOMENTUM)
                by_shape.setdefault(weights.shape, []).append((weights, direction))
        for shape, group in by_shape.items():
            matrices, directions = zip(*group, strict=True)
            step_size = rate * _ADAMS_RMS * math.sqrt(max(shape))
            for weights, update in zip(matrices, orthogonalize(torch.stack(directions)), strict=True):
                weights.sub_(update, alpha=step_size)


def orthogonalize(matrices: Tensor) -> Tensor:
    """Moves the singular values of each matrix, (matrices, rows, columns), to about 1 by Newton-Schulz iteration."""
    if matrices.size(1) > matrices.size(2):  # the Gram matrix is cheaper on the shorter side
        return orthogonalize(matrices.mT).mT
    a, b, c = _NEWTON_SCHULZ
    x = matrices / matrices.norm(dim=(1, 2), keepdim=True).clamp(min=1e-7)
    for _ in range(_NEWTON_SCHULZ_STEPS):
        gram = x @ x.mT
        polynomial = torch.baddbmm(gram, gram, gram, beta=b, alpha=c)
        x = torch.baddbmm(x, polynomial, x, beta=a)
    return x
