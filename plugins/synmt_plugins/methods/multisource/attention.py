"""Hierarchical attention (Libovický and Helcl 2017). Names follow the equations in docs/methods.md."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.autograd.function import once_differentiable

_CELLS_AT_ONCE = 1 << 17  # about what one core's cache holds


class Memory(NamedTuple):
    """One source, as attention reads it."""

    values: Tensor  # (batch, length, memory size): an encoder's states h
    keys: Tensor  # (batch, length, size): U h, computed once for all decoding steps
    mask: Tensor  # (batch, length), false at padding


class Attended(NamedTuple):
    """The context vector, and the weights at both levels."""

    context: Tensor  # (batch, steps, size)
    alphas: list[Tensor]  # for each source, (batch, steps, length)
    beta: Tensor  # (batch, steps, sources)


class AdditiveAttention(nn.Module):
    """The first level, over the positions of one source."""

    def __init__(self, state_size: int, memory_size: int, size: int) -> None:
        super().__init__()
        self.W = nn.Linear(state_size, size)
        self.U = nn.Linear(memory_size, size, bias=False)
        self.v = nn.Linear(size, 1, bias=False)

    def forward(self, states: Tensor, memory: Memory) -> Tensor:
        """alpha = softmax_j(v · tanh(W s + b + U h_j))"""
        queries = self.W(states)
        if queries.is_cpu and queries.dtype in (torch.float32, torch.float64):
            scores = _scores_on_cpu(queries, memory, self.v.weight[0])
        else:
            scores = self.v((queries[:, :, None] + memory.keys[:, None]).tanh_()).squeeze(-1)  # (batch, steps, length)
        return scores.masked_fill(~memory.mask[:, None], -math.inf).softmax(-1)


def _scores_on_cpu(queries: Tensor, memory: Memory, v: Tensor) -> Tensor:
    """v · tanh(q + k), (batch, steps, length), but for a constant that the softmax cancels. Arbitrary at padding.

    tanh(x) is 2 sigmoid(2x) - 1, and the sigmoid is several times faster.
    """
    ends = (memory.mask * torch.arange(1, memory.keys.size(1) + 1)).amax(1)
    return _SigmoidScores.apply(2 * queries, 2 * memory.keys, 2 * v, ends)


class _SigmoidScores(torch.autograd.Function):
    """v · sigmoid(q + k). That sum is the model's largest tensor, and autograd would make two more of its size.

    Here it is made for a few sentences at a time, which fit into the cache, and without the padding that they share.
    """

    @staticmethod
    def forward(context: Any, queries: Tensor, keys: Tensor, v: Tensor, ends: Tensor) -> Tensor:
        (batch, steps, size), length = queries.shape, keys.size(1)
        scores = queries.new_zeros(batch, steps, length)
        sentences = max(_CELLS_AT_ONCE // (steps * length * size), 1)
        context.groups = []
        for start in range(0, batch, sentences):
            rows = slice(start, start + sentences)
            end = int(ends[rows].max())
            s = (queries[rows, :, None] + keys[rows, None, :end]).sigmoid_()  # (sentences, steps, end, size)
            scores[rows, :, :end] = s @ v
            context.groups.append((rows, end, s))
        context.save_for_backward(queries, keys, v)
        return scores

    @staticmethod
    @once_differentiable
    def backward(context: Any, to_scores: Tensor) -> tuple[Tensor | None, ...]:
        queries, keys, v = context.saved_tensors
        to_queries, to_keys, to_v = map(torch.zeros_like, (queries, keys, v))
        for rows, end, s in context.groups:
            weighted = s * to_scores[rows, :, :end, None]
            to_v += weighted.sum((0, 1, 2))
            weighted.addcmul_(weighted, s, value=-1)  # the sigmoid's slope is s (1 - s)
            to_queries[rows] = weighted.sum(2)
            to_keys[rows, :end] = weighted.sum(1)
        return to_queries.mul_(v), to_keys.mul_(v), to_v, None


class SourceAttention(nn.Module):
    """The second level, over the sources."""

    def __init__(self, state_size: int, memory_sizes: Sequence[int], size: int) -> None:
        super().__init__()
        self.W = nn.Linear(state_size, size)
        self.P = nn.ModuleList(nn.Linear(memory_size, size) for memory_size in memory_sizes)
        self.v = nn.Linear(size, 1, bias=False)
        self.gamma = nn.Parameter(torch.zeros(len(memory_sizes)))

    def forward(self, states: Tensor, contexts: Sequence[Tensor]) -> Tensor:
        """beta = softmax_k(v · tanh(W s + b + P_k c_k + p_k) + gamma_k)"""
        keys = torch.stack([P(context) for P, context in zip(self.P, contexts, strict=True)], dim=2)
        return (self.v(torch.tanh(self.W(states)[:, :, None] + keys)).squeeze(-1) + self.gamma).softmax(-1)


class HierarchicalAttention(nn.Module):
    """Attends within each source, then over the sources. One source has beta = 1 and no second level."""

    def __init__(self, state_size: int, memory_sizes: Sequence[int], size: int) -> None:
        super().__init__()
        self.within = nn.ModuleList(AdditiveAttention(state_size, memory_size, size) for memory_size in memory_sizes)
        self.across = SourceAttention(state_size, memory_sizes, size) if len(memory_sizes) > 1 else None
        self.Q = nn.ModuleList(nn.Linear(memory_size, size) for memory_size in memory_sizes)

    def remember(self, values: Sequence[Tensor], masks: Sequence[Tensor]) -> list[Memory]:
        """Prepares each source's states (batch, length, memory size) and mask (batch, length)."""
        sources = zip(self.within, values, masks, strict=True)
        return [Memory(states, attention.get_submodule("U")(states), mask) for attention, states, mask in sources]

    def forward(self, states: Tensor, memories: Sequence[Memory]) -> Attended:
        """Attends from the decoder's `states`, (batch, steps, state size)."""
        alphas = [attention(states, memory) for attention, memory in zip(self.within, memories, strict=True)]
        contexts = [alpha @ memory.values for alpha, memory in zip(alphas, memories, strict=True)]
        beta = self.across(states, contexts) if self.across else torch.ones_like(states[..., :1])
        projected = torch.stack([Q(context) for Q, context in zip(self.Q, contexts, strict=True)], dim=2)
        return Attended((beta[..., None] * projected).sum(2), alphas, beta)
