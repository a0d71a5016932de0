"""The control trees `lexical` and `tagged`, and `tree_noise`."""

from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from synmt.base.files import write_lines
from synmt.config.parsers import ParserChoice
from synmt.plugin.parser import SpacedWords, parse_all
from synmt.trees.arcs import format_arcs, with_arcs
from synmt.trees.brackets import format_tree, parse_tree
from synmt.trees.noise import damage
from synmt.trees.tree import Span, Tree

TRAINING = [
    ("(S (NP (D the) (N dog)) (VP (V runs)))", "2:det 3:subj 0:root"),
    ("(S (NP (D the) (N runs)) (VP (V end)))", "2:det 3:subj 0:root"),
    ("(S (NP (N dog)) (VP (V runs) (NP (J far))))", "2:subj 0:root 2:mod"),
    ("(S (VP (V walk) (NP (D the) (N dog))))", "0:root 3:det 1:obj"),
    ("(FLAT (XX dog) (XX dog) (XX dog))", ""),
]


def rung(name, training, folder):
    """The function from real trees to that rung's."""
    write_lines(folder / "trees", map(format_tree, training))
    write_lines(folder / "arcs", map(format_arcs, training))
    (folder / name).mkdir()
    parser = ParserChoice.read({"parser": name}, "en", "parser").parser
    parser.build({"trees": folder / "trees", "arcs": folder / "arcs"}, folder / name, "cpu")
    parse = parser.load({"model": folder / name}, "cpu")
    return lambda trees: parse_all(parse, [SpacedWords(tree.words, tags=tree.tags) for tree in trees])


@pytest.fixture
def training():
    return [with_arcs(parse_tree(brackets), arcs) for brackets, arcs in TRAINING]


def test_lexical_gives_each_word_its_commonest_tag_and_role_and_an_unseen_one_those_of_rare_words(training, tmp_path):
    (tree,) = rung("lexical", training, tmp_path)([parse_tree("(S (N runs) (V dog) (N unseen))")])
    assert tree.tags == ("V", "N", "V")  # of the words that were seen once, two are verbs
    assert tree.roles() == ["root", "subj", "root"]


def test_tagged_keeps_the_tags_and_takes_each_role_from_the_word_with_that_tag(training, tmp_path):
    real = parse_tree("(S (N runs) (V runs) (J dog) (NEW x))")
    (tree,) = rung("tagged", training, tmp_path)([real])
    assert tree.tags == real.tags
    assert tree.roles() == ["subj", "root", "mod", "root"]


def test_without_heads_a_role_is_the_commonest_phrase_above_the_word_and_not_the_donors(tmp_path):
    training = [parse_tree(brackets) for brackets, _ in TRAINING]
    (tree,) = rung("lexical", training, tmp_path)([parse_tree("(S (A runs) (A the) (A dog))")])
    assert tree.roles() == ["VP", "NP", "NP"]


def test_a_sentence_never_gets_its_own_shape_and_no_file_quotes_it(tmp_path):
    training = [parse_tree("(S (NP (A alpha) (B beta)) (C gamma))"), parse_tree("(S (C zeta) (VP (A eta) (B delta)))")]
    trees = rung("lexical", training, tmp_path)(training)
    assert [tree.phrases for tree in trees] == [training[1].phrases, training[0].phrases]
    assert b"beta" not in (tmp_path / "lexical" / "trees.sqlite").read_bytes()
    lexicon = (tmp_path / "lexical" / "lexicon.json").read_text()
    assert lexicon.index('"delta"') < lexicon.index('"gamma"')


@st.composite
def trees(draw, words=None, with_heads=True):
    words = words or draw(st.lists(st.sampled_from(["a", "b", "c", "(", "d&e"]), min_size=1, max_size=7))
    labels = st.lists(st.sampled_from("NVJ"), min_size=len(words), max_size=len(words))
    phrases = []

    def split(first, last):
        phrases.append(Span(draw(st.sampled_from(["NP", "VP"])), first, last))
        if first < last and draw(st.booleans()):
            middle = draw(st.integers(first, last - 1))
            split(first, middle)
            split(middle + 1, last)

    split(0, len(words) - 1)
    heads = tuple(draw(st.integers(0, max(word - 1, 0))) for word in range(len(words)))
    arcs = (heads, tuple(draw(labels))) if with_heads else ()
    return Tree(tuple(words), tuple(draw(labels)), tuple(phrases), *arcs)


@settings(max_examples=40)
@given(st.data(), st.booleans())
def test_each_rung_keeps_the_words_and_knows_only_its_own_part_of_the_real_tree(data, with_heads):
    training = data.draw(st.lists(trees(with_heads=with_heads), min_size=2, max_size=8, unique_by=lambda t: t.words))
    real = [*training, *data.draw(st.lists(trees(with_heads=with_heads), max_size=3))]
    other_trees = [data.draw(trees(tree.words, with_heads)) for tree in real]
    other_structure = [replace(other, tags=tree.tags) for tree, other in zip(real, other_trees, strict=True)]
    with TemporaryDirectory() as folder:
        lexical, tagged, shuffled = (rung(name, training, Path(folder)) for name in ("lexical", "tagged", "shuffled"))
        assert lexical(real) == lexical(other_trees)
        assert tagged(real) == tagged(other_structure)
        labels_of = {}
        for tree, *rungs in zip(real, lexical(real), tagged(real), shuffled(real), strict=True):
            assert {own.words for own in rungs} == {tree.words}
            assert len({own.phrases for own in rungs}) == 1
            assert rungs[0].heads == rungs[1].heads
            assert rungs[1].tags == tree.tags
            for word, *labels in zip(tree.words, rungs[0].tags, rungs[0].roles(), strict=True):
                assert labels_of.setdefault(word, labels) == labels


@given(trees(), st.floats(0, 1))
def test_a_damaged_tree_is_still_a_tree_over_its_words_with_as_many_phrases(tree, share):
    damaged = damage(tree, share)
    assert (damaged.words, len(damaged.phrases)) == (tree.words, len(tree.phrases))
    assert with_arcs(parse_tree(format_tree(damaged)), format_arcs(damaged)) == damaged
    for word in range(len(tree.words)):
        for _ in tree.words:
            word = damaged.heads[word]
        assert word == 0
    assert damage(tree, share) == damaged
    assert damage(tree, 0) == tree


@pytest.mark.parametrize("share", [0.1, 0.5])
def test_the_damaged_share_of_tags_arcs_and_phrases_is_the_one_asked_for(share):
    phrases = (Span("S", 0, 19), *(Span("NP", first, first + 1) for first in range(0, 20, 2)))
    wrong = {"tags": 0, "heads": 0, "relations": 0, "phrases": 0}
    for number in range(300):
        words = tuple(f"w{number}-{word}" for word in range(20))
        tree = Tree(words, tuple("NVJD" * 5), phrases, (0,) * 20, tuple("abcde" * 4))
        damaged = damage(tree, share)
        for part in ("tags", "heads", "relations"):
            wrong[part] += sum(a != b for a, b in zip(getattr(tree, part), getattr(damaged, part), strict=True)) / 20
        wrong["phrases"] += len(set(tree.phrases) - set(damaged.phrases)) / 10
    assert {part: count / 300 for part, count in wrong.items()} == pytest.approx(dict.fromkeys(wrong, share), rel=0.15)
