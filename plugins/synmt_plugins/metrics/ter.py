"""sacreBLEU's translation edit rate (Snover et al. 2006)."""

import numpy as np
from sacrebleu import TER

from synmt.evaluation.metrics import SacreMetric
from synmt.plugin import SynmtError
from synmt.plugin.metric import Scores, Scoring, Statistics

_WITHOUT_SPACES = ("zh", "ja-mecab")  # the tokenisers of BLEU for which TER has a counterpart


class Ter(SacreMetric):
    """A sentence's statistics are its edits, and the mean length of its references. Case is ignored."""

    title = "TER"
    higher_is_better = False

    def __init__(self, scoring: Scoring) -> None:
        if scoring.tokenizer == "char":
            raise SynmtError("TER needs words, and this text is scored by characters. Use chrF instead.")
        by_character = scoring.tokenizer in _WITHOUT_SPACES
        super().__init__(scoring, TER(normalized=by_character, asian_support=by_character))

    def score(self, sums: Statistics) -> Scores:
        edits, length = sums[..., 0], sums[..., 1]
        return 100 * np.where(length > 0, edits / np.where(length > 0, length, 1), edits > 0)
