"""How often the rule decides rightly and wrongly, on simulated runs: `python -m benchmarks.power`.

Six systems share one pool of seed noise. One of them has the true gain over the first, and the other five are equal.
With eleven comparisons, the other ten are all pairs of those five.
"""

import math
from collections import Counter
from itertools import combinations
from typing import NamedTuple

import numpy as np

from synmt.plugin.metric import Statistics
from synmt.verdicts.seed_tests import pooled_noise
from synmt.verdicts.sentence_tests import FEWEST_FOR_EQUIVALENCE
from synmt.verdicts.significance import GAINS, LOSSES, Comparison, Contrast, Rule, compare_systems, needs

_SYSTEMS = 6
_PAIRS = [(0, 5), *combinations(range(5), 2)]
# The variance of one sentence's share in a system's BLEU. Between WMT17 submissions, the bootstrap gives a standard
# error of about 0.22 on 3,004 sentences. Half is taken to be the system's own, and half each run's.
_SENTENCE_VARIANCE = 0.22**2 * 3004 / 2
_RULE = Rule(score=lambda sums: sums[..., 0] / sums[..., 1], margin=0.5)


class Setting(NamedTuple):
    """One kind of experiment."""

    seeds: int
    comparisons: int
    gain: float
    deviation: float = 0.4  # of a system's score over seeds
    sentences: int | None = None  # without them every sentence scores alike, so the test over seeds decides alone
    instability: float = 1.0  # how many times the others' deviation the system with the gain has
    adds_seeds: bool = False  # whether a user who is undecided trains the seeds that the report asks for, once
    documents: int | None = None  # of unequal lengths; the sentences of each share a fifth of their variance
    knows_documents: bool = True  # whether the tests are given their ids


class _Experiment:
    """The runs of all systems, as (systems, seeds, sentences, 2): each sentence's score, and 1."""

    def __init__(self, rng: np.random.Generator, setting: Setting) -> None:
        self._rng = rng
        self._setting = setting
        self._sentences = setting.sentences or FEWEST_FOR_EQUIVALENCE
        self._half = _SENTENCE_VARIANCE / 2 if setting.sentences else 0.0
        self._means = rng.normal(30, math.sqrt(self._half), (_SYSTEMS, 1, self._sentences))
        self._documents = None
        if setting.documents:
            shares = rng.dirichlet(np.full(setting.documents, 2.0))
            self._documents = rng.choice(setting.documents, self._sentences, p=shares)
            of_documents = rng.normal(0, math.sqrt(self._half / 4), (_SYSTEMS, 1, setting.documents))
            self._means += of_documents[..., self._documents]
        self._means[-1] += setting.gain
        self._runs = self._train(setting.seeds)

    def _train(self, seeds: int) -> Statistics:
        deviations = np.full((_SYSTEMS, 1, 1), self._setting.deviation)
        deviations[-1] *= self._setting.instability
        # A run's luck with single sentences is part of the deviation that its score shows.
        luck = self._rng.normal(0, np.sqrt(deviations**2 - self._half / self._sentences), (_SYSTEMS, seeds, 1))
        scores = self._means + luck + self._rng.normal(0, math.sqrt(self._half), (_SYSTEMS, seeds, self._sentences))
        return np.stack([scores, np.ones_like(scores)], -1)

    def grow_to(self, seeds: int) -> None:
        """Keeps the runs that it has, and trains the others."""
        self._runs = np.concatenate([self._runs, self._train(seeds - self._runs.shape[1])], axis=1)

    def compare(self) -> list[Comparison]:
        """By the real rule."""
        pool = pooled_noise(_RULE.score(self._runs.sum(2)).tolist())
        pairs = _PAIRS[: self._setting.comparisons]
        documents = self._documents if self._setting.knows_documents else None
        contrasts = [Contrast(self._runs[i], self._runs[j], pool=pool, documents=documents) for i, j in pairs]
        return compare_systems(contrasts, _RULE)


def simulate(setting: Setting, trials: int) -> dict[str, float]:
    """The share of trials in which the first comparison is a `gain`, or `inside` the margin, and the share with `any`
    gain or loss in the family."""
    rng = np.random.default_rng(0)
    counts: Counter[str] = Counter()
    for _ in range(trials):
        experiment = _Experiment(rng, setting)
        family = experiment.compare()
        is_undecided = family[0].verdict == "not distinguishable"
        if setting.adds_seeds and is_undecided and (seeds := needs(family[0], _RULE.margin).seeds):
            experiment.grow_to(seeds)
            family = experiment.compare()
        verdicts = [comparison.verdict for comparison in family]
        counts["gain"] += verdicts[0] in GAINS
        counts["inside"] += verdicts[0] in ("slightly better", "equivalent", "slightly worse")
        counts["any"] += any(verdict in (*GAINS, *LOSSES) for verdict in verdicts)
    return {outcome: counts[outcome] / trials for outcome in ("gain", "inside", "any")}


# Each row's name, its setting with no true gain, and its number of trials.
_ROWS = [
    ("", Setting(3, 1, 0.0), 4000),
    ("", Setting(5, 1, 0.0), 4000),
    ("", Setting(5, 11, 0.0), 500),
    ("one unstable system", Setting(3, 1, 0.0, instability=2), 4000),
    ("one very unstable system", Setting(3, 1, 0.0, instability=3), 20_000),
    ("the user adds seeds once", Setting(3, 1, 0.0, adds_seeds=True), 4000),
    ("", Setting(3, 1, 0.0, sentences=2000), 2000),
    ("", Setting(5, 11, 0.0, sentences=2000), 500),
    ("one unstable system", Setting(3, 1, 0.0, sentences=2000, instability=2), 2000),
    ("the user adds seeds once", Setting(3, 1, 0.0, sentences=2000, adds_seeds=True), 1000),
    ("10 documents, without their ids", Setting(3, 1, 0.0, sentences=2000, documents=10, knows_documents=False), 1000),
    ("10 documents", Setting(3, 1, 0.0, sentences=2000, documents=10), 4000),
    ("100 documents", Setting(3, 1, 0.0, sentences=2000, documents=100), 4000),
]


def main() -> None:
    """Prints the table of docs/statistics.md."""
    columns = ["case", "sentence test", "seeds", "comparisons", "trials"]
    columns += ["finds a gain of 1", "false gain or loss", "falsely inside the margin"]
    print("| " + " | ".join(columns) + " |\n|---|---" + "|--:" * 6 + "|")
    for name, setting, trials in _ROWS:
        # A difference is most often put inside the margin falsely where seeds agree so well that this is within reach.
        steady = setting._replace(gain=_RULE.margin, deviation=0.15)
        rates = [
            simulate(setting._replace(gain=1.0), trials)["gain"],
            simulate(setting, trials)["any"],
            simulate(steady, trials)["inside"],
        ]
        sentences = f"{setting.sentences:,} sentences" if setting.sentences else "left out"
        cells = [name, sentences, str(setting.seeds), str(setting.comparisons), f"{trials:,}"]
        print("| " + " | ".join([*cells, *(f"{rate:.1%}" for rate in rates)]) + " |", flush=True)


if __name__ == "__main__":
    main()
