"""The consistency loss, or R-Drop (Liang et al. 2021): two passes with different dropout should predict the same."""

from torch import Tensor, nn

from synmt.models.cross_entropy import IGNORED
from synmt.models.model import Network
from synmt.opennmt.batches import Batch


def two_pass_losses(network: Network, batch: Batch, smoothing: float) -> tuple[Tensor, Tensor]:
    """The mean cross-entropy of two passes, and their divergence. Both are summed over the batch's target tokens."""
    targets = network.expected(batch["tgt"][:, 1:, 0]).flatten()  # (tokens,)
    passes, cross_entropies = [], []
    for _ in range(2):
        logits = network.generator(network.states(batch).flatten(0, 1)).float()  # (tokens, vocabulary)
        passes.append(logits)
        cross_entropies.append(
            nn.functional.cross_entropy(
                logits, targets, ignore_index=IGNORED, reduction="sum", label_smoothing=smoothing
            )
        )
    divergence = symmetric_kl(*passes).masked_fill(targets == IGNORED, 0).sum()
    return (cross_entropies[0] + cross_entropies[1]) / 2, divergence


def symmetric_kl(first: Tensor, second: Tensor) -> Tensor:
    """(KL(p ‖ q) + KL(q ‖ p)) / 2 for each token, from the logits of p and q, (tokens, vocabulary)."""
    log_p = first.log_softmax(-1)
    log_q = second.log_softmax(-1)
    return ((log_p.exp() - log_q.exp()) * (log_p - log_q)).sum(-1) / 2
