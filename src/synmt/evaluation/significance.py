"""Tests of a difference in BLEU, over sentences and over seeds, and the verdicts of a family of comparisons."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import special

from synmt.evaluation.metrics import Counts, bleu

LEVEL = 0.05
POWER = 0.8
# sacreBLEU's defaults, which give its very resamples.
RESAMPLES = 1000
RESAMPLING_SEED = 12345

_RESAMPLES_AT_ONCE = 100
# Scores this close differ only by floating-point rounding.
_ROUNDING = 1e-12
Verdict = Literal["better", "worse", "not distinguishable"]
# Holm multiplies the least possible p, 1 / resamples, by the family's size. This keeps the product under 0.01.
_RESAMPLES_PER_COMPARISON = 100


@dataclass(frozen=True)
class SignTest:
    """How many of the system's sentences raise, lower or keep the baseline's BLEU, and the two-sided p."""

    rises: int
    falls: int
    ties: int
    p: float


@dataclass(frozen=True)
class SeedInterval:
    """Of the per-seed differences, system minus baseline. Only `detectable` allows for other comparisons."""

    deviation: float
    low: float
    high: float
    p: float
    detectable: float  # the true difference that passes Holm's first step with probability POWER, at this deviation


def sign_test(baseline_counts: Counts, system_counts: Counts) -> SignTest:
    """Collins et al. (2005): how corpus BLEU moves when one sentence of the baseline becomes the system's."""
    _check_paired(baseline_counts, system_counts)
    total = baseline_counts.sum(0)
    changes = bleu(total - baseline_counts + system_counts) - bleu(total)  # (sentences,)
    rises, falls = int((changes > _ROUNDING).sum()), int((changes < -_ROUNDING).sum())
    p = min(1.0, 2 * float(special.bdtr(min(rises, falls), rises + falls, 0.5)))
    return SignTest(rises, falls, len(changes) - rises - falls, p)


def paired_bootstrap(baseline_counts: Counts, system_counts: Counts) -> float:
    """sacreBLEU's p. Counts are (sentences, 10), or (seeds, sentences, 10) to test the mean BLEU over seeds.

    It looks at one tail, on whichever side the difference fell, so with no true difference it is under 0.05 about
    a tenth of the time. It is for comparing with other people's figures; `two_sided_bootstrap` is for deciding.
    """
    observed, resampled = _differences(baseline_counts, system_counts, RESAMPLES)
    p = _share_reaching(abs(resampled) - abs(resampled).mean(), abs(observed))
    return max(p, _least_p(baseline_counts, system_counts))


def two_sided_bootstrap(baseline_counts: Counts, system_counts: Counts, resamples: int = RESAMPLES) -> float:
    """How often a resample's difference is as far from the observed one as that is from zero."""
    observed, resampled = _differences(baseline_counts, system_counts, resamples)
    p = _share_reaching(abs(resampled - observed), abs(observed))
    return max(p, _least_p(baseline_counts, system_counts))


def seed_interval(baseline_scores: ArrayLike, system_scores: ArrayLike, family: int = 1) -> SeedInterval | None:
    """The paired t test, as one of `family` tests.

    None with one seed, or the same difference for every seed: neither measures seed noise."""
    _check_paired(baseline_scores, system_scores)
    differences = np.subtract(system_scores, baseline_scores)
    if np.ptp(differences) <= _ROUNDING:
        return None
    mean, deviation = float(differences.mean()), float(differences.std(ddof=1))
    error, freedom = deviation / math.sqrt(len(differences)), len(differences) - 1
    critical = float(special.stdtrit(freedom, 1 - LEVEL / 2))
    corrected = float(special.stdtrit(freedom, 1 - LEVEL / 2 / family))
    p = 2 * float(special.stdtr(freedom, -abs(mean) / error))
    noncentrality = float(special.nctdtrinc(freedom, 1 - POWER, corrected))
    return SeedInterval(deviation, mean - critical * error, mean + critical * error, p, noncentrality * error)


def holm(ps: Sequence[float]) -> list[float]:
    """Holm's step-down correction, in the order given."""
    corrected, largest = [1.0] * len(ps), 0.0
    for rank, index in enumerate(np.argsort(ps)):
        largest = max(largest, (len(ps) - rank) * ps[index])
        corrected[index] = min(1.0, largest)
    return corrected


def _differences(baseline_counts: Counts, system_counts: Counts, resamples: int) -> tuple[float, NDArray[np.float64]]:
    """The difference in mean BLEU on the test set, and on resamples of it that all seeds of both systems share."""
    _check_paired(baseline_counts, system_counts)
    sentences = baseline_counts.shape[-2]
    counts = np.array([baseline_counts, system_counts], dtype=np.float64).reshape(2, -1, sentences, 10)

    def difference(weights: ArrayLike) -> NDArray[np.float64]:  # (resamples, sentences) to (resamples,)
        baseline, system = bleu(np.matmul(weights, counts))  # each (seeds, resamples)
        return (system - baseline).mean(0)

    generator = np.random.default_rng(RESAMPLING_SEED)
    resampled = []
    for done in range(0, resamples, _RESAMPLES_AT_ONCE):
        draws = generator.choice(sentences, (min(_RESAMPLES_AT_ONCE, resamples - done), sentences))
        resampled.append(difference([np.bincount(draw, minlength=sentences) for draw in draws]))
    return difference(np.ones((1, sentences))).item(), np.concatenate(resampled)


