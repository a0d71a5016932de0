import tracemalloc
from itertools import accumulate

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sacrebleu import BLEU
from sacrebleu.significance import PairedTest
from scipy import stats

from synmt.base.errors import SynmtError
from synmt.evaluation.metrics import bleu, sentence_counts
from synmt.verdicts.seed_tests import paired_test
from synmt.verdicts.sentence_tests import Bootstrap, SignTest, sign_test
from synmt.verdicts.significance import Contrast, compare_systems, holm


def paired_bootstrap(baseline, system):
    return Bootstrap(baseline, system).sacrebleu_p()


def two_sided_bootstrap(baseline, system):
    return Bootstrap(baseline, system).two_sided_p()


def compare(pairs):
    return compare_systems([Contrast(*pair) for pair in pairs])


BOOTSTRAPS = [paired_bootstrap, two_sided_bootstrap]


def texts(sentences, seed):
    """References, and two outputs that drop and change words equally often."""
    rng = np.random.default_rng(seed)
    references = [[f"w{word}" for word in rng.integers(30, size=rng.integers(3, 15))] for _ in range(sentences)]
    outputs = [
        [[word if rng.random() < 0.8 else "x" for word in words if rng.random() < 0.95] for words in references]
        for _ in range(2)
    ]
    return [[" ".join(words) for words in lines] for lines in (references, *outputs)]


def counts_of(references, *outputs):
    return [sentence_counts(BLEU(), output, [references]) for output in outputs]


def runs(rng, accuracy):
    """Counts of 20-word sentences whose words are right with this probability: (seeds, sentences) to (..., 10)."""
    right = rng.random((*accuracy.shape, 20)) < accuracy[..., None]
    ngrams = accumulate(range(3), lambda shorter, _: shorter[..., 1:] & shorter[..., :-1], initial=right)
    matches = [matched.sum(-1) for matched in ngrams]
    return np.stack(np.broadcast_arrays(20, 20, *matches, 20, 19, 18, 17), -1)


def method(rng, gain=0.0, seed_noise=0.0, sentence_noise=0.0, seeds=3, sentences=100):
    """All seeds of a method share its luck on each sentence, and all sentences of a run share that run's luck."""
    return runs(rng, 0.6 + gain + rng.normal(0, seed_noise, (seeds, 1)) + rng.normal(0, sentence_noise, sentences))


def assert_at_level(rejections):
    assert stats.binomtest(sum(rejections), len(rejections), 0.05, alternative="greater").pvalue > 0.02


sentence = st.lists(st.sampled_from("abc"), max_size=7).map(" ".join)


@given(st.lists(st.tuples(sentence, sentence), min_size=1, max_size=4))
def test_bleu_is_sacrebleus_on_blank_short_and_unmatched_sentences(pairs):
    hypotheses, references = zip(*pairs, strict=True)
    counts = sentence_counts(BLEU(), hypotheses, [references])
    assert bleu(counts.sum(0)) == pytest.approx(BLEU().corpus_score(hypotheses, [references]).score, abs=1e-10)
    each = [BLEU().corpus_score([hypothesis], [[reference]]).score for hypothesis, reference in pairs]
    assert bleu(counts[None])[0] == pytest.approx(each, abs=1e-10)


def test_counts_follow_the_metric_and_refuse_unequal_lengths():
    assert sentence_counts(BLEU(lowercase=True), ["A b c"], [["a b d e"]]).tolist() == [[3, 4, 2, 1, 0, 0, 3, 2, 1, 0]]
    with pytest.raises(SynmtError, match="has 1 lines and the reference has 2"):
        sentence_counts(BLEU(), ["a"], [["a", "b"]])


@pytest.mark.parametrize("seed", range(3))
def test_sign_test_equals_rescoring_the_corpus_for_each_sentence(seed):
    references, baseline, system = texts(40, seed)
    system[:5], system[5], baseline[6] = baseline[:5], "", ""
    metric = BLEU(references=[references])
    swapped = [metric.corpus_score([*baseline[:i], system[i], *baseline[i + 1 :]], None).score for i in range(40)]
    signs = np.sign(np.array(swapped) - metric.corpus_score(baseline, None).score).tolist()
    rises, falls = signs.count(1), signs.count(-1)
    expected = SignTest(rises, falls, signs.count(0), pytest.approx(stats.binomtest(rises, rises + falls).pvalue))
    assert sign_test(*counts_of(references, baseline, system)) == expected


@pytest.mark.parametrize("sentences", [31, 100, 257])
def test_bootstrap_equals_sacrebleus(sentences, monkeypatch):
    monkeypatch.delenv("SACREBLEU_SEED", raising=False)
    references, baseline, system = texts(sentences, seed=sentences)
    _, results = PairedTest([("a", baseline), ("b", system)], {"BLEU": BLEU()}, [references], test_type="bs")()
    assert paired_bootstrap(*counts_of(references, baseline, system)) == results["BLEU"][1].p_value


def test_bootstraps_resample_the_mean_over_seeds():
    rng = np.random.default_rng(0)
    baseline, system = method(rng, sentences=51), method(rng, gain=0.01, sentences=51)

    def difference(rows):
        return bleu(system[:, rows].sum(1)).mean() - bleu(baseline[:, rows].sum(1)).mean()

    observed = difference(np.arange(51))
    resampled = np.array([difference(rows) for rows in np.random.default_rng(12345).choice(51, (1000, 51))])
    one_tail, both = abs(resampled) - abs(resampled).mean(), abs(resampled - observed)
    assert paired_bootstrap(baseline, system) == ((one_tail > abs(observed)).sum() + 1) / 1001
    assert two_sided_bootstrap(baseline, system) == ((both > abs(observed)).sum() + 1) / 1001


