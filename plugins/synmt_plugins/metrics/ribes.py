"""RIBES (Isozaki et al. 2010), which measures word order. It follows its authors' scorer, times 100."""

import math
from collections.abc import Sequence
from itertools import combinations

from synmt.evaluation.metrics import bleu_metric
from synmt.plugin.metric import Metric, References

_PRECISION_POWER = 0.25
_BREVITY_POWER = 0.1


class Ribes(Metric):
    """The mean over sentences of the best reference's score, on BLEU's words and ignoring case."""

    title = "RIBES"
    libraries = ("sacrebleu",)

    def statistics(
        self, sources: Sequence[str], hypotheses: Sequence[str], references: References
    ) -> list[tuple[float, int]]:
        tokenize, rows = bleu_metric(self.scoring.tokenizer).tokenizer, []
        for lines in zip(hypotheses, *references, strict=True):
            words, *alternatives = (tokenize(line).lower().split() for line in lines)
            rows.append((100 * max(sentence_ribes(words, reference) for reference in alternatives), 1))
        return rows

    def signature(self) -> str:
        return f"case:lc|tok:{self.scoring.tokenizer}|alpha:{_PRECISION_POWER}|beta:{_BREVITY_POWER}"


def sentence_ribes(words: list[str], reference: list[str]) -> float:
    """From 0 to 1: the share of word pairs that are in the reference's order, times two penalties."""
    places = [place for index in range(len(words)) if (place := _place(index, words, reference)) is not None]
    if len(places) > 1:
        in_order = sum(first < second for first, second in combinations(places, 2)) / math.comb(len(places), 2)
    elif places and len(reference) == 1:
        in_order = 1.0
    else:
        return 0.0
    precision = len(places) / len(words)
    brevity = min(1.0, math.exp(1 - len(reference) / len(words)))
    return in_order * precision**_PRECISION_POWER * brevity**_BREVITY_POWER


def _place(index: int, words: list[str], reference: list[str]) -> int | None:
    """Where a word stands in the reference. A repeated word is placed by the least context that is unique in both."""
    sides = (words, reference)
    same_word = [[place for place, word in enumerate(side) if word == words[index]] for side in sides]
    # By direction, the places on each side that still agree with this word's context. The left is tried first.
    candidates = {-1: same_word, 1: same_word}
    for width in range(len(words)):
        for direction, (ours, theirs) in list(candidates.items()):
            offset = direction * width
            ours = _agreeing(ours, words, offset, words[index + offset])
            theirs = _agreeing(theirs, reference, offset, words[index + offset])
            if len(ours) == len(theirs) == 1:
                return theirs[0]
            candidates[direction] = [ours, theirs]
            if not theirs or not 0 <= index + offset + direction < len(words):
                del candidates[direction]
        if not candidates:
            break
    return None


def _agreeing(places: list[int], side: list[str], offset: int, word: str) -> list[int]:
    """The places that have this word so far from them."""
    return [place for place in places if 0 <= place + offset < len(side) and side[place + offset] == word]
