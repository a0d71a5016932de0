"""Hierarchical attention (Libovický and Helcl 2017). Names follow the equations in docs/methods.md."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn

_CELLS_AT_ONCE = 1 << 19  # about what a CPU's cache holds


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

    tanh(x) is 2 sigmoid(2x) - 1, and the sigmoid is several times faster. q + k is the model's largest tensor,
    so it is made for a few sentences at a time, without the padding that they all end in.
    """
    (_, steps, size), length = queries.shape, memory.keys.size(1)
    sentences = max(_CELLS_AT_ONCE // (steps * length * size), 1)
    ends = (memory.mask * torch.arange(1, length + 1)).amax(1)
    query_groups = (2 * queries)[:, :, None].split(sentences)
    key_groups = (2 * memory.keys)[:, None].split(sentences)
    scores = []
    for q, k, group_ends in zip(query_groups, key_groups, ends.split(sentences), strict=True):
        end = int(group_ends.max())
        scores.append(nn.functional.pad((q + k[:, :, :end]).sigmoid_() @ v, (0, length - end)))
    return 2 * torch.cat(scores)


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
