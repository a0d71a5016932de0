"""sacreBLEU's chrF and chrF++ (Popović 2015 and 2017)."""

import numpy as np
from sacrebleu import CHRF

from synmt.evaluation.metrics import SacreMetric
from synmt.plugin.metric import Scores, Scoring, Statistics

_RECALL_WEIGHT = CHRF.BETA**2


class ChrF(SacreMetric):
    """For each order of n-grams, a sentence's statistics are its own, its reference's and the matches."""

    title = "chrF"
    word_order = 0

    def __init__(self, scoring: Scoring) -> None:
        super().__init__(scoring, CHRF(word_order=self.word_order, lowercase=scoring.lowercase))

    def score(self, sums: Statistics) -> Scores:
        written, wanted, matches = sums[..., 0::3], sums[..., 1::3], sums[..., 2::3]  # each (..., orders)
        # An order that either side lacks has no match, and is left out of the mean.
        orders = np.maximum(((written > 0) & (wanted > 0)).sum(-1), 1)
        precision = (matches / np.maximum(written, 1)).sum(-1) / orders
        recall = (matches / np.maximum(wanted, 1)).sum(-1) / orders
        weighted = _RECALL_WEIGHT * precision + recall
        return 100 * (1 + _RECALL_WEIGHT) * precision * recall / np.where(weighted > 0, weighted, 1)


class ChrFPlusPlus(ChrF):
    """It counts words and pairs of words too."""

    title = "chrF++"
    word_order = 2
