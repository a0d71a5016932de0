import json
import random

import benepar
import pytest
import torch

from models.published import write_encoder, write_published
from support import AWKWARD, Experiment, run, tiny_params
from synmt.base.errors import SynmtError
from synmt.config.parsers import ParserChoice
from synmt.corpus.moses import Tokenizer as Moses
from synmt.plugin.parser import parse_all
from synmt.trees.brackets import parse_tree
from synmt_plugins.parsers.benepar.encoding import BertEncoder, Encoder
from synmt_plugins.parsers.benepar.parsing import parser
from synmt_plugins.parsers.benepar.scoring import PackedBert
from synmt_plugins.parsers.benepar.storage import load_model

SENTENCES = [["the", "cat", "sees", "a", "dog", "."], ["birds"], ["it", "is", "(", "not", ")", "so", "very", "hard"]]


@pytest.fixture(scope="module", params=["t5", "xlm-roberta", "bert"])
def published(request, tmp_path_factory):
    return write_published(request.param, tmp_path_factory.mktemp(request.param))


def load(folder):
    choice = ParserChoice.read({"parser": "benepar", "model": str(folder)}, "en", "parser")
    return choice.parser.load({"model": folder}, "cpu")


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


@pytest.mark.parametrize("force_root", [True, False])
def test_batched_trees_are_benepars_own_but_for_ties(published, force_root):
    rng, words = random.Random(0), "a cat sees the big dog it is so very hard".split()
    sentences = [rng.choices(words, k=rng.randint(1, 20)) for _ in range(150)]
    stock, ours = published[1].eval(), load_model(published[0])
    inputs = [benepar.InputSentence(row, [True] * (len(row) - 1) + [False], escaped_words=row) for row in sentences]
    ours.decoder.force_root_constituent = force_root
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(stock.decoder, "force_root_constituent", force_root)
        expected = [parse_tree(str(tree)) for tree in stock.parse(inputs)]
    charts = stock.parse(inputs, return_scores=True)

    def total(tree, chart):
        return sum(chart[first, last, stock.label_vocab[label]] for label, first, last in tree.spans("::"))

    found = parser(ours, "en", 200)(sentences)
    assert sum(tree == other for tree, other in zip(found, expected, strict=True)) >= 145
    for tree, other, chart in zip(found, expected, charts, strict=True):
        assert total(tree, chart) == pytest.approx(total(other, chart), abs=1e-4)
    assert len({tree.phrases for tree in found}) > 50


def test_the_packed_bert_is_transformers_own(published):
    encoder = published[1].eval().pretrained_model
    assert PackedBert.can_run(encoder) == (encoder.config.model_type == "bert")
    if PackedBert.can_run(encoder):
        torch.manual_seed(0)
        for lengths in ([1], [3, 3, 4, 7, 7, 5], [2, 6]):
            real = torch.arange(max(lengths)) < torch.tensor(lengths)[:, None]
            inputs = {"input_ids": torch.randint(4, 8, real.shape), "attention_mask": real.long()}
            with torch.no_grad():
                found, expected = PackedBert(encoder)(inputs), encoder(**inputs).last_hidden_state
            torch.testing.assert_close(found[real], expected[real], atol=2e-5, rtol=0)


def test_berts_inputs_are_benepars_own(published):
    model = published[1]
    if PackedBert.can_run(model.pretrained_model):
        sentences = [*SENTENCES, *filter(None, map(Moses("en").tokenize, AWKWARD)), ["can", "not", "do", "n't", "'s"]]
        for words in sentences:
            fast, stock = (kind(model, "en").encode(words) for kind in (BertEncoder, Encoder))
            assert (fast is None) == (stock is None)
            assert all(fast[name] == stock[name] for name in ("input_ids", "words_from_tokens") if stock)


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
    with pytest.raises(SynmtError, match=r"benepar_model\.bin holds more than tensors"):
        load(tmp_path)


@pytest.mark.parametrize("key", ["auto_map", r"auto\u005fmap"])
@pytest.mark.parametrize("part", ["config", "tokenizer", "encoder"])
def test_a_folders_own_code_is_never_run_whatever_standard_input_says(tmp_path, monkeypatch, part, key):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("builtins.input", lambda *_: "y")
    monkeypatch.setattr("transformers.dynamic_module_utils.HF_MODULES_CACHE", str(tmp_path / "modules"))
    monkeypatch.syspath_prepend(tmp_path / "modules")
    parser_folder = write_published("bert", tmp_path)[0]
    folder = tmp_path / "encoder" if part == "encoder" else parser_folder
    (folder / "mine.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")

    def change(name, values):
        text = json.dumps(json.loads((folder / name).read_text()) | values)
        (folder / name).write_text(text.replace("auto_map", key))

    if part == "tokenizer":
        change("config.json", {"model_type": "vit"})  # a kind of model that has no tokeniser of its own
        change("tokenizer_config.json", {"tokenizer_class": "Mine", "auto_map": {"AutoTokenizer": [None, "mine.Mine"]}})
    else:
        change("config.json", {"model_type": "mine", "auto_map": {"AutoConfig": "mine.Mine"}})
    entry = {"parser": "benepar", "treebank": "corpus/train.en.trees", "encoder": "encoder"}
    params = tiny_params(tmp_path, systems={"parse2seq": {"method": "parse2seq"}}, parsing={"parsers": {"en": entry}})
    with pytest.raises(SynmtError, match="needs to run its own code"):
        Experiment(params).make("parser/parsed/source") if part == "encoder" else load(folder)
    assert not (tmp_path / "ran").exists()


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


def test_an_exported_parser_needs_no_pickle(published, tmp_path, no_pickle):
    folder, _ = published
    expected = parse_all(load(folder), SENTENCES)
    exported = ParserChoice.read({"parser": "benepar"}, "en", "parser").parser.export({"model": folder}, tmp_path)
    with no_pickle():
        assert parse_all(load(exported["model"]), SENTENCES) == expected
        with pytest.raises(SynmtError, match="is a pickle"):
            load(folder)
