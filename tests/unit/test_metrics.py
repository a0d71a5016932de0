"""Each metric against sacreBLEU or NLTK, or against figures worked out from its definition."""

import math
import random

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from nltk.translate.ribes_score import sentence_ribes
from sacrebleu import BLEU, CHRF, TER

from synmt.alignment.links import reordering
from synmt.base.errors import SynmtError
from synmt.plugin.metric import Scoring
from synmt.plugin.registry import find_metric

ENGLISH = Scoring("en", "13a", False)
sentence = st.lists(st.sampled_from(["a", "B", "b", "cd", "."]), max_size=6).map(" ".join)


def score(name, hypotheses, references, scoring=ENGLISH):
    metric = find_metric(name)(scoring)
    return metric.score(np.asarray(metric.statistics(hypotheses, hypotheses, references)).sum(0))


@pytest.mark.parametrize(
    ("name", "theirs"), {"bleu": BLEU(), "chrf": CHRF(), "chrf++": CHRF(word_order=2), "ter": TER()}.items()
)
@settings(max_examples=60)
@given(rows=st.lists(st.tuples(sentence, sentence, sentence), min_size=1, max_size=3), streams=st.integers(1, 2))
def test_scores_are_sacrebleus_with_blank_lines_and_two_references(name, theirs, rows, streams):
    hypotheses, *references = zip(*rows, strict=True)
    given = [[line or None for line in row[1 : 1 + streams]] for row in rows]  # to sacreBLEU, None is a missing one
    given = [lines if any(lines) else ["", *lines[1:]] for lines in given]
    expected = theirs.corpus_score(hypotheses, list(zip(*given, strict=True))).score
    assert score(name, hypotheses, references[:streams]) == pytest.approx(expected, abs=1e-9)


def test_ter_finds_words_in_chinese_and_refuses_thai():
    assert score("ter", ["我爱北京"], [["我爱南京"]], Scoring("zh", "zh", False)) == 25
    with pytest.raises(SynmtError, match="Use chrF"):
        find_metric("ter")(Scoring("th", "char", False))


def test_ribes_is_nltks_where_no_word_repeats():
    rng = random.Random(0)
    for _ in range(100):
        hypothesis, reference = (rng.sample("abcdefghij", rng.randint(6, 9)) for _ in range(2))
        expected = 100 * sentence_ribes([reference], hypothesis)
        assert score("ribes", [" ".join(hypothesis)], [[" ".join(reference)]]) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("hypothesis", "reference", "expected"),
    [
        # Each `he` is placed by a neighbour, the left one first, so the places are 7 8 9 10 6 7 1 2 3 4 5.
        (
            "he read the book because he was interested in world history",
            "he was interested in world history because he read the book",
            17 / 55,
        ),
        ("Yes", "yes", 1),
        ("a b", "a b c d", math.exp(-1) ** 0.1),
        ("a x b y", "a b", 0.5**0.25),
        ("a x", "a b", 0),
        ("", "a b", 0),
    ],
)
def test_ribes_by_its_definition(hypothesis, reference, expected):
    assert score("ribes", [hypothesis], [[reference]]) == pytest.approx(100 * expected)
    assert score("ribes", [hypothesis], [["z"], [reference]]) == pytest.approx(100 * expected)


def test_reordering_is_the_share_of_crossing_pairs():
    assert reordering({(0, 0), (1, 1), (2, 1)}) == reordering(set()) == 0
    assert reordering({(0, 2), (1, 1), (2, 0)}) == 1
    assert reordering({(0, 0), (0, 5), (1, 2), (2, 1)}) == pytest.approx(1 / 3)
