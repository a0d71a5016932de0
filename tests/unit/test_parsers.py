import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from synmt.base.errors import SynmtError
from synmt.base.files import write_lines
from synmt.config.parsers import ParserChoice
from synmt.plugin.parser import parse_all
from synmt.trees.brackets import format_tree, parse_tree
from synmt.trees.phrases import Word, english_phrases, general_phrases, project, projective
from synmt.trees.tree import Tree


def parser(name, **settings):
    return ParserChoice.read({"parser": name, **settings}, "en", "parser").parser


def built(name, paths, folder, **settings):
    parser(name, **settings).build(paths, folder, "cpu")
    return parser(name, **settings).load({"model": folder}, "cpu")


def shape(name, sentence):
    (tree,) = parse_all(parser(name).load({}, "cpu"), [sentence.split()])
    return format_tree(tree).replace("(XX ", "<").replace("(X ", "(")


def test_trivial_trees():
    assert shape("right", "a b c d") == "(ROOT (<a) (<b) (<c) <d)))))"
    assert shape("balanced", "a b c d") == "(ROOT ((<a) <b)) (<c) <d))))"
    assert shape("balanced", "a") == shape("random", "a") == "(ROOT (<a)))"


def test_random_trees_are_binary_varied_and_a_function_of_the_words():
    parse = parser("random").load({}, "cpu")
    sentences = [[str(number), *"abcdefg"] for number in range(30)]
    trees = parse_all(parse, sentences)
    assert {len(tree.spans()) for tree in trees} == {7}
    assert len({tree.phrases for tree in trees}) > 20
    assert parse_all(parse, sentences[::-1]) == trees[::-1]


def test_a_very_deep_tree_needs_no_recursion():
    (tree,) = parse_all(parser("right").load({}, "cpu"), [["w"] * 5000])
    assert parse_tree(format_tree(tree)) == tree


def test_shuffled_takes_another_sentences_tree_of_the_same_length(tmp_path):
    donors = ["(S (A a) (NP (B b)))", "(VP (PP (C c)) (D d))", "(S (E e) (F f) (G g))", "(FLAT (XX h) (XX i))"]
    write_lines(tmp_path / "trees", donors)
    parse = built("shuffled", {"trees": tmp_path / "trees"}, tmp_path)
    trees = parse_all(parse, [text.split() for text in ("a b", "c d", "x y z", "e f g", "v w x y")])
    assert trees[:3] == [
        parse_tree(text) for text in ("(VP (PP (C a)) (D b))", "(S (A c) (NP (B d)))", "(S (E x) (F y) (G z))")
    ]
    # No other sentence has their length, so shorter trees are joined and cut.
    assert [tree.words for tree in trees[3:]] == [tuple("efg"), tuple("vwxy")]
    assert set(trees[3].tags) <= set("ABCD")
    assert format_tree(trees[4]) == "(ROOT (S (E v) (F w) (G x)) (S (E y)))"


def test_ready_made_trees_are_found_by_their_words(tmp_path):
    write_lines(tmp_path / "trees", ["# doc", "", "(ROOT (S (NP (PRP I))", "  (VP (VBP do) (RB n't))))", "(X (A b))"])
    parse = built("bracketed", {"0": tmp_path / "trees"}, tmp_path, files=["trees"])
    assert [len(tree.phrases) for tree in parse_all(parse, [["b"], [], ["I", "do", "n't"]])] == [1, 0, 3]
    with pytest.raises(SynmtError, match="I don 't\nThe nearest has:\n  I do n't"):
        parse([["I", "don", "'t"]])
    with pytest.raises(SynmtError, match="No tree in trees"):
        parse([["other"]])


def test_ready_made_trees_that_differ_only_in_spacing_are_both_kept(tmp_path):
    write_lines(tmp_path / "trees", ["(NP (CD 10) (CD 000))", "(NP (CD 10000))"])
    parse = built("bracketed", {"0": tmp_path / "trees"}, tmp_path, files=["trees"])
    assert [tree.words for tree in parse([["10000"], ["10", "000"]])] == [("10000",), ("10", "000")]


def test_a_parser_that_changes_the_words_is_stopped():
    with pytest.raises(SynmtError, match="leaves"):
        parse_all(lambda sentences: [Tree.flat(["other"])], [["word"]])


