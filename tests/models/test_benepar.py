import json

import benepar
import pytest
import torch

from models.published import write_encoder, write_published
from support import AWKWARD, Experiment, run, tiny_params
from synmt.config.parsers import ParserChoice
from synmt.corpus.words import Tokenizer as Moses
from synmt.errors import SynmtError
from synmt.plugin.parser import parse_all
from synmt.trees.brackets import parse_tree

SENTENCES = [["the", "cat", "sees", "a", "dog", "."], ["birds"], ["it", "is", "(", "not", ")", "so", "very", "hard"]]


@pytest.fixture(scope="module", params=["t5", "xlm-roberta"])
def published(request, tmp_path_factory):
    return write_published(request.param, tmp_path_factory.mktemp(request.param))


def load(folder):
    parser = ParserChoice.read({"parser": "benepar", "model": str(folder)}, "en", "parser").parser
    return parser.load({"model": folder}, "cpu")


def test_a_published_folder_parses_as_benepar_itself_does(published):
    folder, model = published
    trees = parse_all(load(folder), SENTENCES)
    for tree, words in zip(trees, SENTENCES, strict=True):
        escaped = [{"(": "-LRB-", ")": "-RRB-"}.get(word, word) for word in words]
        spaces = [
            word != "(" and after not in (")", ".", "") for word, after in zip(words, [*words[1:], ""], strict=True)
        ]
        (expected,) = model.parse([benepar.InputSentence(words=words, space_after=spaces, escaped_words=escaped)])
        assert tree == parse_tree(str(expected))
    assert len(trees[0].phrases) > 1


def test_unreadable_sentences_get_flat_trees_and_stop_nothing(published):
    sentences = [Moses("en").tokenize(line) for line in AWKWARD]
    trees = parse_all(load(published[0]), sentences)
    assert [list(tree.words) for tree in trees] == sentences
    assert [number for number, tree in enumerate(trees, 1) if tree.is_flat] == [10, 13]  # invisible, too long


def test_a_published_name_is_found_in_a_mirror(published, tmp_path, monkeypatch):
    monkeypatch.setenv("SYNMT_MIRROR", str(published[0].parent))
    monkeypatch.setenv("SYNMT_CACHE", str(tmp_path / "cache"))
    result = run(tmp_path, "synmt", "parse", "--lang", "de", "--parser", "benepar", stdin="the cat sees.\n")
    assert parse_tree(result.stdout).words == ("the", "cat", "sees", ".")
    assert "took benepar_de2 from" in result.stderr


def test_a_folder_that_is_no_model_is_named(tmp_path):
    with pytest.raises(SynmtError, match=r"has no benepar_model\.bin"):
        load(tmp_path)
    (tmp_path / "benepar_model.bin").write_text("cut off")
    with pytest.raises(SynmtError, match="not a whole benepar model"):
        load(tmp_path)


def test_a_parser_trained_over_an_encoder_learns_and_loads_in_stock_benepar(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    torch.manual_seed(1)
    write_encoder("xlm-roberta", tmp_path / "encoder")
    params = tiny_params(tmp_path, systems={"parse2seq": {"method": "parse2seq"}})
    entry = {"parser": "benepar", "treebank": "corpus/train.en.trees", "encoder": "encoder"}
    reports = []
    for updates in (1, 120):
        params["parsing"]["parsers"]["en"] = entry | {"updates": updates, "encoder_learning_rate": 0.01}
        folder = Experiment(params).make("parser/parsed/source")
        reports.append(json.loads((folder / "report.json").read_text()))
    assert reports[0]["labelled_f1"] + 30 < reports[1]["labelled_f1"]
    assert reports[1]["held_out_trees"] == 20

    words = ["The", "cat", "sees", "the", "dog", "."]
    stock = benepar.Parser(str(folder / "model")).parse(benepar.InputSentence(words, [True] * 4 + [False] * 2))
    assert parse_all(load(folder / "model"), [words]) == [parse_tree(str(stock))]
