"""Better, worse or not distinguishable: every test of a family of comparisons, corrected for their number."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from synmt.evaluation.metrics import Counts, bleu
from synmt.evaluation.significance import (
    LEVEL,
    RESAMPLES,
    SeedInterval,
    SignTest,
    holm,
    paired_bootstrap,
    seed_interval,
    sign_test,
    two_sided_bootstrap,
)

Verdict = Literal["better", "worse", "not distinguishable"]

# Holm multiplies the least possible p, 1 / resamples, by the family's size. This keeps the product under 0.01.
_RESAMPLES_PER_COMPARISON = 100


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
