"""What synmt takes from sacreBLEU: sentence statistics, BLEU of their sums, and BLEU as older papers computed it."""

import re
from collections.abc import Sequence
from typing import Literal

import numpy as np
import regex
from numpy.typing import ArrayLike
from sacrebleu import BLEU, CHRF, TER

from synmt.base.errors import SynmtError
from synmt.corpus.languages import language_of
from synmt.corpus.words import is_unsegmented
from synmt.plugin.metric import Metric, References, Scores, Scoring, Statistics

BleuTokenizer = Literal["13a", "intl", "char", "zh", "ja-mecab", "ko-mecab", "none"]

# sacreBLEU's own choices, and characters for the other languages that are written without spaces.
_BLEU_TOKENIZERS: dict[str, BleuTokenizer] = {"zh": "zh", "yue": "zh", "lzh": "zh", "ja": "ja-mecab", "ko": "ko-mecab"}
_BLEU_TOKENIZERS |= dict.fromkeys(("th", "lo", "km", "my", "bo", "dz"), "char")
_SENTENCES_AT_ONCE = 1000
_VARIABLE = -1  # the number of references that sacreBLEU's signature shows as `var`
_SHARE_OF_A_SCRIPT = 0.1  # of the characters; less may be names and quotations
_INNER_HYPHEN = re.compile(r"(\S)-(\S)")


class SacreMetric(Metric):
    """The base of the plugins whose statistics and signature are sacreBLEU's."""

    libraries = ("sacrebleu",)

    def __init__(self, scoring: Scoring, metric: BLEU | CHRF | TER) -> None:
        super().__init__(scoring)
        self._metric = metric

    def statistics(self, sources: Sequence[str], hypotheses: Sequence[str], references: References) -> Statistics:
        return sentence_counts(self._metric, hypotheses, references)

    def signature(self) -> str:
        return self._metric.get_signature().format()


def conventional_bleu(convention: str, hypotheses: Sequence[str], references: Sequence[str], lowercase: bool) -> float:
    """Unsmoothed BLEU of tokenised lines. `compound-split` also makes a token of each hyphen inside a word."""
    if convention == "compound-split":
        hypotheses = [_INNER_HYPHEN.sub(r"\1 ##AT##-##AT## \2", line) for line in hypotheses]
        references = [_INNER_HYPHEN.sub(r"\1 ##AT##-##AT## \2", line) for line in references]
    lowercase = lowercase or convention == "tokenized-lowercased"
    metric = BLEU(tokenize="none", smooth_method="none", lowercase=lowercase, force=True)
    return metric.corpus_score(hypotheses, [references]).score


def reference_groups(references: References) -> list[tuple[list[int], References]]:
    """The sentences that have the same number of references, each group with its rows and those references.

    A blank line is a reference that is missing. Only a sentence that has no other is scored against it.
    """
    groups: dict[int, dict[int, list[str]]] = {}
    for row, lines in enumerate(zip(*references, strict=True)):
        given = [line for line in lines if line and line.strip()] or [""]
        groups.setdefault(len(given), {})[row] = given
    return [(list(group), list(zip(*group.values(), strict=True))) for group in groups.values()]


def sentence_counts(metric: BLEU | CHRF | TER, hypotheses: Sequence[str], references: References) -> Statistics:
    """(sentences, counts), under the metric's tokeniser and casing."""
    check_lines(hypotheses, "The output", references[0], "the reference")
    counts: dict[int, list[float]] = {}
    for rows, their_references in reference_groups(references):
        # For the signature, which speaks of all that this metric has scored.
        is_same = getattr(metric, "num_refs", len(their_references)) == len(their_references)
        # A part at a time, since sacreBLEU holds the n-grams of all references that it is given.
        for start in range(0, len(rows), _SENTENCES_AT_ONCE):
            part = slice(start, start + _SENTENCES_AT_ONCE)
            lines = [hypotheses[row] for row in rows[part]]
            found = metric._extract_corpus_statistics(lines, [reference[part] for reference in their_references])
            counts.update(zip(rows[part], found, strict=True))
        if not is_same:
            metric.num_refs = _VARIABLE
    return np.array([counts[row] for row in range(len(hypotheses))])


def bleu(counts: ArrayLike) -> Scores:
    """sacreBLEU's corpus score, with its default `exp` smoothing, of summed counts: (..., 10) to (...).

    The counts are the hypothesis' length, the reference's, matched 1- to 4-grams, and the hypothesis' 1- to 4-grams.
    """
    sums = np.asarray(counts, dtype=np.float64)
    length, reference_length, matches, totals = sums[..., 0], sums[..., 1], sums[..., 2:6], sums[..., 6:]
    # The k-th order with no match counts as 1 / 2^k of a match.
    smoothed = np.where(matches > 0, matches, 0.5 ** np.cumsum(matches == 0, axis=-1))
    log_precision = np.log(smoothed / np.maximum(totals, 1)).mean(-1)
    log_brevity = np.minimum(1 - reference_length / np.maximum(length, 1), 0)
    return np.where(matches.any(-1) & totals.all(-1), 100 * np.exp(log_brevity + log_precision), 0.0)


def bleu_tokenizer(lang: str) -> BleuTokenizer:
    """The tokeniser that BLEU needs for running text in a target language."""
    return _BLEU_TOKENIZERS.get(language_of(lang), "13a")


def tokenizer_for_text(references: Sequence[str]) -> BleuTokenizer:
    """The same where the language is not given. Text without spaces gets the tokeniser of its script."""
    if not is_unsegmented([line.split() for line in references if line]):
        return "13a"
    text = "".join(filter(None, references))
    if len(regex.findall(r"[\p{Hiragana}\p{Katakana}]", text)) > _SHARE_OF_A_SCRIPT * len(text):
        return "ja-mecab"
    return "zh" if len(regex.findall(r"\p{Han}", text)) > _SHARE_OF_A_SCRIPT * len(text) else "char"


def bleu_metric(tokenizer: str, lowercase: bool = False) -> BLEU:
    """sacreBLEU's default BLEU. Its tokenisers for Japanese and Korean are extras, and a missing one is refused."""
    try:
        return BLEU(tokenize=tokenizer, lowercase=lowercase, force=tokenizer == "none")
    except RuntimeError:
        raise SynmtError(
            f"BLEU's tokeniser `{tokenizer}` is missing. Install it: pip install 'sacrebleu[{tokenizer[:2]}]'"
        ) from None


def check_lines(output: Sequence[str], name: str, references: Sequence[str], references_name: str) -> None:
    """Refuses unequal lengths, where sacreBLEU would silently stop at the shorter. The names are for the message."""
    if len(output) != len(references):
        raise SynmtError(
            f"{name} has {len(output):,} lines and {references_name} has {len(references):,}. "
            "An output needs one line for each reference, even if it is blank."
        )
