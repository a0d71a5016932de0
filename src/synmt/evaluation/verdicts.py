"""Better, worse or not distinguishable: every test of a family of comparisons, corrected for their number."""

from collections.abc import Sequence
from dataclasses import dataclass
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
    scores = [(bleu(control.sum(1)), bleu(system.sum(1))) for control, system in pairs]
    # A comparison with one seed has no t test, so it is not in that test's family.
    several = [i for i, (control, _) in enumerate(scores) if len(control) > 1]
    intervals = [seed_interval(*pair, len(several)) for pair in scores]
    sign_tests = [tuple(map(sign_test, control, system)) for control, system in pairs]
    sign_ps = [_sign_p_of_all_seeds(tests) for tests in sign_tests]
    resamples = max(RESAMPLES, _RESAMPLES_PER_COMPARISON * len(pairs))
    bootstrap_ps = [two_sided_bootstrap(*pair, resamples) for pair in pairs]

    sign_holm, bootstrap_holm = holm(sign_ps), holm(bootstrap_ps)
    interval_ps = [own.p if (own := intervals[i]) else 1.0 for i in several]
    interval_holm = dict(zip(several, holm(interval_ps), strict=True))

    comparisons = []
    for i, (control, system) in enumerate(scores):
        difference = float((system - control).mean())
        comparisons.append(
            Comparison(
                control_bleu=float(control.mean()),
                system_bleu=float(system.mean()),
                difference=difference,
                seeds=len(system),
                sign_tests=sign_tests[i],
                sign_p=sign_ps[i],
                sign_p_holm=sign_holm[i],
                bootstrap_p=paired_bootstrap(*pairs[i]),
                two_sided_bootstrap_p=bootstrap_ps[i],
                bootstrap_p_holm=bootstrap_holm[i],
                interval=intervals[i],
                interval_p_holm=interval_holm[i] if intervals[i] else None,
                verdict=_verdict(difference, max(interval_holm.get(i, 1.0), bootstrap_holm[i])),
            )
        )
    return comparisons


def _sign_p_of_all_seeds(tests: Sequence[SignTest]) -> float:
    """Seeds share their sentences, so their counts cannot be pooled. The largest p is valid under any dependence."""
    directions = {np.sign(test.rises - test.falls) for test in tests}
    return max(test.p for test in tests) if len(directions) == 1 else 1.0


def _verdict(difference: float, p: float) -> Verdict:
    if p >= LEVEL:
        return "not distinguishable"
    return "better" if difference > 0 else "worse"
