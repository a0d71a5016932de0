"""Detokenised, cased BLEU and chrF, with sacreBLEU's signatures."""

from collections.abc import Sequence
from typing import Any

from sacrebleu import BLEU, CHRF

from synmt.errors import SynmtError


def check_scorable(lang: str) -> None:
    """sacreBLEU's tokenisers for Japanese and Korean are extras, which must not be found missing after training."""
    try:
        BLEU(trg_lang=lang)
    except RuntimeError:
        raise SynmtError(f"Scoring `{lang}` needs a tokeniser. Install it: pip install 'sacrebleu[{lang}]'") from None


def corpus_scores(hypotheses: Sequence[str], references: Sequence[str], lang: str) -> dict[str, Any]:
    if len(hypotheses) != len(references):
        raise SynmtError(f"{len(hypotheses):,} translations cannot be scored on {len(references):,} references.")
    scores: dict[str, Any] = {}
    for name, metric in {"bleu": BLEU(trg_lang=lang), "chrf": CHRF()}.items():
        scores[name] = metric.corpus_score(hypotheses, [references]).score
        scores[f"{name}_signature"] = metric.get_signature().format()
    return scores
