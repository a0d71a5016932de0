import math
import shutil
from dataclasses import replace
from itertools import groupby

import pytest
import torch
from torch.nn.utils.rnn import pad_sequence

from models.opened import CPU, opened, whole_batch
from support import DATA, encoded, lines
from synmt import api
from synmt.base.errors import SynmtError
from synmt.base.files import CURVE, read_json
from synmt.opennmt.auxiliary import Setup
from synmt.opennmt.batches import unpack_spans
from synmt.subwords.segmenters import group_pieces
from synmt.subwords.streams import stream_row
from synmt.subwords.vocabulary import PADDING, SPECIALS, Vocabulary
from synmt.trees.brackets import parse_tree
from synmt.trees.tree import Span
from synmt.verdicts.controls import find_controls
from synmt_plugins.methods.mgsa.attention import Composition, MultiGranularityAttention, OrderedNeuronsLSTM
from synmt_plugins.methods.mgsa.network import LabelLoss
from synmt_plugins.methods.mgsa.partitions import NO_LABEL, ngram_partitions, span_partitions, tree_partitions

pytestmark = pytest.mark.xdist_group("models")

SYSTEMS = {
    "mg-sa": {"method": "mg-sa", "heads": 4, "updates": 150, "validate_every": 75, "learning_rate": 0.01},
    "unparsed": {"method": "mg-sa", "heads": 4, "unparsed": 1.0},
}
WORDS = [*SPECIALS, *"he held a talk with Sha@@ ron go".split()]
BRACKETS = "(ROOT ) (S (NP (VP (PP (N (V (D (P (FLAT (XX (".split()

# Words, parse, and each level's phrases. `?` is an unknown subword, and `(?` an unknown label.
TREES = {
    "a branch that ends early": (
        "he held a talk with Sha@@ ron",
        "(ROOT (S (NP (N he ) ) (VP (V held ) (NP (D a ) (N talk ) ) (PP (P with ) (NP (N Sha@@ ron ) ) ) ) ) )",
        "NP he | VP held a talk with Sha@@ ron",
        "NP he | V held | NP a talk | PP with Sha@@ ron",
        "NP he | V held | D a | N talk | P with | NP Sha@@ ron",
    ),
    "a unary chain": (
        "held a talk",
        "(ROOT (S (VP (V held ) (S (NP (D a ) (N talk ) ) ) ) ) )",
        "V held | S a talk",
        *["V held | D a | N talk"] * 2,
    ),
    "no top phrase": (
        "a talk go",
        "(ROOT (NP (D a ) (N talk ) ) (V go ) )",
        "NP a talk | V go",
        *["D a | N talk | V go"] * 2,
    ),
    "one word": ("Sha@@ ron", "(ROOT (NP (N Sha@@ ron ) ) )", *["NP Sha@@ ron"] * 3),
    "flat": ("go Sha@@ ron", "(ROOT (FLAT (XX go ) (XX Sha@@ ron ) ) )", *["- go | - Sha@@ ron"] * 3),
    "the null parse": ("go Sha@@ ron", "( )", *["- go | - Sha@@ | - ron"] * 3),
    "plain words": ("? a talk", "? a talk", *["- ? | - a | - talk"] * 3),
    "unknown labels": (
        "go a talk",
        "(ROOT (S (V go ) (? (? a ) (N talk ) ) ) )",
        "V go | - a talk",
        *["V go | - a | N talk"] * 2,
    ),
    "unknown subwords": (
        "? a ? ron",
        "(ROOT (S (V ? ) (NP (D a ) (N ? ron ) ) ) )",
        "V ? | NP a ? ron",
        *["V ? | D a | N ? ron"] * 2,
    ),
    "both unknown": ("? a talk", "(ROOT (S (V ? ) (? (D a ) (N talk ) ) ) )", *["- ? | - a | - talk"] * 3),
}
# With tags and spans, unknown subwords change nothing, and a sentence without a tree still has its words.
SPAN_TREES = {case: TREES[case] for case in [*list(TREES)[:5], "unknown labels"]}
SPAN_TREES["no tree"] = ("go Sha@@ ron", "( )", *["- go | - Sha@@ ron"] * 3)


@pytest.fixture(scope="module")
def experiment(workshop):
    return workshop(**SYSTEMS)


def padded(rows):
    return pad_sequence([torch.tensor(row).long() for row in rows], batch_first=True, padding_value=PADDING)


def ids(sentences):
    return padded(Vocabulary([*WORDS, *BRACKETS]).encode(sentence.split()) for sentence in sentences)


def shown(sentence, phrases, labels):
    words, phrases = sentence.split(), phrases.tolist()
    groups = [[word for _, word in group] for _, group in groupby(zip(phrases, words, strict=False), lambda p: p[0])]
    assert set(phrases[len(words) :]) <= {-1}
    assert labels[len(groups) :].eq(NO_LABEL).all()
    names = ["-" if label == NO_LABEL else BRACKETS[label][1:] for label in labels]
    return " | ".join(" ".join([name, *group]) for name, group in zip(names, groups, strict=False))


