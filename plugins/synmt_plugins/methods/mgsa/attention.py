"""Multi-granularity self-attention (Hao et al. 2019). Names follow docs/methods.md."""

import math

import torch
from torch import Tensor, nn


def masked_softmax(logits: Tensor, mask: Tensor) -> Tensor:
    """Over the last axis, where `mask` is true."""
    # Not -inf: a phrase that only pads its batch has no words, and would give NaN.
    return logits.masked_fill(~mask, torch.finfo(logits.dtype).min).softmax(-1)


def cumax(logits: Tensor) -> Tensor:
    """A soft step from 0 to 1 along the last axis."""
    return logits.softmax(-1).cumsum(-1)


class Composition(nn.Module):
    """One vector for each phrase, by attention over its words."""

    def __init__(self, size: int) -> None:
        super().__init__()
        self.W = nn.Linear(size, size, bias=False)

    def forward(self, states: Tensor, phrases: Tensor) -> Tensor:
        """g = sum_j softmax_j(W max(h) · h_j / √d) h_j over a phrase's words, as (batch, levels, phrases, size)."""
        count, size = int(phrases.max()) + 1, states.size(-1)
        words = states[:, None].expand(*phrases.shape, size)  # (batch, levels, length, size)
        slots = (phrases + 1)[..., None].expand_as(words)  # padding goes to slot 0
        empty = states.new_zeros(*phrases.shape[:2], 1 + count, size)
        maxima = empty.scatter_reduce(2, slots, words, "amax", include_self=False)[:, :, 1:]
        members = phrases[:, :, None] == torch.arange(count, device=phrases.device)[:, None]
        return masked_softmax(self.W(maxima) @ words.mT / math.sqrt(size), members) @ words


class OrderedNeuronsLSTM(nn.Module):
    """Shen et al. 2019. Each unit of the two master gates governs `chunk` neighbouring cells."""

    def __init__(self, size: int, chunk: int) -> None:
        super().__init__()
        self.chunk = chunk
        self.gate_sizes = [size // chunk] * 2 + [size] * 4
        self.W = nn.Linear(size, sum(self.gate_sizes))
        self.U = nn.Linear(size, sum(self.gate_sizes), bias=False)

    def step(self, gates: Tensor, c: Tensor) -> tuple[Tensor, Tensor]:
        """The next h and c, from `gates` = W x + U h + b."""
        master_f, master_i, f, i, o, candidate = gates.split(self.gate_sizes, dim=-1)
        master_f = cumax(master_f).repeat_interleave(self.chunk, dim=-1)
        master_i = 1 - cumax(master_i).repeat_interleave(self.chunk, dim=-1)
        overlap = master_f * master_i
        forget = f.sigmoid() * overlap + master_f - overlap
        write = i.sigmoid() * overlap + master_i - overlap
        c = forget * c + write * candidate.tanh()
        return o.sigmoid() * c.tanh(), c

    def forward(self, inputs: Tensor) -> Tensor:
        """`inputs` is (..., steps, size). It runs left to right, so padding at the end changes nothing before it."""
        h = c = torch.zeros_like(inputs[..., 0, :])
        outputs = []
        for projected in self.W(inputs).unbind(-2):
            h, c = self.step(projected + self.U(h), c)
            outputs.append(h)
        return torch.stack(outputs, dim=-2)


class MultiGranularityAttention(nn.Module):
    """Words are the queries of all heads. The first share of the heads attends to words, each other to one level."""

    def __init__(self, size: int, heads: int, levels: int, dropout: float) -> None:
        super().__init__()
        shares = 1 + levels
        self.head_size = size // heads
        self.composition = Composition(size)
        self.interaction = OrderedNeuronsLSTM(size, chunk=shares)
        self.Q = nn.Linear(size, size, bias=False)
        self.K = nn.ModuleList(nn.Linear(size, size // shares, bias=False) for _ in range(shares))
        self.V = nn.ModuleList(nn.Linear(size, size // shares, bias=False) for _ in range(shares))
        self.dropout = nn.Dropout(dropout)
        self.output = nn.Linear(size, size, bias=False)

    def forward(self, states: Tensor, phrases: Tensor) -> Tensor:
        """`phrases` is (batch, levels, length): the number of each word's phrase, from 0, and -1 at padding."""
        levels = self.interaction(self.composition(states, phrases))  # (batch, levels, phrases, size)
        exists = torch.arange(levels.size(2), device=phrases.device) <= phrases.amax(-1, keepdim=True)
        memories, masks = [states, *levels.unbind(1)], [phrases[:, 0] >= 0, *exists.unbind(1)]
        shares = zip(self.Q(states).chunk(len(memories), dim=-1), self.K, self.V, memories, masks, strict=True)
        contexts = [self._attend(queries, K(memory), V(memory), mask) for queries, K, V, memory, mask in shares]
        return self.output(torch.cat(contexts, dim=-1))

    def _attend(self, queries: Tensor, keys: Tensor, values: Tensor, mask: Tensor) -> Tensor:
        q, k, v = (part.unflatten(-1, (-1, self.head_size)).transpose(1, 2) for part in (queries, keys, values))
        weights = masked_softmax(q @ k.mT / math.sqrt(self.head_size), mask[:, None, None])
        return (self.dropout(weights) @ v).transpose(1, 2).flatten(2)
