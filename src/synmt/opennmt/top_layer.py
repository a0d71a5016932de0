"""What a Transformer computed in its latest pass: its top layers' states and attention, and its cross-attention.

Fused kernels return no attention weights, and a decoder's are causally masked, so logits are computed again from the
queries and keys. They never reach the model's states. All of this works on every kind of model.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn


class Attention(NamedTuple):
    """The parts of one attention module."""

    queries: nn.Module
    keys: nn.Module
    head_size: int
    divisor: float  # of the logits


class Stack(NamedTuple):
    """The parts of an encoder or a decoder, as `Network.stack` gives them."""

    module: nn.Module
    top_attention: Attention  # the last self-attention
    position_logits: Callable[[Tensor], Tensor | float]  # what relative positions add there, given the queries
    cross_attentions: Sequence[Attention]  # of each layer
    skipped: int = 0  # the first positions, which hold a language tag


class _Watched:
    """Hooks that keep what an attention's queries and keys are made from. OpenNMT-py overwrites its queries."""

    def __init__(self, attention: Attention) -> None:
        self._attention = attention
        self._inputs: dict[nn.Module, Tensor] = {}
        attention.queries.register_forward_pre_hook(self._keep)
        attention.keys.register_forward_pre_hook(self._keep)

    def _keep(self, projection: nn.Module, inputs: tuple[Tensor, ...]) -> None:
        self._inputs[projection] = inputs[0]

    def _by_head(self, projection: nn.Module) -> Tensor:
        projected = projection(self._inputs[projection].float())
        return projected.unflatten(-1, (-1, self._attention.head_size)).transpose(1, 2)

    def queries_and_keys(self) -> tuple[Tensor, Tensor]:
        """Each is (batch, heads, length, size), and their product is the logits."""
        return self._by_head(self._attention.queries) / self._attention.divisor, self._by_head(self._attention.keys)


class TopLayer:
    """Hooks that keep a stack's output, and what its last self-attention needs."""

    states: Tensor  # (batch, length, size), in float32 under mixed precision too

    def __init__(self, stack: Stack) -> None:
        self._stack = stack
        self._attention = _Watched(stack.top_attention)
        stack.module.register_forward_hook(self._keep_states)

    @classmethod
    def of_encoder(cls, network: Any) -> "TopLayer":
        """Watches the encoder of this network."""
        return cls(network.stack("encoder"))

    @classmethod
    def of_decoder(cls, network: Any) -> "TopLayer":
        """Watches the decoder of this network."""
        return cls(network.stack("decoder"))

    def _keep_states(self, _module: nn.Module, _inputs: object, outputs: Any) -> None:
        self.states = outputs[0][:, self._stack.skipped :].float()

    def attention_logits(self) -> Tensor:
        """The last self-attention's logits, (batch, heads, length, length), with no mask."""
        queries, keys = self._attention.queries_and_keys()
        logits = queries @ keys.mT + self._stack.position_logits(queries)
        return logits[:, :, self._stack.skipped :, self._stack.skipped :]


class CrossAttention:
    """Watches the decoder's attention to the source, in every layer."""

    def __init__(self, network: Any) -> None:
        decoder = network.stack("decoder")
        self._skipped = decoder.skipped
        self._layers = list(map(_Watched, decoder.cross_attentions))

    @torch.no_grad()
    def weights(self, source_lengths: Tensor) -> Tensor:
        """(batch, target positions, source positions): the mean over layers and heads, before dropout."""
        by_layer = []
        for layer in self._layers:
            queries, keys = layer.queries_and_keys()
            padding = torch.arange(keys.size(2), device=keys.device) >= source_lengths[:, None]
            by_layer.append((queries @ keys.mT).masked_fill(padding[:, None, None], -math.inf).softmax(-1).mean(1))
        return torch.stack(by_layer).mean(0)[:, self._skipped :]
