import json
import math
import sys
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from nltk import Tree

from models.conftest import SYSTEMS
from models.opened import CPU, opened, same_weights, weights, whole_batch
from support import lines, run
from synmt.opennmt.auxiliary import Setup
from synmt.opennmt.top_layer import TopLayer
from synmt_plugins.methods.syntaligner import SyntAlignerSettings
from synmt_plugins.methods.syntaligner.objective import MutualInformation

pytestmark = pytest.mark.xdist_group("models")
CONTINUED = {"method": "continued", "from": "transformer"}
ALIGNER = {"method": "syntaligner", "from": "transformer"}


def objective(experiment, **settings):
    model, examples = opened(experiment, "syntaligner")
    labels = {
        side: lines(experiment.make(f"syntax/parsed/{side}/train") / "labels.vocab") for side in ("source", "target")
    }
    torch.manual_seed(0)
    return model, examples, MutualInformation(SyntAlignerSettings(**settings), Setup(model.network, labels, [], CPU))


def forward(model, batch):
    return model.network(batch["src"], batch["tgt"], batch["srclen"])


def report(experiment, name):
    return json.loads((experiment.make(f"models/{name}/seed1") / "report.json").read_text())


def test_the_defaults_are_the_values_that_we_recommend(workshop):
    *_, mim = objective(workshop(), updates=100)
    assert (mim.weight, mim.loss.temperature) == (0.02, 16 / 64)
    assert sorted({round(mim.eta(update), 4) for update in range(100)}) == [0.4096, 0.512, 0.64, 0.8, 1]
    assert objective(workshop(), temperature=None)[-1].loss.temperature == pytest.approx(32**0.5)


@pytest.mark.parametrize("target_state", ["predicts", "reads"])
def test_a_spans_positions_hold_its_subwords_in_the_models_tensors(workshop, target_state):
    experiment = workshop()
    model, examples, mim = objective(experiment, target_state=target_state)
    batch, seen, spans = whole_batch(examples), {}, {}
    for name, stack in {"source": model.network.encoder, "target": model.network.decoder}.items():
        stack.embeddings.register_forward_pre_hook(lambda _, inputs, name=name: seen.update({name: inputs[0]}))
    for name in ("source", "target"):
        getattr(mim.loss, name).register_forward_pre_hook(lambda _, inputs, name=name: spans.update({name: inputs[1]}))
    forward(model, batch)
    if target_state == "predicts":
        seen["target"] = batch["tgt"][:, 1:]  # what the loss compares each position with
    tokens, corpus = model.vocabs["tgt"].ids_to_tokens, experiment.store.root.parent / "corpus"

    split_words = 0
    for name, lang, side in zip(("source", "target"), ("en", "de"), mim.sides(batch), strict=True):
        labels = lines(experiment.make(f"syntax/parsed/{name}/train") / "labels.vocab")
        for row, line in enumerate(lines(corpus / f"valid.{lang}.trees")):
            phrases = Tree.fromstring(line)[0].subtrees(lambda node: node.height() > 2)
            found = []
            for first, last, label in spans[name][row][side.mask[row]].tolist():
                text = " ".join(tokens[token] for token in seen[name][row, first : last + 1, 0])
                split_words += "@@" in text
                found.append((labels[label], text.replace("@@ ", "").lower()))
            assert found == [(phrase.label(), " ".join(phrase.leaves()).lower()) for phrase in phrases]
    assert split_words > 20


@pytest.mark.parametrize("variant", ["base", "src", "tgt", "bi"])
def test_mims_gradient_reaches_encoder_decoder_and_labels(workshop, variant):
    model, examples, mim = objective(workshop(), variant=variant, gate_initial=0.3)
    batch = whole_batch(examples)
    forward(model, batch)
    mim(batch, 0).backward()
    network = model.network
    for layer in (*network.encoder.transformer, *network.decoder.transformer_layers):
        assert layer.feed_forward.w_1.weight.grad.abs().sum() > 0
    assert mim.loss.source.labels.grad.abs().sum() > 0
    assert mim.loss.target.labels.grad.abs().sum() > 0
    assert network.generator.bias.grad is None


