"""Would a difference hold on other test sentences? The sign test and the paired bootstrap, for any metric."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import special

from synmt.evaluation.metrics import bleu
from synmt.plugin.metric import Scores, Statistics

# sacreBLEU's defaults, which give its very resamples.
RESAMPLES = 1000
RESAMPLING_SEED = 12345
# Scores this close differ only by floating-point rounding.
ROUNDING = 1e-12
# Resampling fewer sentences than this understates their noise, and would call too much equivalent.
FEWEST_FOR_EQUIVALENCE = 100

_RESAMPLES_AT_ONCE = 100

ScoreOfSums = Callable[[Statistics], Scores]
Documents = NDArray[np.int64]  # the number of each sentence's document


def by_document(statistics: Statistics, documents: Documents) -> Statistics:
    """Sums each document's rows, from (seeds, sentences, numbers) to (seeds, documents, numbers)."""
    order = np.argsort(documents, kind="stable")
    _, starts = np.unique(documents[order], return_index=True)
    return np.add.reduceat(statistics[:, order], starts, axis=1)


def effective_documents(documents: Documents) -> float:
    """How many documents of equal length would give an estimate as precise as these do (Kish 1965)."""
    _, lengths = np.unique(documents, return_counts=True)
    return float(lengths.sum() ** 2 / np.square(lengths).sum())


@dataclass(frozen=True)
class SignTest:
    """How many of the system's sentences raise, lower or keep the baseline's score, and the two-sided p."""

    rises: int
    falls: int
    ties: int
    p: float


def sign_test(baseline: Statistics, system: Statistics, score: ScoreOfSums = bleu) -> SignTest:
    """Collins et al. (2005): how the corpus score moves when one sentence of the baseline becomes the system's."""
    check_paired(baseline, system)
    total = baseline.sum(0)
    changes = score(total - baseline + system) - score(total)  # (sentences,)
    rises, falls = int((changes > ROUNDING).sum()), int((changes < -ROUNDING).sum())
    p = min(1.0, 2 * float(special.bdtr(min(rises, falls), rises + falls, 0.5)))
    return SignTest(rises, falls, len(changes) - rises - falls, p)


def sign_p_of_all_seeds(tests: Sequence[SignTest]) -> float:
    """Seeds share their sentences, so their counts cannot be pooled. The largest p is valid under any dependence."""
    directions = {np.sign(test.rises - test.falls) for test in tests}
    return max(test.p for test in tests) if len(directions) == 1 else 1.0


class Bootstrap:
    """The difference between two systems on resamples of the test set.

    Statistics are (sentences, numbers), or (seeds, sentences, numbers) for the difference in the mean over seeds.
    A row may also be a whole document's.
    """

    def __init__(
        self, baseline: Statistics, system: Statistics, score: ScoreOfSums = bleu, resamples: int = RESAMPLES
    ) -> None:
        check_paired(baseline, system)
        sentences = baseline.shape[-2]
        both = np.array([baseline, system], dtype=np.float64).reshape(2, -1, *baseline.shape[-2:])

        def differences(weights: NDArray[np.uint8]) -> Scores:  # (resamples, sentences) to (seeds, resamples)
            baseline_scores, system_scores = score(np.matmul(weights.astype(np.float64), both))
            return system_scores - baseline_scores

        observed = differences(np.ones((1, sentences), np.uint8))
        by_seed = np.concatenate([differences(part) for part in _resample(sentences, resamples)], axis=1)
        self._observed, self._resampled = float(observed.mean()), by_seed.mean(0)
        # The variance that more seeds would not reduce: the whole, less what averaging leaves of each run's own.
        seeds = len(by_seed)
        of_runs = (by_seed - observed).var(0, ddof=1).mean() / seeds if seeds > 1 else 0.0
        self.shared_variance = max(float(self._resampled.var() - of_runs), 0.0)
        # The chance that all the sentences that differ favour one side. Resampling a handful would claim less.
        differing = int((both[0] != both[1]).any((0, 2)).sum())
        self._least_p = min(1.0, 2 * 0.5**differing)

    @property
    def error(self) -> float:
        """The standard error of the difference."""
        return float(self._resampled.std())

    def sacrebleu_p(self) -> float:
        """It looks at one tail, on whichever side the difference fell, so with no true difference it is under 0.05
        about a tenth of the time. It is for comparing with other people's figures, and not for deciding."""
        sizes = abs(self._resampled[:RESAMPLES])
        return max(_share_reaching(sizes - sizes.mean(), abs(self._observed)), self._least_p)

    def two_sided_p(self) -> float:
        """How often a resample's difference is as far from the observed one as that is from zero."""
        return max(_share_reaching(abs(self._resampled - self._observed), abs(self._observed)), self._least_p)

    def equivalence_p(self, margin: float) -> float:
        """Two one-sided tests, against a true difference of the margin in either direction."""
        noise = self._resampled - self._observed
        return max(_share_reaching(noise, margin + self._observed), _share_reaching(-noise, margin - self._observed))


@lru_cache(maxsize=1)
def _resample(sentences: int, resamples: int) -> list[NDArray[np.uint8]]:
    """How often each resample has each sentence, in parts of (resamples, sentences)."""
    generator, parts = np.random.default_rng(RESAMPLING_SEED), []
    for done in range(0, resamples, _RESAMPLES_AT_ONCE):
        draws = generator.choice(sentences, (min(_RESAMPLES_AT_ONCE, resamples - done), sentences))
        parts.append(np.array([np.bincount(draw, minlength=sentences) for draw in draws], np.uint8))
    return parts


def _share_reaching(statistics: Scores, observed: float) -> float:
    # Ties count. sacreBLEU leaves them out, and so gives p = 0.001 to two systems that always score the same.
    return (int((statistics >= observed - ROUNDING).sum()) + 1) / (len(statistics) + 1)


def check_paired(baseline: ArrayLike, system: ArrayLike) -> None:
    """Broadcasting would pair one seed with many, in silence."""
    if np.shape(baseline) != np.shape(system) or not np.size(baseline):
        raise ValueError(f"A paired test needs equal, non-empty shapes, not {np.shape(baseline)}, {np.shape(system)}.")
