"""How often the rule decides rightly and wrongly, on simulated runs: `python -m benchmarks.power`.

Six systems share one pool of seed noise. One of them has the true gain over the first, and the other five are equal.
With eleven comparisons, the other ten are all pairs of those five.
"""

import math
from collections import Counter
from itertools import combinations
from typing import NamedTuple

import numpy as np

from synmt.evaluation.seed_tests import pooled_noise
from synmt.evaluation.sentence_tests import FEWEST_FOR_EQUIVALENCE
from synmt.evaluation.significance import Contrast, Rule, compare_systems
from synmt.plugin.metric import Statistics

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


def _runs(rng: np.random.Generator, setting: Setting) -> Statistics:
    """(systems, seeds, sentences, 2): each sentence's score, and 1."""
    sentences = setting.sentences or FEWEST_FOR_EQUIVALENCE
    half = _SENTENCE_VARIANCE / 2 if setting.sentences else 0.0
    # A run's luck with single sentences is part of the deviation that its score shows.
    luck = rng.normal(0, math.sqrt(setting.deviation**2 - half / sentences), (_SYSTEMS, setting.seeds, 1))
    scores = 30 + luck + rng.normal(0, math.sqrt(half), (_SYSTEMS, setting.seeds, sentences))
    scores += rng.normal(0, math.sqrt(half), (_SYSTEMS, 1, sentences))
    scores[-1] += setting.gain
    return np.stack([scores, np.ones_like(scores)], -1)


def simulate(setting: Setting, trials: int) -> dict[str, float]:
    """The share of trials with each verdict on the first comparison, and with `any` better or worse in the family."""
    rng = np.random.default_rng(0)
    counts: Counter[str] = Counter()
    for _ in range(trials):
        runs = _runs(rng, setting)
        pool = pooled_noise(_RULE.score(runs.sum(2)).tolist())
        contrasts = [Contrast(runs[i], runs[j], pool=pool) for i, j in _PAIRS[: setting.comparisons]]
        verdicts = [comparison.verdict for comparison in compare_systems(contrasts, _RULE)]
        counts[verdicts[0]] += 1
        counts["any"] += "better" in verdicts or "worse" in verdicts
    return {outcome: counts[outcome] / trials for outcome in ("better", "equivalent", "any")}


def main() -> None:
    """Prints the table of docs/statistics.md."""
    print(
        "| seeds | comparisons | sentence test | trials | finds a gain of 1 | false gain or loss | false equivalent |"
    )
    print("|--:|--:|---|--:|--:|--:|--:|")
    for sentences in (None, 2000):
        for seeds, comparisons in ((3, 1), (5, 11)):
            trials = 2000 if comparisons == 1 else 500
            design = Setting(seeds, comparisons, 0.0, sentences=sentences)
            # Equivalence is most often false where seeds agree so well that it is within reach.
            steady = design._replace(gain=_RULE.margin, deviation=0.15)
            rates = [
                simulate(design._replace(gain=1.0), trials)["better"],
                simulate(design, trials)["any"],
                simulate(steady, trials)["equivalent"],
            ]
            cells = [
                str(seeds),
                str(comparisons),
                f"{sentences:,} sentences" if sentences else "left out",
                f"{trials:,}",
            ]
            print("| " + " | ".join([*cells, *(f"{rate:.1%}" for rate in rates)]) + " |", flush=True)


if __name__ == "__main__":
    main()
