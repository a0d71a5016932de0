"""The verdicts of a family of comparisons. Each needs both the test over seeds and the test over sentences."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

import numpy as np
from scipy import special

from synmt.evaluation.metrics import bleu
from synmt.plugin.metric import Scores, Statistics
from synmt.verdicts.seed_tests import (
    LEVEL,
    SEEDS_OF_A_FIRST_LOOK,
    SeedNoise,
    SeedTest,
    looks,
    paired_test,
    unpaired_test,
)
from synmt.verdicts.sentence_tests import (
    FEWEST_FOR_EQUIVALENCE,
    RESAMPLES,
    Bootstrap,
    Documents,
    ScoreOfSums,
    SignTest,
    by_document,
    effective_documents,
    sign_p_of_all_seeds,
    sign_test,
)

Verdict = Literal[
    "better", "slightly better", "equivalent", "slightly worse", "worse", "not distinguishable", "no verdict"
]
GAINS = ("better", "slightly better")
LOSSES = ("worse", "slightly worse")
OPEN = ("not distinguishable", "no verdict")
# Holm multiplies the least possible p, 1 / resamples, by the family's size. This keeps the product under 0.01.
_RESAMPLES_PER_COMPARISON = 100


class Rule(NamedTuple):
    """What the verdicts are about."""

    score: ScoreOfSums = bleu
    higher_is_better: bool = True
    margin: float = 0.5  # the largest difference that counts as none


class Contrast(NamedTuple):
    """A system and its control. Each is (seeds, sentences, numbers), in one order of seeds."""

    control: Statistics
    system: Statistics
    paired: bool = False  # whether the two share each seed's parent
    pool: SeedNoise | None = None  # if not: the seed noise of all systems like them
    documents: Documents | None = None  # with these, the tests over sentences are over documents

    def units(self) -> tuple[Statistics, Statistics]:
        """The control's and the system's rows, with one for each part of the set that is independent of the rest."""
        if self.documents is None:
            return self.control, self.system
        return by_document(self.control, self.documents), by_document(self.system, self.documents)


@dataclass(frozen=True)
class Comparison:
    """A system against its control. `difference` is system minus control, as the mean over seeds."""

    difference: float
    seeds: int
    sentences: int
    sign_tests: tuple[SignTest, ...]
    sign_p: float
    bootstrap_p: float  # sacreBLEU's, which is one-tailed, so nothing is decided on it
    two_sided_bootstrap_p: float
    bootstrap_error: float
    bootstrap_equivalence_p: float
    interval: SeedTest | None
    # These depend on the rest of the family.
    family: int = 1  # how many comparisons with several seeds share the correction
    sign_p_holm: float = 1.0
    bootstrap_p_holm: float = 1.0  # corrects the two-sided p
    interval_p_holm: float | None = None
    equivalence_p_holm: float | None = None  # the larger of the two tests'
    verdict: Verdict = "not distinguishable"


def compare_systems(contrasts: Sequence[Contrast], rule: Rule = Rule()) -> list[Comparison]:  # noqa: B008
    """One family on one test set, with Holm's correction for each kind of test."""
    if any(contrast.control.ndim != 3 or contrast.system.ndim != 3 for contrast in contrasts):
        raise ValueError("Statistics need the shape (seeds, sentences, numbers), with one seed too.")
    resamples = max(RESAMPLES, _RESAMPLES_PER_COMPARISON * len(contrasts))
    family = [_compare(contrast, rule, resamples) for contrast in contrasts]
    sign_ps = holm([comparison.sign_p for comparison in family])
    bootstrap_ps = holm([comparison.two_sided_bootstrap_p for comparison in family])
    seed_ps = _holm_over_seeds(family, lambda _, test: test.p)
    equivalence_ps = _holm_over_seeds(
        family, lambda comparison, test: max(test.equivalence_p(rule.margin), comparison.bootstrap_equivalence_p)
    )

    decided = []
    for number, comparison in enumerate(family):
        corrected = replace(
            comparison,
            family=max(1, sum(other.seeds > 1 for other in family)),
            sign_p_holm=sign_ps[number],
            bootstrap_p_holm=bootstrap_ps[number],
            interval_p_holm=seed_ps[number],
            equivalence_p_holm=equivalence_ps[number],
        )
        decided.append(replace(corrected, verdict=_verdict(corrected, rule)))
    return decided


