"""sacreBLEU's BLEU (Papineni et al. 2002)."""

from synmt.evaluation.metrics import SacreMetric, bleu, bleu_metric
from synmt.plugin.metric import Scores, Scoring, Statistics


class Bleu(SacreMetric):
    """A sentence's statistics are its length, its reference's, and its matched and total 1- to 4-grams."""

    title = "BLEU"

    def __init__(self, scoring: Scoring) -> None:
        super().__init__(scoring, bleu_metric(scoring.tokenizer, scoring.lowercase))

    def score(self, sums: Statistics) -> Scores:
        return bleu(sums)