def test_the_share_of_pairs_with_the_whole_sentence(workshop):
    model, examples, first = objective(workshop())
    batch = whole_batch(examples)
    # A gate this low lets every pair through, and each toy sentence has one span over all its words.
    settings = SyntAlignerSettings(variant="base", gate_initial=1e-9)
    mim = MutualInformation(settings, Setup(model.network, first._setup.labels, [batch], CPU))
    sources, targets = (batch[f"{side}_spans"][..., 0].ge(0).sum(1) for side in ("source", "target"))
    figures = mim.measure(0)
    assert figures["fixed_pairs"] == (sources * targets).sum()
    assert figures["whole_sentence_share"] == pytest.approx(sources.sum() / (sources * targets).sum())


def test_each_variant_uses_its_own_weights_only(workshop):
    def scores(**settings):
        model, examples, mim = objective(workshop(), **settings)
        batch = whole_batch(examples)
        forward(model, batch)
        return mim.align(batch, 0).scores

    for variant, used in {"base": "", "src": "w_src", "tgt": "w_tgt", "bi": "w_src w_tgt"}.items():
        for weight in ("w_src", "w_tgt"):
            changed = not torch.equal(scores(variant=variant), scores(variant=variant, **{weight: 3.0}))
            assert changed == (weight in used), (variant, weight)


@pytest.mark.parametrize("target_state", ["predicts", "reads"])
def test_scores_do_not_depend_on_the_batch(workshop, target_state):
    model, examples, mim = objective(workshop(), w_src=10.0, w_tgt=10.0, target_state=target_state)

    def scores(batch):
        forward(model, batch)
        return mim.align(batch, 0).scores

    for row, padded in enumerate(scores(whole_batch(examples))):
        alone = scores(examples.batch(np.array([row]), CPU))[0]
        torch.testing.assert_close(padded[: len(alone), : alone.size(1)], alone, atol=1e-5, rtol=0)


@pytest.mark.parametrize("name", ["transformer", "relative"])
def test_recomputed_attention_equals_opennmts_own_under_the_same_mask(workshop, name):
    model, examples = opened(workshop(), name)
    network, stock = model.network, {}
    layers = {"encoder": TopLayer.of_encoder(network), "decoder": TopLayer.of_decoder(network)}
    modules = [network.encoder.transformer[-1].self_attn, network.decoder.transformer_layers[-1].self_attn]
    for key, module in zip(layers, modules, strict=True):
        module.register_forward_hook(lambda _module, _inputs, outputs, key=key: stock.update({key: outputs[1]}))
    forward(model, examples.batch(np.array([3]), CPU))

    torch.testing.assert_close(layers["encoder"].attention_logits().softmax(-1), stock["encoder"])
    logits = layers["decoder"].attention_logits()
    future = torch.ones_like(logits).triu(1).bool()
    torch.testing.assert_close(logits.masked_fill(future, -torch.inf).softmax(-1), stock["decoder"])
    assert logits.softmax(-1)[future].min() > 0


def test_the_control_differs_from_syntaligner_only_by_the_loss(workshop):
    parent = SYSTEMS["transformer"] | {"optimizer": "adam", "weight_decay": 0.0}  # which fine-tuning hardly changes
    silent = ALIGNER | {"lambda_mim": 1e-30, "schedule": "joint"}
    experiment = workshop(transformer=parent, control=CONTINUED, silent=silent)
    torch.testing.assert_close(weights(experiment, "control"), weights(experiment, "silent"), atol=1e-6, rtol=0)
    assert report(experiment, "silent")["notes"] == ["auxiliary loss hardly moved"]
    assert not same_weights(weights(experiment, "control"), weights(experiment, "syntaligner"))
    assert not same_weights(weights(experiment, "control"), weights(experiment, "transformer"))