def _compare(contrast: Contrast, rule: Rule, resamples: int) -> Comparison:
    control, system = contrast.units()
    sentences = contrast.system.shape[1]
    bootstrap = Bootstrap(control, system, rule.score, resamples)
    control_scores, system_scores = rule.score(control.sum(1)), rule.score(system.sum(1))  # (seeds,)
    sign_tests = tuple(sign_test(*runs, rule.score) for runs in zip(control, system, strict=True))
    return Comparison(
        difference=float((system_scores - control_scores).mean()),
        seeds=len(system),
        sentences=sentences,
        sign_tests=sign_tests,
        sign_p=sign_p_of_all_seeds(sign_tests),
        bootstrap_p=bootstrap.sacrebleu_p(),
        two_sided_bootstrap_p=bootstrap.two_sided_p(),
        bootstrap_error=bootstrap.error,
        bootstrap_equivalence_p=bootstrap.equivalence_p(rule.margin) if sentences >= FEWEST_FOR_EQUIVALENCE else 1.0,
        interval=_test_over_seeds(contrast, control_scores, system_scores, bootstrap),
    )


def difference_of(contrast: Contrast, rule: Rule) -> tuple[float, SeedTest | None]:
    """The mean difference and its test over seeds, with no verdict."""
    control, system = contrast.units()
    control_scores, system_scores = rule.score(control.sum(1)), rule.score(system.sum(1))  # (seeds,)
    test = _test_over_seeds(contrast, control_scores, system_scores, Bootstrap(control, system, rule.score))
    return float((system_scores - control_scores).mean()), test


def _test_over_seeds(contrast: Contrast, control: Scores, system: Scores, bootstrap: Bootstrap) -> SeedTest | None:
    """With the variance from the choice of sentences that all seeds share."""
    test = paired_test(control, system) if contrast.paired else unpaired_test(control, system, contrast.pool)
    if not test or contrast.documents is None:
        return test and replace(test, shared=bootstrap.shared_variance)
    # Resampling a few documents understates that variance, and estimates it poorly.
    count = effective_documents(contrast.documents)
    if count == 1:
        return None
    return replace(test, shared=bootstrap.shared_variance * count / (count - 1), shared_freedom=count - 1)


def holm(ps: Sequence[float]) -> list[float]:
    """Holm's step-down correction, in the order given."""
    corrected, largest = [1.0] * len(ps), 0.0
    for rank, index in enumerate(np.argsort(ps)):
        largest = max(largest, (len(ps) - rank) * ps[index])
        corrected[index] = min(1.0, largest)
    return corrected


def _holm_over_seeds(family: Sequence[Comparison], p_of: Callable[[Comparison, SeedTest], float]) -> list[float | None]:
    """None for a comparison with no test over seeds. One with a single seed does not count towards the correction."""
    ps = {}
    for number, comparison in enumerate(family):
        if comparison.seeds > 1:
            p = p_of(comparison, comparison.interval) if comparison.interval else 1.0
            ps[number] = looks(comparison.seeds) * p
    corrected = dict(zip(ps, holm(list(ps.values())), strict=True))
    return [corrected[number] if comparison.interval else None for number, comparison in enumerate(family)]


def _verdict(comparison: Comparison, rule: Rule) -> Verdict:
    if comparison.interval_p_holm is None or comparison.equivalence_p_holm is None:
        return "not distinguishable"
    is_real = max(comparison.interval_p_holm, comparison.bootstrap_p_holm) < LEVEL
    is_inside_margin = comparison.equivalence_p_holm < LEVEL
    if not is_real:
        return "equivalent" if is_inside_margin else "not distinguishable"
    if (comparison.difference > 0) == rule.higher_is_better:
        return "slightly better" if is_inside_margin else "better"
    return "slightly worse" if is_inside_margin else "worse"


class Needs(NamedTuple):
    """What would probably decide a comparison. Each is None if the run has enough."""

    seeds: int | None
    sentences: int | None


def needs(comparison: Comparison, margin: float) -> Needs:
    """What makes the interval so narrow that any difference gets a verdict.

    Only the noise and the margin count. Advice that followed the difference would chase the lucky ones.
    """
    test = comparison.interval
    assert test, "without a test over seeds there is no measure of their noise"
    level = LEVEL / comparison.family / looks(SEEDS_OF_A_FIRST_LOOK + 1)
    allowed = (margin / (special.ndtri(1 - level / 2) + special.ndtri(1 - level))) ** 2  # the difference's variance

    # The noise that all seeds share may use up half of that. Only a larger test set makes it smaller.
    growth = max(test.shared / (allowed / 2), FEWEST_FOR_EQUIVALENCE / comparison.sentences, 1.0)
    seeds = replace(test, shared=test.shared / growth).seeds_to_decide(margin, comparison.family)
    if seeds == test.seeds:  # so the test over sentences is what fell short
        growth = max(growth, comparison.bootstrap_error**2 / allowed, 1.01)
    return Needs(
        seeds=max(seeds, SEEDS_OF_A_FIRST_LOOK + 1) if seeds > test.seeds else None,
        sentences=100 * math.ceil(growth * comparison.sentences / 100) if growth > 1 else None,
    )
