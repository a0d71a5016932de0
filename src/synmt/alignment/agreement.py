"""How well a model's choices of span pairs agree with reference pairs."""

from collections.abc import Mapping, Sequence, Set
from fractions import Fraction
from typing import NamedTuple

from synmt.trees.tree import Range

# For one sentence: `best`, each source span's top target spans, and `confident`, the pairs that pass the gate.
Choices = Mapping[str, Sequence[Sequence[int]]]


class Sentence(NamedTuple):
    """A sentence pair's spans and lengths in words. `pairs` are the right answers, as indices of spans."""

    source: Sequence[Range]
    target: Sequence[Range]
    source_length: int
    target_length: int
    pairs: Set[tuple[int, int]]


def agreement(sentences: Sequence[Sentence], choices: Sequence[Choices]) -> dict[str, float | None]:
    """Top-1 agreement over the source spans that have a partner; ties share the credit. `inner` leaves out the
    span of the whole sentence, which a model can get right by pairing everything with the whole translation."""
    credits, inner = [], []
    confident = correct = 0
    for sentence, chosen in zip(sentences, choices, strict=True):
        for i in sorted({i for i, _ in sentence.pairs}):
            best = chosen["best"][i]
            credits.append(sum((i, j) in sentence.pairs for j in best) / len(best))
            if sentence.source[i] != (0, sentence.source_length - 1):
                inner.append(credits[-1])
        confident += len(chosen["confident"])
        correct += sum((i, j) in sentence.pairs for i, j in chosen["confident"])
    return {
        "spans": len(credits),
        "top1": _share(sum(credits), len(credits)),
        "inner_top1": _share(sum(inner), len(inner)),
        "confident_pairs": confident,
        "precision": _share(correct, confident),
    }


def by_chance(sentence: Sentence) -> Choices:
    """The baseline of guessing: all target spans tie for every source span."""
    return {"best": [range(len(sentence.target))] * len(sentence.source), "confident": []}


def by_position(sentence: Sentence) -> Choices:
    """The target spans whose two ends are nearest, as shares of their sentence's length."""

    def ends(span: Range, length: int) -> tuple[Fraction, Fraction]:
        return Fraction(span[0], length), Fraction(span[1] + 1, length)

    targets = [ends(span, sentence.target_length) for span in sentence.target]
    best = []
    for span in sentence.source:
        start, end = ends(span, sentence.source_length)
        distances = [abs(start - other_start) + abs(end - other_end) for other_start, other_end in targets]
        best.append([j for j, distance in enumerate(distances) if distance == min(distances)])
    return {"best": best, "confident": []}


def _share(part: float, whole: int) -> float | None:
    return round(part / whole, 4) if whole else None
