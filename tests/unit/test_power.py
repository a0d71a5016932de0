"""The test over seeds against SciPy's, and the whole rule's error rates on simulated experiments."""

from functools import partial

import numpy as np
import pytest
from scipy import stats

from benchmarks.power import Setting, simulate
from synmt.verdicts.seed_tests import SeedDesign, paired_test, pooled_noise, unpaired_test
from synmt.verdicts.significance import Contrast, Rule, compare_systems, needs

MEAN = Rule(score=lambda sums: sums[..., 0] / sums[..., 1])
WELCH = partial(stats.ttest_ind, equal_var=False)


@pytest.mark.parametrize("seeds", [2, 3, 10])
@pytest.mark.parametrize(("test", "scipys"), [(paired_test, stats.ttest_rel), (unpaired_test, WELCH)])
def test_the_tests_over_seeds_are_scipys(seeds, test, scipys):
    baseline, system = np.random.default_rng(seeds).normal(30, 1, (2, seeds))
    found, expected = test(baseline, system), scipys(system, baseline)
    assert (*found.bounds, found.p) == pytest.approx((*expected.confidence_interval(), expected.pvalue))
    sides = scipys(system + 2, baseline, alternative="greater"), scipys(system - 2, baseline, alternative="less")
    assert found.equivalence_p(2) == pytest.approx(max(side.pvalue for side in sides))


def test_the_larger_of_the_pooled_and_the_pairs_variance_counts():
    steady, loose = [[30, 30.1, 30.2], [31, 31.1, 31.2]], [[29, 30, 31], [30, 31, 32]]
    pool = pooled_noise([*steady, *loose, [99]])
    assert pool == pytest.approx(((0.01 + 0.01 + 1 + 1) / 4, 8))
    assert unpaired_test(*steady, pool).deviation == pytest.approx((2 * 0.505) ** 0.5)
    assert unpaired_test(*loose, pool).deviation == pytest.approx(2**0.5)
    assert unpaired_test(*steady, pool).freedom == 8
    unstable = steady[0], [29, 31, 34]
    assert unpaired_test(*unstable, pool).p == pytest.approx(WELCH(*unstable).pvalue)


def test_there_is_no_test_without_noise_over_seeds():
    assert paired_test([30], [31]) is None
    assert paired_test([0.1, 20.2, 30.3], [1.2, 21.3, 31.4]) is None
    assert unpaired_test([30], [31], pooled_noise([[1, 2, 3]])) is None
    assert unpaired_test([30, 30], [31, 31]) is None


@pytest.mark.parametrize(("seeds", "family"), [(2, 1), (3, 11), (10, 4)])
def test_the_detectable_difference_passes_the_corrected_test_four_times_in_five(seeds, family):
    detectable = SeedDesign(0.7, seeds, seeds - 1).detectable(family)
    trials = np.random.default_rng(0).normal(detectable, 0.7, (20_000, seeds))
    looks = 2 if seeds > 5 else 1
    assert (looks * family * stats.ttest_1samp(trials, 0, axis=1).pvalue < 0.05).mean() == pytest.approx(0.8, abs=0.01)


def compared(control, system, sentences=100, sentence_noise=0.0, rule=MEAN):
    """Runs with these scores. The system's sentences vary around its score."""
    noise = np.resize([sentence_noise, -sentence_noise], sentences)
    scores = np.array([np.add.outer(control, 0 * noise), np.add.outer(system, noise)])
    return compare_systems([Contrast(*np.stack([scores, np.ones_like(scores)], -1))], rule)[0]


def test_each_verdict():
    control = np.array([30, 30.02, 30.04])
    verdicts = [compared(control, control + gain).verdict for gain in (2, -2, 0, 0.3, -0.3)]
    assert verdicts == ["better", "worse", "equivalent", "slightly better", "slightly worse"]
    assert compared(control, control + 0.3, rule=MEAN._replace(higher_is_better=False)).verdict == "slightly worse"
    assert compared(control, control + 2, rule=MEAN._replace(higher_is_better=False)).verdict == "worse"
    assert compared(control, control + 0.3, rule=MEAN._replace(margin=0.2)).verdict == "better"
    assert compared(control, control, sentences=99).verdict == "not distinguishable"


def test_an_undecided_comparison_says_what_it_lacks():
    noisy_seeds = [compared([29.5, 30, 30.5], np.add([29.5, 30, 30.5], gain)) for gain in (0, 0.3, -0.6, 1)]
    assert {comparison.verdict for comparison in noisy_seeds} == {"not distinguishable"}
    assert {needs(comparison, 0.5) for comparison in noisy_seeds} == {(37, None)}  # whatever the difference was
    for gain, verdict in ((1, "better"), (0, "equivalent")):
        control = np.array([30, 30.02, 30.04])
        few_sentences = compared(control, control + gain, sentence_noise=10)
        seeds, sentences = needs(few_sentences, 0.5)
        assert (few_sentences.verdict, seeds) == ("not distinguishable", None)
        assert compared(control, control + gain, sentences, sentence_noise=10).verdict == verdict
        assert compared(control, control + gain, sentences // 64, sentence_noise=10).verdict == "not distinguishable"


def test_with_the_seeds_that_it_asks_for_every_difference_gets_a_verdict():
    def verdicts(seeds):
        control = 30 + 0.5 * stats.zscore(np.arange(seeds), ddof=1)
        return {compared(control, control + gain).verdict for gain in np.arange(0, 0.6, 0.01)}

    assert "not distinguishable" in verdicts(33)
    assert "not distinguishable" not in verdicts(37)


@pytest.mark.parametrize(
    ("seeds", "comparisons", "trials", "least"), [(3, 1, 300, 0.5), (5, 1, 300, 0.85), (5, 11, 80, 0.4)]
)
def test_a_gain_of_one_is_found_about_as_often_as_the_docs_say(seeds, comparisons, trials, least):
    assert simulate(Setting(seeds, comparisons, gain=1.0), trials)["gain"] >= least


@pytest.mark.parametrize(
    ("setting", "error"),
    [
        (Setting(3, 1, 0.0), "any"),
        (Setting(3, 1, 0.0, sentences=500), "any"),
        (Setting(3, 1, 0.5, 0.1), "inside"),
        (Setting(3, 1, 0.0, instability=2), "any"),
        (Setting(3, 1, 0.0, adds_seeds=True), "any"),
    ],
)
def test_false_verdicts_stay_at_their_level(setting, error):
    false = round(500 * simulate(setting, 500)[error])
    assert false > 0
    assert stats.binomtest(false, 500, 0.05, alternative="greater").pvalue > 0.05


@pytest.mark.parametrize("documents", [8, 50])
def test_with_documents_that_share_their_noise_false_verdicts_stay_at_their_level(documents):
    setting = Setting(3, 1, 0.0, sentences=1000, documents=documents)
    false = round(300 * simulate(setting, 300)["any"])
    assert false > 0
    assert stats.binomtest(false, 300, 0.05, alternative="greater").pvalue > 0.05
    if documents == 8:
        assert simulate(setting._replace(knows_documents=False), 100)["any"] > 0.15
