import nltk
import pytest
from hypothesis import given
from hypothesis import strategies as st

from support import encoded
from synmt.base.errors import SynmtError
from synmt.base.files import write_lines
from synmt.corpus.treebank import read_treebank
from synmt.subwords.streams import stream_row
from synmt.subwords.vocabulary import Vocabulary
from synmt.trees.brackets import format_tree, parse_tree, read_trees
from synmt.trees.escaping import escape, unescape
from synmt.trees.evalb import labelled_f1
from synmt.trees.linearize import lexicalized, linearize, unlexicalized
from synmt.trees.tree import Span, Tree, binarize

TEACHER = "(ROOT (S (NP (NN history)) (VP (VBZ is) (NP (DT a) (JJ great) (NN teacher))) (. .)))"
FRAGMENTS = ["(", ")", "-", "LRB", "RRB-", "\\", "@", "&", "#45;", "#", "<", "s>", "/", "unk>", "￨", "a", "é"]
words = st.lists(st.sampled_from(FRAGMENTS), min_size=1, max_size=5).map("".join)
nodes = st.recursive(
    words.map(lambda word: nltk.Tree("T", [word])),
    lambda children: st.builds(nltk.Tree, st.sampled_from(["NP", "S"]), st.lists(children, min_size=1, max_size=3)),
    max_leaves=8,
)


def ours(node):
    """The same tree, with its spans worked out by NLTK."""
    leaves = node.treepositions("leaves")
    inner = [at for at in node.treepositions() if isinstance(node[at], nltk.Tree) and node[at].height() > 2]
    covered = {at: [n for n, leaf in enumerate(leaves) if leaf[: len(at)] == at] for at in inner}
    phrases = tuple(Span(node[at].label(), under[0], under[-1]) for at, under in covered.items())
    return Tree(tuple(node.leaves()), ("T",) * len(leaves), phrases)


def test_the_papers_linearisations():
    tree = parse_tree(TEACHER)
    assert " ".join(lexicalized(tree)) == (
        "(ROOT (S (NP (NN history ) ) (VP (VBZ is ) (NP (DT a ) (JJ great ) (NN teacher ) ) ) (. . ) ) )"
    )
    assert " ".join(unlexicalized(tree)) == "(ROOT (S (NP (NN ) ) (VP (VBZ ) (NP (DT ) (JJ ) (NN ) ) ) (. ) ) )"
    assert linearize(parse_tree("(NP (NN teacher))"), [["tea@@", "cher"]])[2:6] == ["(NN", "tea@@", "cher", ")"]


def test_bracket_tags_are_written_as_in_treebanks():
    tree = Tree(("(", "-LRB-"), ("-LRB-", "$("), ())
    assert format_tree(tree) == "(ROOT (-LRB- -LRB-) ($-LRB- &#45;LRB-))"


def test_spans_are_phrases_with_unary_chains_joined():
    assert parse_tree(TEACHER).spans() == [("S", 0, 5), ("NP", 0, 0), ("VP", 1, 4), ("NP", 2, 4)]
    assert parse_tree("(TOP (S (VP (VB go) (ADVP (RB home)))))").spans() == [("S+VP", 0, 1), ("ADVP", 1, 1)]


@given(words)
def test_escaping_is_undone_and_leaves_no_markup(word):
    escaped = escape(word)
    assert unescape(escaped) == word
    assert not any(markup in escaped for markup in ("(", ")", "@@", "<s>", "</s>", "<unk>", "￨", "\\"))


@given(nodes)
def test_a_written_tree_reads_back_here_and_in_nltk(node):
    text = format_tree(ours(node))
    assert parse_tree(text) == ours(node)
    read = nltk.Tree.fromstring(text)[0]
    assert (read.treepositions(), [unescape(leaf) for leaf in read.leaves()]) == (node.treepositions(), node.leaves())


@given(nodes, st.randoms())
def test_a_projected_span_holds_the_pieces_of_its_words(node, rng):
    tree = ours(node)
    pieces = [[number] * rng.randint(1, 3) for number in range(len(tree.words))]
    flat = [piece for word in pieces for piece in word]
    row = stream_row("spans", tree, encoded(pieces), Vocabulary([]))
    for span, first, last in zip(tree.spans(), row[0::3], row[1::3], strict=True):
        assert flat[first : last + 1] == [piece for piece in flat if span.first <= piece <= span.last]


def test_a_treebank_loses_traces_and_function_tags(tmp_path):
    text = ["( (S", "  (NP-SBJ-1 (-NONE- *) )", "  (VP (VB Go) (PP-DIR=2 (-LRB- -LRB-) (IN up)))))", "(X (A b))"]
    write_lines(tmp_path / "a.mrg", text)
    assert [format_tree(tree) for tree in read_treebank(tmp_path)] == [
        "(ROOT (S (VP (VB Go) (PP (-LRB- -LRB-) (IN up)))))",
        "(ROOT (X (A b)))",
    ]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("(S (A a)", "never closed"),
        ("(S (A a)))", "follows"),
        ("(S (A a)) (S (B b))", "follows"),
        ("(S (A a) word)", "no part-of-speech"),
        ("plain words", "no part-of-speech"),
    ],
)
def test_a_broken_tree_is_refused_with_its_line(tmp_path, text, cause):
    write_lines(tmp_path / "trees", ["(S (A a))", text])
    with pytest.raises(SynmtError, match=f"trees, line 2: .*{cause}"):
        list(read_treebank(tmp_path / "trees"))


@pytest.mark.parametrize("sentences", [[["a"], ["c"]], [["a"]], [["a"], ["b"], ["c"]]])
def test_trees_that_are_out_of_step_with_their_sentences_are_refused(tmp_path, sentences):
    write_lines(tmp_path / "trees", ["(S (A a))", "(S (A b))"])
    with pytest.raises(SynmtError, match="leaves are not"):
        list(read_trees(tmp_path / "trees", sentences))


def test_crossing_phrases_are_no_tree():
    with pytest.raises(ValueError, match="does not nest"):
        Tree(tuple("abc"), tuple("TTT"), (Span("A", 0, 1), Span("B", 1, 2)))


def test_labelled_f1_ignores_punctuation_and_counts_labels():
    gold = parse_tree("(S (NP (D a) (N b)) (VP (V c) (PRT (R d))) (. .))")
    guess = parse_tree("(S (PP (D a) (N b)) (VP (VP (V c)) (ADVP (R d)) (. .)))")
    # S, VP and PRT = ADVP match: 3 of 4 gold and of 5 predicted brackets.
    assert labelled_f1([gold], [guess]) == pytest.approx(100 * 2 * 3 / (4 + 5))


@given(nodes)
def test_binarising_gives_the_spans_of_nltks_right_factored_form(node):
    binary = binarize(ours(node))
    factored = node.copy(deep=True)
    factored.chomsky_normal_form(factor="right", horzMarkov=0)
    expected = [(f"@{s.label[:-3]}" if "|" in s.label else s.label, s.first, s.last) for s in ours(factored).phrases]
    assert list(binary.phrases) == expected


def test_a_tree_past_the_depth_limit_is_refused(tmp_path):
    write_lines(tmp_path / "deep", ["(X " * 2000 + "(T a)" + ")" * 2000, "(X " * 2001 + "(T a)" + ")" * 2001])
    trees = read_treebank(tmp_path / "deep")
    assert len(next(trees).phrases) == 2000
    with pytest.raises(SynmtError, match="deep, line 2: the tree is over 2,000 levels deep"):
        next(trees)
