"""Dependency trees: from CoNLL-U files, as control trees, and as the streams that a network reads."""

import gzip

import pytest

from support import DATA, encoded
from synmt.base.errors import SynmtError
from synmt.base.files import write_lines
from synmt.config.load import read_config
from synmt.config.parsers import ParserChoice
from synmt.corpus.conllu import read_conllu
from synmt.plan import Plan
from synmt.subwords.streams import stream_row
from synmt.subwords.vocabulary import SPECIALS, Vocabulary
from synmt.trees.arcs import format_arcs, with_arcs
from synmt.trees.brackets import format_tree, parse_tree
from synmt.trees.tree import Tree

# As UDPipe writes it, with a multiword token, an empty node and `SpaceAfter`.
GERMAN = """\
# newdoc
# sent_id = 1
# text = Er geht zum Haus, sie auch.
1 Er er PRON PPER _ 2 nsubj _ _
2 geht gehen VERB VVFIN VerbForm=Fin 0 root _ _
3-4 zum _ _ _ _ _ _ _ _
3 zu zu ADP APPR _ 5 case _ _
4 dem der DET ART _ 5 det _ _
5 Haus Haus NOUN NN _ 2 obl:arg _ SpaceAfter=No
6 , , PUNCT $, _ 7 punct _ _
7 sie sie PRON PPER _ 2 conj _ _
7.1 geht gehen VERB VVFIN _ _ _ 2:conj _
8 auch auch ADV ADV _ 7 orphan _ SpaceAfter=No
9 . . PUNCT $. _ 2 punct _ SpacesAfter=\\n
"""
# As older versions of Stanza write it, with offsets and no `SpaceAfter`. The second word of `don't` is the root.
ENGLISH = """\
1 I I PRON PRP _ 3 nsubj _ start_char=0|end_char=1
2-3 don't _ _ _ _ _ _ _ start_char=2|end_char=7
2 do do AUX VBP _ 3 aux _ _
3 n't not PART RB _ 0 root _ _
4 (#) # SYM NN _ 3 dep _ start_char=8|end_char=11
5 ! ! PUNCT . _ 3 punct _ start_char=11|end_char=12
"""


def with_tabs(text):
    return "".join(line if line.startswith("#") else line.replace(" ", "\t") for line in text.splitlines(True))


FILE = with_tabs(f"{GERMAN}\n{ENGLISH}\n")


def read(folder, content):
    (folder / "a.conllu").write_bytes(content.encode() if isinstance(content, str) else content)
    return list(read_conllu(folder / "a.conllu"))


def built(folder, content=FILE, **settings):
    """The parser's two functions: from a line to its words, and from sentences to trees."""
    (folder / "a.conllu").write_text(content, encoding="utf-8")
    parser = ParserChoice.read({"parser": "conllu", "files": ["a.conllu"], **settings}, "de", "parser").parser
    parser.build({"0": folder / "a.conllu"}, folder, "cpu")
    return parser.load_tokenizer({"model": folder}), parser.load({"model": folder}, "cpu")


def test_a_trees_words_are_the_tokens_of_the_text(tmp_path):
    german, english = read(tmp_path, FILE)
    assert german.text == "Er geht zum Haus, sie auch."
    assert german.tree.heads == (1, 1, 3, 1, 5, 1, 5, 1)
    assert german.tree.relations == ("nsubj", "root", "case", "obl:arg", "punct", "conj", "orphan", "punct")
    assert format_tree(german.tree).startswith(
        "(ROOT (CS (S (NP (PRON Er)) (VERB geht) (PP (ADP+DET zum) (NP (NOUN Haus)))) (NP (PUNCT ,) (PRON sie)"
    )
    assert english.tree.words == ("I", "don't", "(#)", "!")
    assert format_arcs(english.tree) == "2:nsubj 0:root 2:dep 2:punct"


def test_a_token_with_a_space_is_two_words(tmp_path):
    ((text, tree),) = read(tmp_path, "1\t10 000\t_\tNUM\t_\t_\t2\tnummod\t_\t_\n2\tkm\t_\t_\tNN\t_\t0\troot\t_\t_")
    assert (text, tree.words, tree.tags) == ("10 000 km", ("10", "000", "km"), ("NUM", "NUM", "NN"))
    assert format_arcs(tree) == "3:nummod 1:flat 0:root"


