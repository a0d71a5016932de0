"""Labelled bracket F1, in the conventions of evalb's COLLINS.prm."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import accumulate

from synmt.trees.tree import Tree

_PUNCTUATION = {",", ":", ".", "``", "''"}
_SAME_LABEL = {"PRT": "ADVP"}


def labelled_f1(gold: Iterable[Tree], predicted: Iterable[Tree]) -> float:
    """F1 in percent over the brackets of all trees. Words that the gold tags call punctuation do not count."""
    matched = total = 0
    for truth, guess in zip(gold, predicted, strict=True):
        wanted, found = _brackets(truth, truth.tags), _brackets(guess, truth.tags)
        matched += (wanted & found).total()
        total += wanted.total() + found.total()
    return 200 * matched / total if total else 0.0


def _brackets(tree: Tree, gold_tags: Sequence[str]) -> Counter[tuple[str, int, int]]:
    before = [0, *accumulate(tag not in _PUNCTUATION for tag in gold_tags)]
    return Counter(
        (_SAME_LABEL.get(label, label), before[first], before[last + 1])
        for label, first, last in tree.phrases
        if before[first] < before[last + 1]
    )