def test_alternating_takes_extra_steps_and_counts_only_cross_entropy_updates(workshop, monkeypatch):
    experiment = workshop(alternate=ALIGNER | {"schedule": "alternate", "gate_initial": 0.3, "decay": "linear"})
    experiment.make("models/transformer/seed1")
    rates, step = [], torch.optim.Adam.step
    monkeypatch.setattr(torch.optim.Adam, "step", lambda self: (rates.append(self.param_groups[0]["lr"]), step(self)))
    assert report(experiment, "alternate")["updates"] == 6
    assert rates == pytest.approx([0.0005 * share for share in (0.5, 1, 1, 0.75, 0.5, 0.25) for _ in range(2)])


def test_a_run_that_samples_no_pair_is_marked(workshop):
    experiment = workshop(never=ALIGNER | {"variant": "tgt", "w_tgt": 1, "gate_decay": 1}, control=CONTINUED)
    assert report(experiment, "never")["notes"] == ["no MIM updates"]
    assert "WARNING: no MIM updates" in (experiment.make("models/never/seed1") / "log.txt").read_text()
    assert same_weights(weights(experiment, "never"), weights(experiment, "control"))


@pytest.mark.parametrize("schedule", ["joint", "alternate"])
def test_the_loss_on_fixed_pairs_falls(workshop, schedule):
    entry = {"updates": 40, "validate_every": 20, "learning_rate": 0.001, "lambda_mim": 1, "schedule": schedule}
    curve = json.loads((workshop(long=ALIGNER | entry).make("models/long/seed1") / "curve.json").read_text())
    assert [record["eta"] for record in curve] == pytest.approx([1, 0.8**2, 0.8**4])
    assert 0 == curve[0]["pairs_sampled"] < curve[1]["pairs_sampled"] < curve[2]["pairs_sampled"]
    assert curve[0]["fixed_pairs"] == curve[2]["fixed_pairs"]
    assert curve[2]["fixed_pairs_mim"] < curve[0]["fixed_pairs_mim"]


def test_guided_trains_on_the_listed_pairs_and_a_projection_learns_them(workshop):
    entry = {"variant": "guided", "updates": 40, "validate_every": 40, "projection": 32, "span_vector": "fencepost"}
    experiment = workshop(guided=ALIGNER | entry)
    first, last = json.loads((experiment.make("models/guided/seed1") / "curve.json").read_text())
    assert (
        first["fixed_pairs"]
        == json.loads((experiment.make("span-pairs/parsed/valid") / "report.json").read_text())["span_pairs"]
    )
    assert last["fixed_pairs_mim"] < 0.8 * first["fixed_pairs_mim"]


def test_the_loss_and_the_attention_import_without_opennmt(tmp_path):
    code = (
        "import sys; sys.modules['onmt'] = None\n"
        "from synmt_plugins.methods.syntaligner.loss import SyntAlignerLoss\n"
        "from synmt_plugins.methods.multisource.attention import HierarchicalAttention\n"
        "import torch\n"
        "loss, states = SyntAlignerLoss(2, 1, 1, temperature=1), torch.tensor([[[0., 0], [2, 0], [0, 2]]])\n"
        "spans = torch.tensor([[[0, 1, 0], [0, 2, 0]]])\n"
        "print(loss(loss.source(states, spans), loss.target(states, spans), 0.6).item())"
    )
    # Each span is paired with itself: its product is 4 above that with the other span.
    assert float(run(tmp_path, sys.executable, "-c", code).stdout) == pytest.approx(
        math.log(1 + math.exp(-4)), rel=1e-4
    )


@pytest.mark.parametrize("updates", [1000, 1024, 256])
def test_the_gate_falls_as_often_as_it_is_told(updates):
    objective = SimpleNamespace(_settings=SyntAlignerSettings(updates=updates, gate_falls=4))
    gates = dict.fromkeys(MutualInformation.eta(objective, update) for update in range(updates))
    assert list(gates) == pytest.approx([1, 0.8, 0.64, 0.512, 0.4096])