@pytest.mark.parametrize("bootstrap", BOOTSTRAPS)
def test_systems_that_always_score_the_same_have_p_one(bootstrap):
    references, output, _ = texts(30, 0)
    counts, blank, wrong = counts_of(references, output, [""] * 30, ["y y y y y"] * 30)
    assert bootstrap(counts, counts) == bootstrap(blank, wrong) == 1
    assert sign_test(counts, counts) == sign_test(blank, wrong) == SignTest(0, 0, 30, 1)
    seeds = method(np.random.default_rng(0))
    assert bootstrap(seeds, seeds[[1, 2, 0]]) == 1


@pytest.mark.parametrize("bootstrap", BOOTSTRAPS)
@pytest.mark.parametrize(("sentences", "p"), [(1, 1), (2, 0.5), (5, 0.0625)])
def test_a_handful_of_sentences_is_never_significant(bootstrap, sentences, p):
    poor, perfect = counts_of(["a b c d e"] * sentences, ["a b x d e"] * sentences, ["a b c d e"] * sentences)
    assert bootstrap(poor, perfect) == p
    assert sign_test(poor, perfect).p == pytest.approx(p)


def test_bootstrap_of_a_large_set_needs_little_memory():
    rng = np.random.default_rng(0)
    baseline, system = method(rng, sentences=7000), method(rng, sentences=7000)
    tracemalloc.start()
    paired_bootstrap(baseline, system)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 40e6


def test_unpaired_shapes_are_refused():
    counts = method(np.random.default_rng(0))
    for test, baseline, system in [
        (paired_test, [30], [31, 32]),
        (sign_test, counts[0, :1], counts[0]),
        (paired_bootstrap, counts[:1], counts),
        (paired_bootstrap, counts[:, :0], counts[:, :0]),
    ]:
        with pytest.raises(ValueError, match="equal, non-empty shapes"):
            test(baseline, system)
    with pytest.raises(ValueError, match="with one seed too"):
        compare([(counts[0], counts[1])])


def test_holm():
    assert holm([0.01, 0.04, 0.03, 0.005]) == pytest.approx([0.03, 0.06, 0.06, 0.02])
    assert holm([0.6, 0.01, 0.01, 0.7]) == pytest.approx([1, 0.04, 0.04, 1])
    assert holm([]) == []


def test_with_no_true_difference_the_test_set_tests_hold_their_level_but_sacrebleus_doubles_it():
    rng = np.random.default_rng(0)
    found = [compare([(method(rng, seeds=1), method(rng, seeds=1))])[0] for _ in range(400)]
    assert_at_level([c.sign_p < 0.05 for c in found])
    assert_at_level([c.two_sided_bootstrap_p < 0.05 for c in found])
    assert 0.07 < np.mean([c.bootstrap_p < 0.05 for c in found]) < 0.15


def null_families(trials, size, **noise):
    rng = np.random.default_rng(0)
    controls = [method(rng, **noise) for _ in range(trials)]
    return [compare([(control, method(rng, **noise)) for _ in range(size)]) for control in controls]


def test_lucky_seeds_fool_the_bootstrap_but_not_the_t_test_or_the_verdict():
    found = [family[0] for family in null_families(100, 1, seed_noise=0.05)]
    assert np.mean([c.bootstrap_p_holm < 0.05 for c in found]) > 0.3
    assert_at_level([c.interval_p_holm < 0.05 for c in found])
    assert_at_level([c.verdict in ("better", "worse") for c in found])


def test_lucky_sentences_fool_no_test_of_a_family():
    families = null_families(60, 3, sentence_noise=0.3)
    assert_at_level([any(c.interval_p_holm < 0.05 for c in family) for family in families])
    assert_at_level([any(c.sign_p_holm < 0.05 for c in family) for family in families])
    assert_at_level([any(c.verdict in ("better", "worse") for c in family) for family in families])


def test_a_true_difference_is_found_with_several_seeds_only():
    rng = np.random.default_rng(0)
    control, good, bad = (method(rng, gain, seed_noise=0.01, seeds=5) for gain in (0, 0.08, -0.08))
    better, worse, same, single = compare(
        [(control, good), (control, bad), (control, control), (control[:1], good[:1])]
    )
    assert [c.verdict for c in (better, worse, same, single)] == ["better", "worse", *["not distinguishable"] * 2]
    assert better.difference == pytest.approx(sum(better.interval.bounds) / 2)
    assert better.sign_p == max(test.p for test in better.sign_tests)
    # Three comparisons have a t test, and the one with a single seed is not counted.
    assert max(c.interval_p_holm for c in (better, worse)) == pytest.approx(
        max(3 * min(better.interval.p, worse.interval.p), 2 * max(better.interval.p, worse.interval.p))
    )
    assert better.family == 3
    assert (same.sign_p, same.bootstrap_p, same.interval.p) == (1, 1, 1)
    assert (single.seeds, single.interval, single.interval_p_holm) == (1, None, None)
    assert single.bootstrap_p_holm < 0.05


def test_seeds_that_disagree_have_sign_p_one():
    rng = np.random.default_rng(0)
    good, bad = method(rng, 0.1, seeds=1), method(rng, -0.1, seeds=1)
    [comparison] = compare([(np.concatenate([good, bad]), np.concatenate([bad, good]))])
    assert all(test.p < 1e-6 for test in comparison.sign_tests)
    assert comparison.sign_p == 1


def test_a_large_family_does_not_put_significance_out_of_reach():
    rng = np.random.default_rng(0)
    pair = method(rng, -0.2, seeds=1, sentences=20), method(rng, 0.2, seeds=1, sentences=20)
    assert compare([pair] * 51)[0].bootstrap_p_holm < 0.01
