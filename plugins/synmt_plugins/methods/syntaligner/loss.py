"""SyntAligner's loss as a plain torch module, for any encoder and decoder."""

import math
from copy import deepcopy
from typing import Literal, NamedTuple

import torch
from torch import Tensor, nn

from synmt_plugins.methods.syntaligner import equations

# Larger label embeddings drown the states' part of a span vector, and labels alone decide the first pairs.
_LABEL_SCALE = 0.1
# Adam moves each weight by about the learning rate, which is set for a model that has converged. Stored small and
# scaled up, the projection's new weights learn this many times faster.
_PROJECTION_GAIN = 25


class Spans(NamedTuple):
    """One side's spans, ready to be scored."""

    vectors: Tensor  # (batch, spans, size)
    mask: Tensor  # (batch, spans), false at padding
    bias: Tensor | None  # (batch, spans): the side's weight times each span's confidence


class SpanEncoder(nn.Module):
    """Turns one side's states into span vectors, with a learned embedding for each label."""

    def __init__(self, size: int, labels: int, fencepost: bool) -> None:
        super().__init__()
        self.labels = nn.Parameter(_LABEL_SCALE * torch.randn(labels, size))
        self.projection: nn.Parameter | None = None
        self._fencepost = fencepost

    def forward(self, states: Tensor, spans: Tensor, attention: Tensor | None = None, weight: float = 1000) -> Spans:
        """`states` is (batch, length, size). `spans` is (batch, spans, 3): first position, last position and label,
        or -1 throughout. With `attention`, (batch, length, length), this side's confidence biases the scores."""
        vectors = equations.span_vectors(states, spans, self.labels, self._fencepost)
        if self.projection is not None:
            vectors = vectors @ (_PROJECTION_GAIN * self.projection).T
        bias = None if attention is None else weight * equations.confidence(attention, spans)
        return Spans(vectors, equations.span_mask(spans), bias)


class SyntAlignerLoss(nn.Module):
    """loss(loss.source(encoder_states, source_spans), loss.target(decoder_states, target_spans, attention), eta)"""

    def __init__(
        self,
        size: int,
        source_labels: int,
        target_labels: int,
        temperature: float | None = None,
        span_vector: Literal["endpoints", "fencepost"] = "endpoints",
        projection: int | None = None,
    ) -> None:
        super().__init__()
        self.source = SpanEncoder(size, source_labels, span_vector == "fencepost")
        self.target = SpanEncoder(size, target_labels, span_vector == "fencepost")
        self.temperature = temperature or math.sqrt(projection or 2 * size)
        if projection:
            # Both start as one rotation, so that the first scores are near those of the vectors themselves.
            rotation = nn.init.orthogonal_(torch.empty(projection, 2 * size))
            self.source.projection = nn.Parameter(rotation / _PROJECTION_GAIN)
            self.target.projection = deepcopy(self.source.projection)

    def forward(self, source: Spans, target: Spans, eta: float) -> Tensor | None:
        """The mean over the pairs that pass the gate, or None if none does."""
        pairs = self.sample(source, target, eta)
        return self.of_pairs(source, target, pairs).mean() if pairs.any() else None

    @torch.no_grad()
    def scores(self, source: Spans, target: Spans) -> Tensor:
        """(batch, source spans, target spans)"""
        attention = equations.span_attention(source.vectors, target.vectors, target.mask)
        return equations.alignment_scores(attention, target.mask, source.bias, target.bias)

    def sample(self, source: Spans, target: Spans, eta: float) -> Tensor:
        """(batch, source spans, target spans): true where a pair's score passes the gate `eta`."""
        return equations.sample_pairs(self.scores(source, target), source.mask, target.mask, eta)

    def of_pairs(self, source: Spans, target: Spans, pairs: Tensor) -> Tensor:
        """One loss for each pair."""
        return equations.info_nce(source.vectors, target.vectors, target.mask, pairs, self.temperature)
