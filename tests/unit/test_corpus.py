from collections import Counter

import pytest
from sacremoses import MosesTokenizer

from support import AWKWARD
from synmt.corpus.moses import Tokenizer, Truecaser, detruecase, learn_truecaser
from synmt.corpus.samples import read_sample
from synmt.corpus.sets import Cleaner, Pair, draw, identity
from synmt.evaluation.metrics import conventional_bleu
from synmt.plugin.metric import Scoring
from synmt_plugins.metrics.bleu import Bleu


def pair(source, target="x"):
    return Pair(source, target, source.split(), target.split())


def test_the_europarl_sample_becomes_running_text_in_either_direction(tmp_path):
    triple = 'Die EU \xad Länder , Frau Präsidentin .\r\nThe House \' s view ( " yes " ) .\r\n0-0 1-1\r\n'
    (tmp_path / "sample").write_bytes(triple.encode("latin-1"))
    expected = ("Die EU - Länder, Frau Präsidentin.", 'The House\'s view ("yes").')
    assert list(read_sample(tmp_path / "sample", ["de", "en"])) == [expected]
    assert list(read_sample(tmp_path / "sample", ["en", "de"])) == [expected[::-1]]


@pytest.mark.parametrize(
    ("lang", "text", "words"),
    [
        ("en", 'Tom & Anna\'s "box" (new).', 'Tom & Anna \'s " box " ( new ) .'),
        ("en", "It’s the boys’ box.", "It ’ s the boys ’ box ."),
        ("fr", "C’est l’Europe.", "C ’ est l ’ Europe ."),
        ("de", "„Noch nicht“, sagte sie.", "„ Noch nicht “ , sagte sie ."),
        ("fr", "L'homme n'est pas là.", "L' homme n' est pas là ."),
    ],
)
def test_tokenising_is_undone_in_each_languages_way(lang, text, words):
    assert Tokenizer(lang).tokenize(text) == words.split()
    assert Tokenizer(lang).detokenize(words.split()) == text


def test_tokens_are_stock_sacremoses_tokens():
    for line in [*AWKWARD, "Go. Now, e.g. to No. 1.2. or 3. über. Über the U.S. it is."]:
        assert Tokenizer("en").tokenize(line) == " ".join(MosesTokenizer("en").tokenize(line, escape=False)).split()


def test_truecasing_keeps_known_forms_and_one_word_for_each_word(tmp_path):
    corpus = ["We saw the Bill", "We paid the bill", "So the bill is Anna", "And we go"]
    learn_truecaser(map(str.split, corpus), tmp_path / "forms")
    truecase = Truecaser(tmp_path / "forms").truecase
    assert truecase(["The", "Bill", "of", "anna", "New"]) == ["the", "Bill", "of", "Anna", "New"]
    assert detruecase(['"', "the", "end", ".", "we", "go"]) == ['"', "The", "end", ".", "We", "go"]
    for words in [line.split() for line in AWKWARD] + [["a<b>c", "|x"]]:
        assert [word.lower() for word in truecase(words)] == [word.lower() for word in words]


def test_cleaning_counts_each_reason():
    pairs = [pair("a b"), pair(""), pair("a", ""), pair("a b c d e"), pair("a b c"), pair("Held Out")]
    dropped = Counter()
    assert list(Cleaner(max_words=4, max_ratio=2).clean(pairs, {identity("held out")}, dropped)) == pairs[:1]
    assert dropped == {
        "blank": 2,
        "over data.max_words": 1,
        "over data.max_ratio": 1,
        "source in validation or test": 1,
    }


def test_a_draw_has_distinct_sources_and_ignores_order():
    pairs = [pair(f"source {n % 50}", f"target {n}") for n in range(200)]
    assert len({drawn.source_text for drawn in draw(pairs, 10)}) == 10
    assert draw(pairs, 10) == draw(pairs[::-1], 10)


def test_bleu_is_cased_and_detokenised():
    # 4 of 5 words, 3 of 4 pairs, 2 of 3 triples and 1 of 2 quadruples match.
    metric = Bleu(Scoring("en", "13a", lowercase=False))
    (counts,) = metric.statistics(["source"], ["the cat sat down."], [["The cat sat down."]])
    assert metric.score(counts) == pytest.approx(100 * (1 / 5) ** 0.25)
    assert "case:mixed|eff:no|tok:13a" in metric.signature()


def test_published_conventions():
    output, reference = ["The well-known cat sat down"], ["the well-known cat sat down"]
    assert conventional_bleu("tokenized", output, reference, False) == pytest.approx(100 * (1 / 5) ** 0.25)
    assert conventional_bleu("tokenized-lowercased", output, reference, False) == pytest.approx(100)
    # Seven tokens: 6/7 · 5/6 · 4/5 · 3/4.
    assert conventional_bleu("compound-split", output, reference, False) == pytest.approx(100 * (3 / 7) ** 0.25)