@pytest.mark.parametrize(
    "content",
    [
        FILE.replace("\n", "\r\n").encode("utf-8-sig"),
        FILE.encode("utf-16"),
        FILE.rstrip(),
        "\n\n" + FILE.replace("\n\n", "\n \t\n\n"),
        FILE.replace("\n\n", "\n\n\ufeff"),
        gzip.compress(FILE.encode()),
    ],
    ids=["windows", "utf-16", "no last newline", "more blank lines", "joined files", "gzip"],
)
def test_a_file_is_read_the_same_however_it_was_saved(tmp_path, content):
    assert read(tmp_path, content) == read(tmp_path, FILE)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("\t", " ", "line 4: CoNLL-U needs 10 tab-separated columns, but this line has 1"),
        ("\n\n", "\n", "line 15: the ID is 1, but 10 is expected. A blank line must end each sentence"),
        ("\t2\tnsubj", "\t_\t_", "line 4: the word has no HEAD or no DEPREL. Run the parser too"),
        ("\t2\tnsubj", "\t0\t_", "line 4: the word has no HEAD or no DEPREL"),  # Stanza's, without its parser
        ("\t2\tnsubj", "\t12\tnsubj", "line 4: the HEAD '12' is neither 0 nor another of the 9 words"),
        ("\t0\troot", "\t1\troot", "line 4: the word's heads form a cycle"),
        ("3-4", "3-40", "line 14: the sentence ends here, but some of its words are missing"),
        ("3-4", "3-Apr", "line 6: the ID '3-Apr' is not of the form"),
    ],
)
def test_a_fault_is_named_with_its_line(tmp_path, old, new, message):
    with pytest.raises(SynmtError, match=rf"a\.conllu, {message}"):
        read(tmp_path, FILE.replace(old, new))


def test_a_line_finds_its_sentence_whether_or_not_the_file_records_spaces(tmp_path):
    tokenize, parse = built(tmp_path)
    assert tokenize("Er geht zum Haus, sie auch.") == ("Er", "geht", "zum", "Haus", ",", "sie", "auch", ".")
    assert parse([tokenize("I don't (#)!")]) == [read(tmp_path, FILE)[1].tree]
    with pytest.raises(SynmtError, match=r"(?s)No tree in a\.conllu has this text:\n  Er geht\.\n.*sentence splitting"):
        tokenize("Er geht.")
    with pytest.raises(SynmtError, match=r"The nearest has:\n  I don't \(#\) !\nWith `tokens: leaves`"):
        parse([("I", "don", "'t", "(#)", "!")])


def test_with_missing_flat_a_broken_sentence_is_left_without_a_tree(tmp_path):
    tokenize, parse = built(tmp_path, FILE.replace("3-4", "x"), missing="flat")
    assert tokenize("Er geht zum Haus, sie auch.") is None
    assert [tree and tree.heads for tree in parse([("Er",), ("I", "don't", "(#)", "!")])] == [None, (1, 1, 1, 1)]


def test_a_file_without_sentences_is_refused(tmp_path):
    with pytest.raises(SynmtError, match=r"No tree could be read from a\.conllu"):
        built(tmp_path, "# only a comment\n")


def control(name):
    return ParserChoice.read({"parser": name}, "en", "parser").parser


def test_in_a_chain_each_word_depends_on_the_one_before_it():
    assert [tree.heads for tree in control("chain").load({}, "cpu")([tuple("abcd"), ("a",)])] == [(0, 0, 1, 2), (0,)]


def test_shuffled_trees_take_the_heads_of_the_sentence_that_gives_the_phrases(tmp_path):
    write_lines(tmp_path / "trees", ["(S (NP (D a) (N b)) (V c))", "(S (V d) (NP (D e) (N f)))"])
    write_lines(tmp_path / "arcs", ["2:det 3:nsubj 0:root", "0:root 3:det 1:obj"])
    control("shuffled").build({name: tmp_path / name for name in ("trees", "arcs")}, tmp_path, "cpu")
    parse = control("shuffled").load({"model": tmp_path}, "cpu")
    first, second = parse([tuple("abc"), tuple("def")])
    assert (first.tags, format_arcs(first)) == (("V", "D", "N"), "0:root 3:det 1:obj")
    assert (second.tags, format_arcs(second)) == (("D", "N", "V"), "2:det 3:nsubj 0:root")
    # A tree that is cut to fit loses heads. Their dependents take the nearest ancestor that is left, or become roots.
    cut = {(tree.tags, tree.heads) for tree in parse([(str(number), "x") for number in range(20)])}
    assert cut == {(("D", "N"), (1, 1)), (("V", "D"), (0, 0))}


