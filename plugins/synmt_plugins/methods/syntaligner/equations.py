"""SyntAligner's equations on padded batches.

`spans` is (batch, spans, 3): first position, last position and label. A padding row holds -1.
"""

import math
from typing import Literal

import torch
from torch import Tensor
from torch.nn.functional import embedding

_GATE_TOLERANCE = 1e-6
_LEAST_VARIANCE = 1e-8


def span_mask(spans: Tensor) -> Tensor:
    """(batch, spans): false at padding."""
    return spans[..., 0] >= 0


def decoder_positions(spans: Tensor, state: Literal["predicts", "reads"]) -> Tensor:
    """The decoder reads <s> first, so position k predicts subword k and position k + 1 reads it."""
    if state == "predicts":
        return spans
    return torch.cat([spans[..., :2] + span_mask(spans)[..., None], spans[..., 2:]], dim=-1)


def standardized(states: Tensor, lengths: Tensor) -> Tensor:
    """Ours: each sentence's states less their mean, and scaled so that what is left has a variance of 1."""
    real = (torch.arange(states.size(1), device=states.device) < lengths[:, None])[..., None]
    counts = lengths[:, None, None]
    centered = (states - (states * real).sum(1, keepdim=True) / counts) * real
    variance = centered.square().sum(1, keepdim=True).mean(2, keepdim=True) / counts
    return centered * (variance + _LEAST_VARIANCE).rsqrt()


def span_vectors(states: Tensor, spans: Tensor, label_table: Tensor, fencepost: bool = False) -> Tensor:
    """[h_last - h_first; label embedding]. With `fencepost`, h_first is the state before the span, or zero."""
    first, last, label = spans.clamp(min=0).unbind(-1)  # (batch, spans)
    starts = torch.nn.functional.pad(states, (0, 0, 1, 0)) if fencepost else states
    return torch.cat([_states_at(states, last) - _states_at(starts, first), embedding(label, label_table)], dim=-1)


def _states_at(states: Tensor, positions: Tensor) -> Tensor:
    """(batch, spans, size). The gradient of a table look-up is much faster on a CPU than that of indexing."""
    sentence = torch.arange(len(states), device=states.device)[:, None]
    return embedding(sentence * states.size(1) + positions, states.flatten(0, 1))


def _selected(vectors: Tensor, mask: Tensor) -> Tensor:
    """`vectors[mask]`, as a table look-up too."""
    return embedding(mask.flatten().nonzero()[:, 0], vectors.flatten(0, 1))


def self_attention(logits: Tensor, lengths: Tensor) -> Tensor:
    """(batch, length, length): the mean over heads, with padding masked and the future not."""
    padding = torch.arange(logits.size(-1), device=logits.device) >= lengths[:, None]
    return logits.masked_fill(padding[:, None, None], -math.inf).softmax(-1).mean(1)


def confidence(attention: Tensor, spans: Tensor) -> Tensor:
    """(batch, spans): the attention from each span's first position to its last."""
    first, last, _ = spans.clamp(min=0).unbind(-1)
    return attention[torch.arange(len(attention), device=attention.device)[:, None], first, last]


def _softmax_rows(logits: Tensor, target_mask: Tensor) -> Tensor:
    # Not minus infinity: a sentence with no target span must not give NaN.
    return logits.masked_fill(~target_mask[:, None], torch.finfo(logits.dtype).min).softmax(-1)


def span_attention(source: Tensor, target: Tensor, target_mask: Tensor) -> Tensor:
    """Equation 5: each source span's distribution over the target spans of its sentence."""
    return _softmax_rows(source @ target.mT / math.sqrt(source.size(-1)), target_mask)


def alignment_scores(
    attention: Tensor, target_mask: Tensor, source_bias: Tensor | None, target_bias: Tensor | None
) -> Tensor:
    """Equations 6 and 7. A side's bias is its weight times its spans' confidence, or None if it is not used."""
    if source_bias is not None and target_bias is not None:
        bias = (source_bias[:, :, None] * target_bias[:, None, :]).sqrt()
    elif source_bias is not None:
        bias = source_bias[:, :, None]
    elif target_bias is not None:
        bias = target_bias[:, None, :]
    else:
        return attention
    return _softmax_rows(bias * attention, target_mask)