def _share_reaching(statistics: NDArray[np.float64], observed: float) -> float:
    # Ties count. sacreBLEU leaves them out, and so gives p = 0.001 to two systems that always score the same.
    return (int((statistics >= observed - _ROUNDING).sum()) + 1) / (len(statistics) + 1)


def _least_p(baseline_counts: Counts, system_counts: Counts) -> float:
    """The chance that all the sentences that differ favour one side. Resampling a handful would claim less."""
    differs = (baseline_counts != system_counts).any(-1)
    return min(1.0, 2 * 0.5 ** int(np.atleast_2d(differs).any(0).sum()))


def _check_paired(baseline: ArrayLike, system: ArrayLike) -> None:
    # Broadcasting would pair one seed with many, in silence.
    if np.shape(baseline) != np.shape(system) or not np.size(baseline):
        raise ValueError(f"A paired test needs equal, non-empty shapes, not {np.shape(baseline)}, {np.shape(system)}.")


@dataclass(frozen=True)
class Comparison:
    """A system against its control. BLEU is the mean over seeds, and `difference` is system minus control."""

    control_bleu: float
    system_bleu: float
    difference: float
    seeds: int
    sign_tests: tuple[SignTest, ...]
    sign_p: float
    sign_p_holm: float
    bootstrap_p: float  # sacreBLEU's, which is one-tailed, so nothing is decided on it
    two_sided_bootstrap_p: float
    bootstrap_p_holm: float  # corrects the two-sided p
    interval: SeedInterval | None
    interval_p_holm: float | None
    verdict: Verdict


def compare_systems(pairs: Sequence[tuple[Counts, Counts]]) -> list[Comparison]:
    """One family on one test set. A pair is (control, system), each (seeds, sentences, 10) in one order of seeds."""
    if any(counts.ndim != 3 for pair in pairs for counts in pair):
        raise ValueError("Counts need the shape (seeds, sentences, 10), with one seed too.")
    # A comparison with one seed has no t test, so it is not in that test's family.
    t_tests = sum(len(control) > 1 for control, _ in pairs)
    resamples = max(RESAMPLES, _RESAMPLES_PER_COMPARISON * len(pairs))
    return _corrected([_compare(control, system, t_tests, resamples) for control, system in pairs])


def _compare(control: Counts, system: Counts, t_tests: int, resamples: int) -> Comparison:
    """One pair's tests. The fields that depend on the rest of the family claim nothing until `_corrected` sets them."""
    control_scores, system_scores = bleu(control.sum(1)), bleu(system.sum(1))  # (seeds,)
    interval = seed_interval(control_scores, system_scores, t_tests)
    sign_tests = tuple(map(sign_test, control, system))
    return Comparison(
        control_bleu=float(control_scores.mean()),
        system_bleu=float(system_scores.mean()),
        difference=float((system_scores - control_scores).mean()),
        seeds=len(system),
        sign_tests=sign_tests,
        sign_p=_sign_p_of_all_seeds(sign_tests),
        sign_p_holm=1.0,
        bootstrap_p=paired_bootstrap(control, system),
        two_sided_bootstrap_p=two_sided_bootstrap(control, system, resamples),
        bootstrap_p_holm=1.0,
        interval=interval,
        interval_p_holm=None,
        verdict="not distinguishable",
    )


def _corrected(family: Sequence[Comparison]) -> list[Comparison]:
    """Applies Holm's correction to each kind of test. A verdict needs both the t test and the bootstrap to pass."""
    sign_ps = holm([comparison.sign_p for comparison in family])
    bootstrap_ps = holm([comparison.two_sided_bootstrap_p for comparison in family])
    intervals = [comparison.interval for comparison in family if comparison.seeds > 1]
    interval_ps = iter(holm([interval.p if interval else 1.0 for interval in intervals]))

    corrected = []
    for comparison, sign_p, bootstrap_p in zip(family, sign_ps, bootstrap_ps, strict=True):
        interval_p = next(interval_ps) if comparison.seeds > 1 else 1.0
        corrected.append(
            replace(
                comparison,
                sign_p_holm=sign_p,
                bootstrap_p_holm=bootstrap_p,
                interval_p_holm=interval_p if comparison.interval else None,
                verdict=_verdict(comparison.difference, max(interval_p, bootstrap_p)),
            )
        )
    return corrected


def _sign_p_of_all_seeds(tests: Sequence[SignTest]) -> float:
    """Seeds share their sentences, so their counts cannot be pooled. The largest p is valid under any dependence."""
    directions = {np.sign(test.rises - test.falls) for test in tests}
    return max(test.p for test in tests) if len(directions) == 1 else 1.0


def _verdict(difference: float, p: float) -> Verdict:
    if p >= LEVEL:
        return "not distinguishable"
    return "better" if difference > 0 else "worse"
