import pytest
from hypothesis import given
from hypothesis import strategies as st

from smultron_sample import write_smultron
from synmt.alignment.agreement import Sentence, agreement, by_chance, by_position
from synmt.alignment.links import consistent_pairs, parse_links, symmetrize
from synmt.corpus.samples import read_smultron

word = st.integers(0, 5)
ranges = st.lists(st.tuples(word, word).map(sorted).map(tuple), max_size=6)


@given(st.sets(st.tuples(word, word), max_size=8), ranges, ranges)
def test_consistent_pairs_are_the_phrase_pairs_that_no_link_leaves(links, source, target):
    expected = []
    for i, (a, b) in enumerate(source):
        for j, (c, d) in enumerate(target):
            inside = [(a <= s <= b, c <= t <= d) for s, t in links]
            if (True, True) in inside and all(left == right for left, right in inside):
                expected.append((i, j))
    assert consistent_pairs(links, source, target) == expected


def test_symmetrising_grows_along_neighbours_and_then_takes_only_free_words():
    forward, reverse = parse_links("0-0 1-1 1-2 3-4 0-5".split()), parse_links("0-0 1-1 0-1".split())
    # 1-2 touches 1-1 and has a free word; 0-1 has none; 3-4 has two; 0-5 has one, and touches nothing.
    assert symmetrize(forward, reverse) == parse_links("0-0 1-1 1-2 3-4".split())


def test_agreement_and_its_baselines_on_a_worked_sentence():
    spans = [(0, 3), (0, 1), (2, 3)]
    sentence = Sentence([*spans, (3, 3)], spans, 4, 4, {(0, 0), (1, 2), (2, 1)})  # the two halves change places
    chosen = {"best": [[0], [1, 2], [0], [0]], "confident": [[0, 0], [2, 0], [3, 0], [1, 2]]}
    assert agreement([sentence], [chosen]) == {
        "spans": 3,
        "top1": 0.5,
        "inner_top1": 0.25,
        "confident_pairs": 4,
        "precision": 0.5,
    }
    assert agreement([sentence], [by_chance(sentence)])["top1"] == pytest.approx(1 / 3, abs=1e-4)
    assert by_position(sentence)["best"] == [[0], [1], [2], [2]]
    assert by_position(Sentence([(1, 2)], [(0, 0), (1, 1)], 4, 2, set()))["best"] == [[0, 1]]


def test_smultron_gives_one_to_one_sentences_and_their_unbroken_phrases(tmp_path):
    write_smultron(tmp_path)
    assert list(read_smultron(tmp_path, ["en", "de"])) == [
        ("The dog saw things".split(), "Der Hund hat , was gesehen".split(), [((0, 1), (0, 1)), ((0, 3), (0, 5))])
    ]