@pytest.mark.parametrize(
    ("parser", "trees", "without_heads"),
    [("benepar", "parsed", "benepar"), ("benepar", "shuffled", "benepar"), ("spacy", "right", "right")],
)
def test_a_method_that_needs_heads_is_refused_before_any_job_if_its_trees_have_none(parser, trees, without_heads):
    def plan(trees):
        params = {"data": {"corpus": "toy", "langs": ["en", "de"]}, "parsing": {"parsers": {"en": {"parser": parser}}}}
        return Plan(read_config(params | {"systems": {"mine": {"method": "pascal", "trees": trees}}}))

    with pytest.raises(SynmtError, match=rf"systems\.mine: `pascal` needs dependency heads.*`{without_heads}`.*conllu"):
        plan(trees)
    assert "trees/chain/source/train" in [job.name for job in plan("chain").jobs]


def shown(stream, tree, tokens=""):
    vocabulary = Vocabulary([*SPECIALS, *tokens.split()])
    row = stream_row(stream, tree, encoded([["the"], ["sh@@", "ee@@", "p"], ["sle@@", "eps"]], vocabulary), vocabulary)
    return " ".join(vocabulary.tokens[number] for number in row) if stream in ("tags", "roles") else row


def test_a_words_values_are_repeated_over_its_subwords():
    phrases = parse_tree("(S (NP (DT the) (NN sheep)) (VP (VBZ sleeps)))")
    tree = with_arcs(phrases, "2:det 3:nsubj 0:root")
    assert shown("word_numbers", tree) == [0, 1, 1, 1, 2, 2]
    assert shown("heads", tree) == [1, 2, 2, 2, 2, 2]
    assert shown("tags", tree, "DT NN") == "DT NN NN NN <unk> <unk>"
    assert shown("roles", tree, "det nsubj root") == "det nsubj nsubj nsubj root root"
    assert shown("roles", phrases, "S NP VP") == "NP NP NP NP VP VP"
    assert shown("spans", tree, "S NP VP") == [0, 5, 4, 0, 3, 5, 4, 5, 6]


@pytest.mark.parametrize("tree", [None, Tree.flat(["the", "sheep", "sleeps"])])
def test_without_a_tree_each_word_is_a_root_with_no_tag(tree):
    assert shown("heads", tree) == [0, 1, 1, 1, 2, 2]
    assert (shown("tags", tree, "XX"), shown("roles", tree, "FLAT")) == (" ".join(["XX"] * 6), " ".join(["FLAT"] * 6))
    assert shown("spans", tree) == []


def test_a_tag_has_one_id_whether_it_comes_from_the_parser_or_from_a_file():
    """Training reads the file, and `synmt translate` asks the parser."""
    tree = Tree(("the", "sheep", "sleeps"), ("-LRB-", "NN", "$("), ())
    for found in (tree, parse_tree(format_tree(tree))):
        assert shown("tags", found, "-LRB- NN $-LRB-") == "-LRB- NN NN NN $-LRB- $-LRB-"


def test_spacys_tokens_of_white_space_are_no_words(tmp_path):
    first, second = read_conllu(DATA / "cases/conllu-space-tokens/trees.conllu")
    assert (first.text, first.tree.words) == ("Rain fell. We left.", ("Rain", "fell", ".", "We", "left", "."))
    assert (second.text, second.tree.heads) == ("It weighs 5 kg.", (1, 1, 3, 1, 1))

    rows = [(" ", "SPACE", 0, "ROOT"), ("Go", "VERB", 1, "dep"), ("\t", "SPACE", 2, "dep"), ("on", "ADP", 3, "prt")]
    lines = [
        f"{n}\t{form}\t{form}\t{tag}\t_\t_\t{head}\t{arc}\t_\t_" for n, (form, tag, head, arc) in enumerate(rows, 1)
    ]
    write_lines(tmp_path / "trees", [*lines, "", lines[0]])
    ((text, tree),) = read_conllu(tmp_path / "trees")
    assert (text, tree.heads, tree.relations) == ("Go on", (0, 0), ("ROOT", "prt"))