def projected(text, rules):
    """Each word is form/head/relation/part of speech/tag, with heads counted from 0."""
    fields = [word.split("/") for word in text.split()]
    words = [Word(n, int(head), relation, pos, tag) for n, (_, head, relation, pos, tag) in enumerate(fields)]
    return format_tree(Tree(tuple(f[0] for f in fields), tuple(f[4] for f in fields), project(words, rules)))


def test_english_dependencies_give_treebank_phrases():
    sentence = (
        "The/1/det/DET/DT dog/3/nsubj/NOUN/NN has/3/aux/AUX/VBZ said/3/ROOT/VERB/VBN that/6/mark/SCONJ/IN "
        "it/6/nsubj/PRON/PRP saw/3/ccomp/VERB/VBD cats/6/dobj/NOUN/NNS with/7/prep/ADP/IN "
        "hats/8/pobj/NOUN/NNS ./3/punct/PUNCT/."
    )
    assert projected(sentence, english_phrases) == (
        "(ROOT (S (NP (DT The) (NN dog)) (VP (VBZ has) (VP (VBN said) (SBAR (IN that) (S (NP (PRP it)) "
        "(VP (VBD saw) (NP (NP (NNS cats)) (PP (IN with) (NP (NNS hats))))))))) (. .)))"
    )


def test_german_dependencies_give_flat_phrases_and_coordinations():
    sentence = (
        "Er/1/sb/PRON/PPER hat/1/ROOT/AUX/VAFIN Tee/7/oa/NOUN/NN und/2/cd/CCONJ/KON Brot/3/cj/NOUN/NN "
        "im/7/mo/ADP/APPRART Haus/5/nk/NOUN/NN gekauft/1/oc/VERB/VVPP"
    )
    assert projected(sentence, general_phrases) == (
        "(ROOT (S (NP (PPER Er)) (VAFIN hat) (VP (CNP (NP (NN Tee)) (KON und) (NP (NN Brot))) "
        "(PP (APPRART im) (NP (NN Haus))) (VVPP gekauft))))"
    )


def test_a_crossing_arc_is_lifted_and_extra_roots_are_joined():
    # "Den Mann hat er gesehen": the object hangs from the participle, across the finite verb.
    assert projective([1, 4, 2, 2, 2]) == [1, 2, 2, 2, 2]
    assert projective([0, 0, 2, 2]) == [0, 0, 0, 2]


RELATIONS = "nsubj aux mark cc conj punct case nummod quantmod compound prep ccomp acl relcl prt cd cj nk sb".split()
KINDS = [("VERB", "VBD"), ("NOUN", "NN"), ("ADP", "IN"), ("PUNCT", ","), ("PRON", "WP"), ("NUM", "CD"), ("ADJ", "JJ")]


@st.composite
def dependency_trees(draw):
    order = draw(st.permutations(range(draw(st.integers(1, 9)))))
    heads = {word: draw(st.sampled_from(order[:position] or [word])) for position, word in enumerate(order)}
    return [(n, heads[n], draw(st.sampled_from(RELATIONS)), *draw(st.sampled_from(KINDS))) for n in sorted(order)]


@settings(max_examples=600)
@given(dependency_trees())
def test_any_dependency_tree_projects_to_nested_phrases_over_the_whole_sentence(nodes):
    for rules in (english_phrases, general_phrases):
        phrases = project([Word(*node) for node in nodes], rules)
        assert phrases[0][1:] == (0, len(nodes) - 1)
        assert not any(a.first < b.first <= a.last < b.last for a in phrases for b in phrases)


def test_leaves_as_tokens_never_take_another_sentences_numbers(tmp_path):
    write_lines(tmp_path / "trees", ["(S (CD 15) (N people) (. .))", "(S (`` ``) (CD -5) (: --) (N U.S.) (. .))"])
    parser = ParserChoice.read(
        {"parser": "bracketed", "files": ["t"], "tokens": "leaves", "missing": "flat"}, "en", ""
    ).parser
    parser.build({"0": tmp_path / "trees"}, tmp_path, "cpu")
    leaves = parser.load_tokenizer({"model": tmp_path})
    assert leaves("“-5 — U.S.") == ('"', "-5", "--", "U.S.", ".")
    assert [leaves("1.5 people."), leaves("“5% — U.S.")] == [None, None]
