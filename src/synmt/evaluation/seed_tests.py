"""Would a difference hold with other seeds? The t test, and the differences that it can detect."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import count
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from synmt.evaluation.sentence_tests import ROUNDING, check_paired

LEVEL = 0.05
POWER = 0.8
# Equivalence needs two tests to pass. If each has this power, both together have at least `POWER`.
POWER_OF_EACH_SIDE = 0.9
MOST_SEEDS = 100

_AS_GOOD_AS_KNOWN = 1000  # degrees of freedom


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

    @property
    def error(self) -> float:
        """The standard error of the mean difference."""
        return math.sqrt(self.deviation**2 / self.seeds + self.shared)

    @property
    def error_freedom(self) -> float:
        """Satterthwaite's degrees of freedom for that error. The sentences' part of it is as good as known."""
        return min(self.freedom * (self.seeds * self.error**2 / self.deviation**2) ** 2, _AS_GOOD_AS_KNOWN)

    def detectable(self, tail: float, power: float = POWER) -> float:
        """The true difference that a one-sided test at the level `tail` finds with this probability."""
        critical = special.stdtrit(self.error_freedom, 1 - tail)
        return self.error * float(special.nctdtrinc(self.error_freedom, 1 - power, critical))

    def seeds_to_detect(self, difference: float, tail: float, power: float = POWER) -> int:
        """The fewest seeds, from its own on, that make this difference detectable. It stops at `MOST_SEEDS`."""
        for seeds in count(self.seeds):
            larger = replace(self, seeds=seeds, freedom=self.freedom * (seeds - 1) / (self.seeds - 1))
            if seeds >= MOST_SEEDS or larger.detectable(tail, power) <= difference:
                break
        return seeds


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
    """For systems that share no luck. `pool` is the noise of all systems like them, the two included.

    The larger of the two variances counts, so that one unstable system is not judged by the stable ones.
    """
    check_paired(baseline, system)
    scores = np.array([baseline, system], dtype=np.float64)  # (2, seeds)
    pair = pooled_noise(scores.tolist())
    pool = pool or pair
    deviation = math.sqrt(2 * max(pair.variance, pool.variance))
    if not pair.freedom or deviation <= ROUNDING:
        return None
    return SeedTest(deviation, scores.shape[1], pool.freedom, float((scores[1] - scores[0]).mean()))