@torch.no_grad()
def logits(model, batch):
    return model.network.generator(model.network(batch["src"], batch["tgt"], batch["srclen"])[0])


def streams_of(sentence, parse):
    """The word numbers, tags and spans of a worked tree, with `BRACKETS` as the classes."""
    pieces = group_pieces(sentence.split())
    tree = None if parse == "( )" else parse_tree(parse.replace("@@ ", ""))
    classes = Vocabulary([*SPECIALS, *(bracket[1:] for bracket in BRACKETS[2:-3])])
    if tree:  # only the top of a unary chain is a label
        tree = replace(tree, phrases=tuple(Span(span.label.split("+")[0], *span[1:]) for span in tree.spans()))
    return [stream_row(name, tree, encoded(pieces), classes) for name in ("word_numbers", "tags", "spans")]


@pytest.mark.parametrize("case", SPAN_TREES)
def test_partitions_of_worked_trees_alone_and_in_a_batch(case):
    def classes(tokens):
        return torch.where(tokens < len(SPECIALS), NO_LABEL, tokens - len(SPECIALS) + 2)

    sentence, _, *expected = SPAN_TREES[case]
    for batch in ([SPAN_TREES[case]], [SPAN_TREES[case], *SPAN_TREES.values()]):
        columns = zip(*(streams_of(*row[:2]) for row in batch), strict=True)
        numbers, tags, spans = (padded(rows) for rows in columns)
        spans = unpack_spans(spans)
        spans[..., 2] = classes(spans[..., 2])
        phrases, labels = span_partitions(ids(row[0] for row in batch), numbers, classes(tags), spans, levels=3)
        assert [shown(sentence, *level) for level in zip(phrases[0], labels[0], strict=True)] == expected


def test_a_model_of_the_first_release_translates_as_it_did(tmp_path):
    """That release wrote the archive, so never write it again. Its network reads the lexicalised parse."""
    shutil.unpack_archive(DATA / "mg-sa-0.1.tar.xz", tmp_path, filter="data")
    expected = list(read_json(DATA / "stored-translations.json")["mg-sa-0.1"].values())  # by greedy search
    assert expected[0] != expected[1]
    for parse, translations in zip((True, False), expected, strict=True):
        translator = api.load(tmp_path / "exported", parse=parse, beam=1)
        assert list(translator.translate(lines(tmp_path / "valid.en"))) == translations


@pytest.mark.parametrize("case", TREES)
def test_partitions_of_a_lexicalised_parse(case):
    sentence, _, *expected = TREES[case]
    for batch in ([TREES[case]], [TREES[case], *TREES.values()]):
        words, lex = (ids(row[column] for row in batch) for column in (0, 1))
        phrases, labels = tree_partitions(words, lex, len(WORDS), BRACKETS, levels=3)
        assert [shown(sentence, *level) for level in zip(phrases[0], labels[0], strict=True)] == expected


def test_ngram_partitions():
    phrases, labels = ngram_partitions(ids(["he held a talk with", "a talk go"]), levels=3)
    assert phrases[0].tolist() == [[0, 0, 1, 1, 2], [0, 0, 0, 1, 1], [0, 0, 0, 0, 1]]
    assert phrases[1].tolist() == [[0, 0, 1, -1, -1], [0, 0, 0, -1, -1], [0, 0, 0, -1, -1]]
    assert labels.eq(NO_LABEL).all()


def test_a_phrase_is_composed_of_its_own_words():
    torch.manual_seed(0)
    composition, states = Composition(4), torch.randn(1, 5, 4) - 1
    vectors = composition(states, torch.tensor([[[0, 0, 0, 1, -1]]]))[0, 0]
    words = states[0, :3]
    torch.testing.assert_close(vectors[0], (words @ composition.W(words.amax(0)) / 2).softmax(0) @ words)
    torch.testing.assert_close(vectors[1], states[0, 3])


def test_a_worked_step_of_the_ordered_neurons_lstm():
    master_f, master_i = [0, math.log(3)], [0, 0]  # the gates are [1/4, 1] and [1/2, 0], and overlap by [1/8, 0]
    f, i, o, candidate = [0] * 4, [math.log(3)] * 4, [0] * 4, [math.atanh(0.5)] * 4
    gates = torch.tensor([*master_f, *master_i, *f, *i, *o, *candidate])
    h, c = OrderedNeuronsLSTM(4, chunk=2).step(gates, torch.tensor([1.0, 2.0, 3.0, 4.0]))
    forget, write = 1 / 2 * 1 / 8 + 1 / 4 - 1 / 8, 3 / 4 * 1 / 8 + 1 / 2 - 1 / 8
    expected = torch.tensor([forget * 1 + write / 2, forget * 2 + write / 2, 3, 4])
    torch.testing.assert_close(c, expected)
    torch.testing.assert_close(h, expected.tanh() / 2)


