"""The tokenisers, the way back from their words, and language codes."""

from functools import cache

import pytest
from hypothesis import given
from hypothesis import strategies as st

from support import tiny_params
from synmt.base.errors import SynmtError
from synmt.config.load import read_config
from synmt.corpus.languages import language_named
from synmt.corpus.lines import normalize
from synmt.corpus.orthography import learn_orthography, open_orthography, spaces_between
from synmt.corpus.tokenizers import as_read, make_tokenizer, tokenized_twice
from synmt.plan import Plan
from synmt.subwords.segmenters import count_pieces, join_pieces, learn_segmenter, open_segmenter

auto = cache(lambda lang: make_tokenizer("auto", lang))

SCRIPTS = [
    "aAbßİıiǆé'’ .-",
    "कि्षहै। \u200d",
    "میها، \u200c\u200f؟",
    "京都はカー。、「」1a\ufe00",
    "เพื่อนซื้อๆ \u200b",
    "ខ្មែរབོད་",
    "￭␣￬￮▁@<s>&#;()｟\x01👩\u200d💻\u0301 012",
]
TEXTS = st.one_of(*(st.text(letters, max_size=25) for letters in [*SCRIPTS, "".join(SCRIPTS)]), st.text(max_size=25))


@pytest.mark.parametrize(
    ("lang", "text", "words"),
    [
        ("en", "Mr. Li isn't in the U.S. (John’s well-known)...",
         "Mr. Li is n't in the U.S. ( John ’s well-known ) ..."),
        ("eng", "“It costs $1,000.50,” at 12:30.", "“ It costs $ 1,000.50 , ” at 12:30 ."),
        ("fr", "L'homme qu’il voit aujourd'hui.", "L' homme qu’ il voit aujourd'hui ."),
        ("tr", "İzmir'e gitti.", "İzmir'e gitti ."),
        ("fa", "می\u200cخوانند، ها", "می\u200cخوانند ، ها"),
        ("hi", "डॉक्टर है।", "डॉक्टर है ।"),
        ("ja", "私は京都に行きます。", "私 は 京都 に 行き ます 。"),
        ("zh_CN", "护士昨天卖了梯子。", "护士 昨天 卖 了 梯子 。"),
        ("tha", "เพื่อนซื้อเก้าอี้วันนี้", "เพื่อน ซื้อ เก้าอี้ วันนี้"),
    ],
)  # fmt: skip
def test_words_are_those_of_a_treebank(lang, text, words):
    assert auto(lang)(text) == words.split()


@pytest.mark.parametrize(
    ("lang", "training", "subwords"),
    [
        ("en", "The cat, the (a) Cat and a bé.", "bpe"),
        ("fr", "le chat, l'ami et le chien.", "sentencepiece-bpe"),
        ("ja", "京都は、カーは京都。", "sentencepiece-unigram"),
        ("zh", "A京都。京都", "bpe"),
        ("th", "เพื่อนซื้อเพื่อนซื้อ", "bpe"),
    ],
)
def test_any_line_comes_back_from_its_subwords(tmp_path, lang, training, subwords):
    tokenize = auto(lang)
    learn_orthography(lambda side: [(training, tokenize(training))], ["target"], False, tmp_path)
    orthography = open_orthography(tmp_path, "target")
    counts = dict.fromkeys(orthography.encode(training, tokenize(training)), 5)
    learn_segmenter(subwords, counts, 20, tmp_path)
    segmenter = open_segmenter(tmp_path, set(count_pieces(counts, open_segmenter(tmp_path))))

    @given(TEXTS.map(normalize).filter(lambda line: "\0" not in line))
    def round_trip(line):
        words = tokenize(line)
        pieces = [piece for form in orthography.encode(line, words) for piece in segmenter.segment(form)]
        assert orthography.decode(join_pieces(" ".join(pieces).split())) == (words, line)

    round_trip()


def test_marks_record_only_what_is_unusual_and_leave_words_whole(tmp_path):
    sides = {"source": "The cat saw the dog.", "target": "私は京都に行く。"}
    langs = {"source": "en", "target": "ja"}
    learn_orthography(lambda side: [(sides[side], auto(langs[side])(sides[side]))], sides, False, tmp_path)

    def forms(side, text):
        return " ".join(open_orthography(tmp_path, side).encode(text, auto(langs[side])(text)))

    assert forms("source", "“The cat,” Al said.") == "“￭ the cat ￭, ￭” Al said ￭."
    assert forms("source", "iPhones ring") == "￬iPhones ring"
    assert forms("target", "私はNew Yorkに行く。") == "私 は New ␣York に 行く 。"


def test_spacing_follows_leaves_that_respell_the_text():
    assert spaces_between("Wait… it works.", ["Wait", "...", "it", "works", "."]) == [False, True, True, False]


def test_only_text_that_is_tokenised_and_would_be_cut_again_is_refused():
    assert tokenized_twice(["i don 't know ."] * 9, "auto", "en", False) == "i don 't know ."
    assert tokenized_twice(["i know , too ."] * 9, "auto", "en", False) is None
    assert tokenized_twice(["Quoi ? Il l'a dit, oui."] * 9, "auto", "fr", False) is None
    assert as_read("a &amp;lt; &#91; b &apos;s", "none") == "a &lt; [ b 's"
    assert as_read("write &amp; for &", "none") == "write &amp; for &"


@pytest.mark.parametrize(
    ("name", "langs", "found"),
    [
        ("de", ["eng", "deu"], "deu"),
        ("Portuguese", ["en", "pt-BR"], "pt-BR"),
        ("pt_br", ["pt-PT", "pt-BR"], "pt-BR"),
        ("pt-PT", ["en", "pt-BR"], "pt"),
        ("pt", ["pt-PT", "pt-BR"], None),
        ("zho_Hans", ["en", "zh_CN"], "zh_CN"),
        ("en-de", ["eng", "deu"], None),
    ],
)
def test_codes_name_their_language(name, langs, found):
    assert language_named(name, langs) == found


def test_any_code_finds_its_corpus_parser_and_tokeniser(tmp_path):
    params = tiny_params(tmp_path, systems={"reader": {"method": "parse2seq"}})
    params["data"] = {"corpus": "multi30k", "langs": ["eng", "de_AT"], "tokenizer": {"en": "auto", "deu": "none"}}
    params["parsing"]["parsers"] = {"en-US": {"parser": "spacy"}}
    plan = Plan(read_config(params))
    assert {"download/en_core_web_sm", "download/multi30k/train.de.gz"} <= {job.name for job in plan.jobs}
    assert (plan.config.params.data.tokenizers, plan.config.params.bleu_tokenizer) == (["auto", "none"], "none")


def test_a_missing_segmenter_stops_the_plan(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("synmt.corpus.words.is_installed", lambda name: False)
    params = tiny_params(tmp_path)
    params["data"] |= {"langs": ["en", "zho"], "tokenizer": "auto"}
    with pytest.raises(SynmtError, match=r"needs jieba.*pip install '\.\[zh\]'"):
        Plan(read_config(params))
