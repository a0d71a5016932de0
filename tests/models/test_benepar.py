import json

import benepar
import pytest
import torch
import transformers
from benepar.nkutil import HParams
from benepar.parse_chart import ChartParser
from tokenizers import Tokenizer, models, pre_tokenizers, processors

from support import AWKWARD, Experiment, run, tiny_params
from synmt.config.parsers import ParserChoice
from synmt.corpus.words import Tokenizer as Moses
from synmt.errors import SynmtError
from synmt.plugin.parser import parse_all
from synmt.trees.brackets import parse_tree

SENTENCES = [["the", "cat", "sees", "a", "dog", "."], ["birds"], ["it", "is", "(", "not", ")", "so", "very", "hard"]]
LABELS = {"": 0, "NP": 1, "S": 2, "S::VP": 3, "VP": 4}
# The kind of head that the published models have: a partitioned Transformer above the pretrained one.
HEAD = {
    "use_chars_lstm": False, "use_pretrained": True, "use_encoder": True, "d_model": 16, "num_layers": 1,
    "num_heads": 2, "d_kv": 8, "d_ff": 16, "encoder_max_len": 64, "morpho_emb_dropout": 0.2, "relu_dropout": 0.1,
    "residual_dropout": 0.2, "attention_dropout": 0.2, "d_label_hidden": 16, "predict_tags": True,
    "d_tag_hidden": 16, "tag_loss_scale": 5.0, "force_root_constituent": True,
}  # fmt: skip


def write_encoder(kind, folder):
    """A tiny pretrained model of a real architecture, whose subwords are letters."""
    specials = ["<pad>", "</s>", "<unk>"] if kind == "t5" else ["<s>", "<pad>", "</s>", "<unk>"]
    pieces = [*specials, "▁", *"abcdefghijklmnopqrstuvwxyzT.,()", "<mask>"]
    backend = Tokenizer(models.Unigram([(piece, -1.0) for piece in pieces], unk_id=pieces.index("<unk>")))
    backend.pre_tokenizer = pre_tokenizers.Metaspace()
    backend.post_processor = processors.TemplateProcessing(
        single="$A </s>" if kind == "t5" else "<s> $A </s>",
        special_tokens=[(token, pieces.index(token)) for token in ("<s>", "</s>") if token in pieces],
    )
    if kind == "t5":
        tokenizer = transformers.T5TokenizerFast(tokenizer_object=backend, extra_ids=0, model_max_length=120)
        config = transformers.T5Config(len(pieces), d_model=16, d_kv=8, d_ff=16, num_layers=1, num_heads=2)
    else:
        tokenizer = transformers.XLMRobertaTokenizerFast(tokenizer_object=backend, model_max_length=120)
        config = transformers.XLMRobertaConfig(len(pieces), 16, 1, 2, 16, max_position_embeddings=122)
    tokenizer.save_pretrained(folder)
    transformers.AutoModel.from_config(config).save_pretrained(folder)
    return tokenizer, config


@pytest.fixture(scope="module", params=["t5", "xlm-roberta"])
def published(request, tmp_path_factory):
    """A folder in the published layout, written without synmt, and the model that it holds."""
    torch.manual_seed(1)
    root = tmp_path_factory.mktemp(request.param)
    tokenizer, config = write_encoder(request.param, root / "encoder")
    model = ChartParser(
        {"DT": 0, "NN": 1, "-LRB-": 2}, LABELS, None, HParams(**HEAD, pretrained_model=str(root / "encoder"))
    )
    weights, folder = model.state_dict(), root / "benepar_de2"
    if request.param == "xlm-roberta":
        weights["pretrained_model.embeddings.position_ids"] = torch.arange(122)[None]
    config.benepar = model.config
    config.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    torch.save(weights, folder / "benepar_model.bin")
    return folder, model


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
