"""The second level of hierarchical attention in a Transformer (Libovický, Helcl and Mareček 2018)."""

import math

from torch import Tensor, nn


class SourceAttention(nn.Module):
    """Multi-head attention from each decoder position to that position's own contexts, one from each source."""

    def __init__(self, size: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.Q = nn.Linear(size, size, bias=False)
        self.K = nn.Linear(size, size, bias=False)
        self.V = nn.Linear(size, size, bias=False)
        self.output = nn.Linear(size, size, bias=False)

    def forward(self, states: Tensor, contexts: Tensor) -> tuple[Tensor, Tensor]:
        """In each head, beta = softmax_k(Q s · K c_k / √d) and the result is Σ_k beta_k V c_k.

        `states` is (batch, steps, size) and `contexts` is (sources, batch, steps, size).
        Returns the context (batch, steps, size), and beta (sources, batch, steps, heads).
        """
        queries = self.Q(states).unflatten(-1, (self.heads, -1))
        keys = self.K(contexts).unflatten(-1, (self.heads, -1))
        values = self.V(contexts).unflatten(-1, (self.heads, -1))
        beta = ((queries * keys).sum(-1) / math.sqrt(queries.size(-1))).softmax(0)
        return self.output((beta[..., None] * values).sum(0).flatten(2)), beta
