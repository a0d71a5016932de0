"""Label-smoothed cross-entropy through the output layer.

The logits are a batch's largest tensor, and torch's loss passes over several of that size. On a CPU they are
made here for a few words at a time, and summed while they are still in the cache.
"""

import math
from collections.abc import Sequence

import torch
from torch import Tensor, nn

IGNORED = -100
_WORDS_AT_ONCE = 512
_LOG2_E = math.log2(math.e)
_SAFE_LOG = 44  # half of the range of float32's natural logarithms


def cross_entropy(generator: nn.Linear, states: Tensor, targets: Tensor, smoothing: float) -> Tensor:
    """The sum over the targets that are not `IGNORED`, as `nn.CrossEntropyLoss` gives it for `generator(states)`."""
    states, targets = states.flatten(0, 1).float(), targets.flatten()  # (tokens, size), (tokens,)
    if states.is_cpu:  # a GPU would have to wait to learn which tokens are real
        real_tokens = targets.ne(IGNORED).nonzero()[:, 0]
        states, targets = states.index_select(0, real_tokens), targets[real_tokens]
        with torch.autocast("cpu", enabled=False):
            log_normalizers = _log_normalizers(generator, states)
            if log_normalizers.abs().max() < _SAFE_LOG:
                return log_normalizers.sum() - _expected_logits(generator, states, targets, smoothing)
    logits = generator(states).float()
    return nn.functional.cross_entropy(
        logits, targets, ignore_index=IGNORED, reduction="sum", label_smoothing=smoothing
    )


def log_probabilities(generator: nn.Linear, states: Tensor, targets: Tensor) -> Tensor:
    """That of each target, (batch, length), and 0 where it is `IGNORED`."""
    is_real = targets.ne(IGNORED)
    found = states.new_zeros(targets.shape)
    found[is_real] = -nn.functional.cross_entropy(generator(states[is_real]), targets[is_real], reduction="none")
    return found


def mixture(log_probabilities: Sequence[Tensor]) -> Tensor:
    """The logarithm of the mean of several models' probabilities."""
    if len(log_probabilities) == 1:
        return log_probabilities[0]
    return torch.stack(list(log_probabilities)).logsumexp(0) - math.log(len(log_probabilities))


def _log_normalizers(generator: nn.Linear, states: Tensor) -> Tensor:
    """log Σ exp(logits) for each token. It may overflow, since the usual shift needs all the logits first."""
    # In base 2, whose powers are faster than those of e.
    columns = (states * _LOG2_E).T.contiguous()  # (size, tokens)
    biases = generator.bias[:, None] * _LOG2_E
    sums = []
    for weight, bias in zip(generator.weight.split(_WORDS_AT_ONCE), biases.split(_WORDS_AT_ONCE), strict=True):
        sums.append(torch.addmm(bias, weight, columns).exp2_().sum(0))
    return torch.stack(sums).sum(0).log()


def _expected_logits(generator: nn.Linear, states: Tensor, targets: Tensor, smoothing: float) -> Tensor:
    """The logits weighted by the smoothed targets, and summed. This is linear, so it needs no matrix of logits."""
    weight, bias = generator.weight, generator.bias
    of_targets = (states * weight.index_select(0, targets)).sum() + bias.index_select(0, targets).sum()
    of_all_words = states.sum(0) @ weight.sum(0) + len(states) * bias.sum()
    return (1 - smoothing) * of_targets + smoothing / len(weight) * of_all_words
