"""Which of a sentence's hypotheses wins under a length penalty, and the penalty that scores best on validation data."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from synmt.evaluation.metrics import bleu
from synmt.plugin.metric import Statistics

PENALTIES = [tenths / 10 for tenths in range(31)]


class Hypothesis(NamedTuple):
    """A translation that beam search has finished."""

    ids: list[int]  # without the start and the end token
    log_probability: float
    length: int  # as its search counts it

    def score(self, penalty: float) -> float:
        """Its log-probability, divided by its length to the power `penalty`."""
        return self.log_probability / self.length**penalty


BLANK = Hypothesis([], 0.0, 1)


def best_number(hypotheses: Sequence[Hypothesis], penalty: float) -> int:
    """The place of the hypothesis with the highest score."""
    scores = [hypothesis.score(penalty) for hypothesis in hypotheses]
    return scores.index(max(scores))


def best_first(hypotheses: Sequence[Hypothesis], penalty: float) -> list[Hypothesis]:
    """Sorted by their scores."""
    return sorted(hypotheses, key=lambda hypothesis: -hypothesis.score(penalty))


def choose_penalty(found: Sequence[Sequence[Hypothesis]], counts: Sequence[Statistics]) -> float:
    """The penalty with the best corpus BLEU. Ties go to the length nearest the references', and then to the nearest 1.

    For each sentence, `found` has its hypotheses, and `counts` a row of BLEU's counts for each of them.
    """

    def merit(penalty: float) -> tuple[float, float, float]:
        total = counts_at(penalty, found, counts)
        length, reference_length = total[:2]
        return float(bleu(total)), -abs(length - reference_length), -abs(penalty - 1)

    return max(PENALTIES, key=merit)


def counts_at(penalty: float, found: Sequence[Sequence[Hypothesis]], counts: Sequence[Statistics]) -> Statistics:
    """BLEU's counts for the whole set, from each sentence's best hypothesis under this penalty."""
    winners = [rows[best_number(hypotheses, penalty)] for hypotheses, rows in zip(found, counts, strict=True)]
    return np.sum(winners, axis=0)