def shared_attention(
    attention: Tensor, source_words: Tensor, target_words: Tensor, source_spans: Tensor, target_spans: Tensor
) -> Tensor:
    """Ours: (batch, source spans, target spans), how much of their cross-attention two spans share, from 0 to 1.

    `attention` is (batch, target positions, source positions). `*_words` are each subword's word, or -1 for none.
    """
    attention = attention[:, : target_words.size(1), : source_words.size(1)]
    word_lengths = (target_words[:, :, None] == target_words[:, None, :]).sum(-1)
    # Summed over a source word's subwords, and averaged over a target word's.
    weights = (attention * ((target_words >= 0) / word_lengths)[:, :, None] * (source_words >= 0)[:, None]).mT
    in_source, in_target = _inside(source_spans, weights.size(1)), _inside(target_spans, weights.size(2))
    of_source = in_source @ weights  # (batch, source spans, target positions)
    masses = of_source.sum(-1, keepdim=True) + weights.sum(1, keepdim=True) @ in_target.mT
    return 2 * (of_source @ in_target.mT) / masses.clamp(min=torch.finfo(masses.dtype).tiny)


def _inside(spans: Tensor, length: int) -> Tensor:
    """(batch, spans, length): 1 at each position of a span. A padding row has none."""
    positions = torch.arange(length, device=spans.device)
    return ((spans[..., :1] <= positions) & (positions <= spans[..., 1:2])).float()


def mutual_best(scores: Tensor) -> Tensor:
    """Whether two spans are each other's best. These scores do not compete in a softmax, as the paper's do."""
    return (scores == scores.amax(2, keepdim=True)) & (scores == scores.amax(1, keepdim=True))


def gate(step: int, initial: float, decay: float, start: int, interval: int) -> float:
    """Equation 8: the score that a pair needs."""
    return initial * decay ** (max(step - start + interval, 0) // interval)


def sample_pairs(scores: Tensor, source_mask: Tensor, target_mask: Tensor, eta: float) -> Tensor:
    """(batch, source spans, target spans). A lone target span always scores 1, so it gives no pair."""
    real = source_mask[:, :, None] & target_mask[:, None, :]
    return (scores >= eta - _GATE_TOLERANCE) & real & (target_mask.sum(-1) > 1)[:, None, None]


def listed_pairs(listed: Tensor, source_mask: Tensor, target_mask: Tensor) -> Tensor:
    """The same from (batch, pairs, 2): the numbers of a source span and of its target span."""
    sources, targets = source_mask.size(1), target_mask.size(1)
    places = torch.where(span_mask(listed), listed[..., 0] * targets + listed[..., 1], sources * targets)
    pairs = source_mask.new_zeros(len(listed), sources * targets + 1)  # the last place takes the padding
    return pairs.scatter(1, places, True)[:, :-1].unflatten(1, (sources, targets))


def info_nce(source: Tensor, target: Tensor, target_mask: Tensor, pairs: Tensor, temperature: float) -> Tensor:
    """Equation 11, for each pair. Its negatives are the batch's target spans that its source is not paired with."""
    paired = pairs.any(-1)  # (batch, source spans)
    row_of = paired.flatten().cumsum(0).view_as(paired) - 1
    column_of = target_mask.flatten().cumsum(0).view_as(target_mask) - 1
    sentence, source_span, target_span = pairs.nonzero(as_tuple=True)
    rows, columns = row_of[sentence, source_span], column_of[sentence, target_span]  # (pairs,)

    # (paired source spans, all target spans)
    logits = _selected(source, paired) @ _selected(target, target_mask).T / temperature
    positive = logits[rows, columns]
    negatives = logits.index_put((rows, columns), logits.new_tensor(torch.finfo(logits.dtype).min))
    return torch.logaddexp(positive, negatives.logsumexp(-1)[rows]) - positive