def test_the_lstm_carries_its_state_from_left_to_right():
    torch.manual_seed(0)
    lstm, inputs = OrderedNeuronsLSTM(8, chunk=2), torch.randn(2, 8)
    first, c = lstm.step(lstm.W(inputs[0]), torch.zeros(8))
    second, _ = lstm.step(lstm.W(inputs[1]) + lstm.U(first), c)
    torch.testing.assert_close(lstm(inputs), torch.stack([first, second]))


@pytest.mark.parametrize("level", range(3))
def test_each_level_has_its_own_quarter_of_the_heads(level):
    torch.manual_seed(0)
    attention, states = MultiGranularityAttention(16, heads=8, levels=3, dropout=0), torch.randn(1, 4, 16)
    attention.output = torch.nn.Identity()
    phrases = torch.tensor([[[0, 0, 1, 1]] * 3])
    changed = phrases.clone()
    changed[0, level] = torch.tensor([0, 1, 1, 2])
    moved = (attention(states, phrases) - attention(states, changed)).abs().view(4, 4, 4).amax((0, 2)) > 1e-5
    assert moved.tolist() == [quarter == 1 + level for quarter in range(4)]


def test_the_label_loss_reaches_the_encoder_and_its_classifier_stays_out_of_the_model(experiment):
    model, examples = opened(experiment, "mg-sa")
    batch, network = whole_batch(examples), model.network
    loss = LabelLoss(Setup(network, {}, [batch], CPU), size=16, weight=1)
    network(batch["src"], batch["tgt"], batch["srclen"])
    loss(batch, 0).backward()
    for weights in (network.encoder.embeddings.word_lut, network.encoder.transformer[0].self_attn.composition.W):
        assert weights.weight.grad.abs().sum() > 0
    assert set(loss.state_dict()) == {"classifier.weight", "classifier.bias"}
    assert not any("classifier" in name for name in network.state_dict())

    assert network.encoder.classes == ". DT IN JJ NN NP PP S SBAR VBN VBZ VP".split()  # the toy grammar's
    curve = read_json(experiment.make("models/mg-sa/seed1") / CURVE)
    assert curve[-1]["label_accuracy"] > curve[0]["label_accuracy"] + 0.3


def test_the_label_loss_is_divided_by_the_target_subwords(experiment):
    model, examples = opened(experiment, "mg-sa")
    batch, network = whole_batch(examples), model.network
    loss = LabelLoss(Setup(network, {}, [batch], CPU), size=16, weight=1)
    for weights in loss.parameters():
        torch.nn.init.zeros_(weights)
    network(batch["src"], batch["tgt"], batch["srclen"])
    phrases = network.encoder.partitions(batch["src"], batch["srclen"]).labels.ne(NO_LABEL).sum().item()
    uniform = torch.tensor(len(network.encoder.classes)).log().item()
    assert loss(batch, 0).item() == pytest.approx(phrases * uniform / examples.target.lengths().sum(), rel=1e-4)


def test_future_target_tokens_do_not_count(experiment):
    model, examples = opened(experiment, "mg-sa")
    batch = whole_batch(examples)
    changed = {name: tensor.clone() for name, tensor in batch.items()}
    changed["tgt"][:, 4:] = 7
    before, after = logits(model, batch), logits(model, changed)
    torch.testing.assert_close(before[:, :4], after[:, :4], atol=1e-6, rtol=0)
    assert not torch.allclose(before[:, 4], after[:, 4], atol=1e-3)


def test_the_pipeline_translates_with_it(experiment):
    assert len(set(lines(experiment.make("translations/mg-sa/seed1") / "test.out"))) > 1


def test_it_trains_on_sentences_that_have_no_tree(experiment):
    curve = read_json(experiment.make("models/unparsed/seed1") / CURVE)
    assert curve[-1]["valid_loss"] < curve[0]["valid_loss"]
    assert "label_accuracy" not in curve[-1]


def test_the_plain_transformer_is_its_control(workshop):
    config = workshop(plain={"method": "transformer", "heads": 4}, own={"method": "mg-sa", "heads": 4}).config
    assert find_controls(config.systems[-1], config).control.name == "plain"


def test_settings_that_cannot_work_are_refused(workshop):
    with pytest.raises(SynmtError, match="multiple of 4"):
        workshop(wrong={"method": "mg-sa", "heads": 2})
    with pytest.raises(SynmtError, match="needs a Transformer"):
        workshop(**SYSTEMS, wrong={"method": "syntaligner", "from": "mg-sa"})
