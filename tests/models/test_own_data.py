"""Users' own files and trees, through the steps."""

import json

import pytest

from support import Experiment, lines, tiny_params
from synmt.base.errors import SynmtError
from synmt.base.files import write_lines
from synmt.subwords.arrays import Rows


@pytest.fixture
def params(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tiny_params(tmp_path)


def report(experiment, name):
    return json.loads((experiment.make(name) / "report.json").read_text())


def test_parts_in_several_formats_are_one_corpus(params, tmp_path):
    sources, targets = (lines(tmp_path / f"corpus/train.{lang}") for lang in ("en", "de"))
    write_lines(tmp_path / "more.tsv", ["German\tEnglish", *map("{}\t{}".format, targets[:5], sources[:5])])
    params["data"]["train"] = [params["data"]["train"], "more.tsv"]
    assert lines(Experiment(params).make("tokenize/train") / "source.txt") == sources + sources[:5]
    params["data"]["sizes"] = {"valid": 13}
    with pytest.raises(SynmtError, match=r"found 12 pairs, and `data\.sizes` expects 13"):
        Experiment(params).make("tokenize/valid")


def test_a_later_test_sets_overlap_with_training_is_counted_and_noted(params, tmp_path):
    for lang in ("en", "de"):
        seen, unseen = (lines(tmp_path / f"corpus/{name}.{lang}") for name in ("train", "test"))
        write_lines(tmp_path / f"more.{lang}", [line.upper() for line in seen[:3]] + unseen)
    params["data"]["test"]["more"] = ["more.en", "more.de"]
    described = report(Experiment(params), "describe")
    assert [described[name]["in_training"] for name in ("valid", "test", "more")] == [0, 0, 3]
    assert "more is scored without 3 sentences whose source is in the training data" in described["more"]["notes"]
    assert described["valid"]["round_trip_bleu"] == 100
    counts = [len(line.replace(",", " ,").split()) + 1 for line in lines(tmp_path / "corpus/valid.en")]
    words = described["valid"]["lengths"]["source"]["words"]
    assert (words["total"], words["median"], words["max"]) == (sum(counts), sorted(counts)[5], max(counts))


def test_the_default_tokeniser_finds_japanese_words(params, tmp_path):
    write_lines(tmp_path / "pairs.tsv", ["歴史は偉大な教師である。\tClinton’s plan."])
    params["data"] = {"langs": ["ja", "en"], "train": "pairs.tsv", "header": False}
    words = Experiment(params | {"parsing": {}}).make("tokenize/train")
    assert lines(words / "source.words") == ["歴史 は 偉大 な 教師 で ある 。"]
    assert lines(words / "target.words") == ["Clinton ’s plan ."]


def test_an_excerpt_has_evenly_spaced_pairs_and_is_noted(params, tmp_path):
    params["data"] |= {"excerpts": {"train": 50, "test": 3}, "sizes": {"test": 12}}
    experiment = Experiment(params)
    for side, lang in (("source", "en"), ("target", "de")):
        assert lines(experiment.make("tokenize/train") / f"{side}.txt") == lines(tmp_path / f"corpus/train.{lang}")[::4]
        assert lines(experiment.make("tokenize/test") / f"{side}.txt") == lines(tmp_path / f"corpus/test.{lang}")[::4]
    assert "test is an excerpt of 3 pairs" in report(experiment, "describe")["test"]["notes"]


def test_an_excerpt_keeps_each_pairs_references(params, tmp_path):
    def segments(word):
        return "".join(f'<seg id="{number}">{word} {number}</seg>' for number in range(1, 5))

    source = f'<src lang="en"><p>{segments("One")}</p></src>'
    references = "".join(f'<ref lang="de" translator="{name}"><p>{segments(name)}</p></ref>' for name in "AB")
    write_lines(tmp_path / "news.xml", [f'<dataset><doc id="d">{source}{references}</doc></dataset>'])
    params["data"]["test"]["news"] = "news.xml"
    params["data"]["excerpts"] = {"news": 2}
    kept = json.loads((Experiment(params).make("references/news") / "references.json").read_text())
    assert kept == [["A 1", "A 3"], ["B 1", "B 3"]]


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ({"excerpts": {"test": 13}}, "13 is more than the set's 12 pairs"),
        ({"excerpts": {"tets": 3}}, "no such set is named 'tets'"),
        ({"excerpts": {"test": 3}, "references": {"test": "corpus/test.de"}}, "test has `data.references`"),
    ],
)
def test_an_excerpt_that_cannot_be_taken_is_refused(params, data, message):
    params["data"] |= data
    with pytest.raises(SynmtError, match=message):
        Experiment(params).make("tokenize/test")


