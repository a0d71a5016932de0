"""Would a difference hold with other seeds? The t test, and the differences that it can detect."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from synmt.verdicts.sentence_tests import ROUNDING, check_paired

LEVEL = 0.05
POWER = 0.8
MOST_SEEDS = 100
# A run with more seeds has usually grown from an undecided one. That second look is another chance of a false verdict.
SEEDS_OF_A_FIRST_LOOK = 5

_AS_GOOD_AS_KNOWN = 1000  # degrees of freedom


def looks(seeds: int) -> int:
    """How many looks at the scores the tests over so many seeds are corrected for."""
    return 1 if seeds <= SEEDS_OF_A_FIRST_LOOK else 2


class SeedNoise(NamedTuple):
    """The variance of one system's score from seed to seed, and the degrees of freedom of that estimate."""

    variance: float
    freedom: int


def pooled_noise(scores: Sequence[Sequence[float]]) -> SeedNoise:
    """From each system's scores by seed. A system with one seed adds nothing."""
    squares = sum(len(seeds) * float(np.var(seeds)) for seeds in scores)
    freedom = sum(len(seeds) - 1 for seeds in scores)
    return SeedNoise(squares / max(freedom, 1), freedom)


@dataclass(frozen=True)
class SeedDesign:
    """How precisely some seeds measure a difference."""

    deviation: float  # of the difference between one run of each system
    seeds: int
    freedom: float  # of that deviation
    # The variance from the choice of sentences that all seeds share. It adds to theirs, and they cannot show it.
    shared: float = field(default=0.0, kw_only=True)
    shared_freedom: float = field(default=math.inf, kw_only=True)  # finite if it is estimated from documents

    @property
    def error(self) -> float:
        """The standard error of the mean difference."""
        return math.sqrt(self.deviation**2 / self.seeds + self.shared)

    @property
    def error_freedom(self) -> float:
        """Satterthwaite's degrees of freedom for that error."""
        of_seeds = self.deviation**2 / self.seeds
        uncertainty = of_seeds**2 / self.freedom + self.shared**2 / self.shared_freedom
        return min(self.error**4 / uncertainty, _AS_GOOD_AS_KNOWN)

    def detectable(self, family: int) -> float:
        """The true difference that the test finds four times in five, as one of `family` comparisons."""
        critical = self._critical(LEVEL / 2, family)
        return self.error * float(special.nctdtrinc(self.error_freedom, 1 - POWER, critical))

    def seeds_to_decide(self, margin: float, family: int) -> int:
        """The fewest seeds, from its own on, with which every difference is either significant or inside the margin.
        It depends on the noise and not on any difference that was seen, and stops at `MOST_SEEDS`."""
        for seeds in range(self.seeds, MOST_SEEDS):
            design = replace(self, seeds=seeds, freedom=self.freedom * (seeds - 1) / (self.seeds - 1))
            to_be_significant = design.error * design._critical(LEVEL / 2, family)
            to_be_inside = design.error * design._critical(LEVEL, family)
            if to_be_significant + to_be_inside <= margin:
                return seeds
        return MOST_SEEDS

    def _critical(self, tail: float, family: int) -> float:
        """The t that a one-sided test at the level `tail` must reach, after all corrections."""
        return float(special.stdtrit(self.error_freedom, 1 - tail / family / looks(self.seeds)))


@dataclass(frozen=True)
class SeedTest(SeedDesign):
    """The t test of a mean difference, system minus baseline."""

    difference: float

    @property
    def p(self) -> float:
        """Two-sided, against no difference."""
        return 2 * float(special.stdtr(self.error_freedom, -abs(self.difference) / self.error))

    @property
    def bounds(self) -> tuple[float, float]:
        """The 95% interval."""
        reach = self.error * float(special.stdtrit(self.error_freedom, 1 - LEVEL / 2))
        return self.difference - reach, self.difference + reach

    def equivalence_p(self, margin: float) -> float:
        """Two one-sided tests, against a true difference of the margin in either direction."""
        return float(special.stdtr(self.error_freedom, (abs(self.difference) - margin) / self.error))


def paired_test(baseline: ArrayLike, system: ArrayLike) -> SeedTest | None:
    """For systems that share each seed's parent. None if the seeds show no noise, as a single one cannot."""
    check_paired(baseline, system)
    differences = np.subtract(system, baseline)
    if np.ptp(differences) <= ROUNDING:
        return None
    return SeedTest(float(differences.std(ddof=1)), len(differences), len(differences) - 1, float(differences.mean()))


def unpaired_test(baseline: ArrayLike, system: ArrayLike, pool: SeedNoise | None = None) -> SeedTest | None:
    """For systems that are trained independently. `pool` is the noise of all systems like them, the two included.

    It is Welch's test. Where the pool's variance is larger than the pair's own, it counts instead, with its degrees of
    freedom. So one unstable system is not judged by the stable ones.
    """
    check_paired(baseline, system)
    scores = np.array([baseline, system], dtype=np.float64)  # (2, seeds)
    seeds = scores.shape[1]
    if seeds == 1:
        return None
    variances = scores.var(1, ddof=1)
    difference = float((scores[1] - scores[0]).mean())
    if pool and pool.variance > variances.mean() + ROUNDING:
        return SeedTest(math.sqrt(2 * pool.variance), seeds, pool.freedom, difference)
    deviation = math.sqrt(variances.sum())
    if deviation <= ROUNDING:
        return None
    freedom = (seeds - 1) * variances.sum() ** 2 / np.square(variances).sum()
    return SeedTest(deviation, seeds, float(freedom), difference)