def test_every_nth_clean_pair_is_validation_and_lowercasing_comes_after_parsing(params, tmp_path):
    del params["data"]["valid"]
    params["data"] |= {"valid_every": 23, "lowercase": True}
    for lang in ("en", "de"):
        write_lines(
            tmp_path / f"corpus/train.{lang}", ["x" * (lang == "en"), *lines(tmp_path / f"corpus/train.{lang}")]
        )
    experiment = Experiment(params | {"systems": {"reader": {"method": "parse2seq"}}})
    assert lines(experiment.make("split") / "valid/source.txt") == lines(tmp_path / "corpus/train.en")[23::23]
    assert "(DT The)" in (experiment.make("trees/parsed/source/valid") / "trees.txt").read_text()
    assert (experiment.make("subwords/train") / "target.txt").read_text().islower()
    assert "case:lc" in report(experiment, "scores/reader/seed1")["valid"]["bleu_signature"]


def test_treebank_leaves_are_refused_or_taken_as_the_tokens(params, tmp_path):
    text = ['I don\'t say "and/or" [yet] in the U.S.', "", "No tree."]
    leaves = "I do n't say `` and\\/or '' -LSB- yet -RSB- in the U.S. .".split()
    write_lines(tmp_path / "own.trees", ["# document 1", f"(ROOT (S {' '.join(f'(T {leaf})' for leaf in leaves)}))"])
    write_lines(tmp_path / "own.txt", text)
    params["data"]["test"]["own"] = ["own.txt", "own.txt"]
    params["systems"] = {"reader": {"method": "parse2seq"}}
    parser = params["parsing"]["parsers"]["en"]
    parser["sets"] = {"own": ["own.trees"]}
    with pytest.raises(SynmtError, match=r"(?s)I don 't say.*`tokens: leaves`"):
        Experiment(params).make("trees/parsed/source/own")
    parser["tokens"] = "leaves"
    with pytest.raises(SynmtError, match=r"(?s)No tree\..*`missing: flat`"):
        Experiment(params).make("tokenize/own")
    parser["missing"] = "flat"
    experiment = Experiment(params)
    words = ['I do n\'t say " and/or " [ yet ] in the U.S. .', "", "No tree ."]
    assert lines(experiment.make("tokenize/own") / "source.words") == words
    assert report(experiment, "trees/parsed/source/own") == {"sentences": 3, "flat_trees": 1}


def test_unparsed_sentences_get_the_null_parse_and_no_spans_in_training_only(params):
    trees = {"unparsed": 0.4, "binarize": True}
    params["systems"] |= {"two": {"method": "multisource", **trees}}
    params["systems"] |= {"aligner": {"method": "syntaligner", "from": "transformer", **trees}}
    experiment, name = Experiment(params), "syntax/parsed+binary+unparsed=0.4"
    parses = lines(experiment.make(f"{name}/source/train") / "unlex.txt")
    null = [parse == "( )" for parse in parses]
    assert 0.3 < sum(null) / len(null) < 0.5
    for side in ("source", "target"):
        assert list(Rows.open(experiment.make(f"{name}/{side}/train") / "spans").lengths() == 0) == null
    assert all("(@S" in parse for parse in lines(experiment.make(f"{name}/source/valid") / "unlex.txt"))


def test_other_inputs_replace_the_parse_and_nothing_else(params, monkeypatch):
    experiment = Experiment(params | {"systems": {"two": {"method": "multisource"}}, "evaluation": {"test": False}})
    experiment.make("models/two/seed1")
    seen = []

    def search(model, examples, decoding):
        seen.append([stream[0].tolist() for stream in examples.streams])
        return [[]] * 12

    monkeypatch.setattr("synmt.models.own.model.OwnModel.search", search)
    figures = report(experiment, "translations/two/seed1")
    tokens = lines(experiment.make("syntax/parsed/source/valid") / "lex.vocab")
    words = lines(experiment.make("subwords/valid") / "source.txt")[0]
    parse = lines(experiment.make("syntax/parsed/source/valid") / "lex.txt")[0]
    texts = [[" ".join(tokens[n] for n in stream) for stream in streams] for streams in seen]
    assert texts == [[words, parse], [words, words], [words, "( )"]]
    assert list(figures) == ["valid", "valid.words", "valid.empty"]
    assert sum(figures["valid"]["encoder_weights"]) == pytest.approx(1, abs=1e-3)
