"""Muon, weight decay, word dropout and the consistency loss, against outside values and in every kind of model."""

from copy import deepcopy

import numpy as np
import pytest
import torch
from scipy.special import log_softmax, rel_entr, softmax

from models.opened import CPU, opened, same_weights, weights, whole_batch
from models.test_training import failing_at
from synmt.base.files import remove
from synmt.plugin.settings import Training
from synmt.subwords.vocabulary import PADDING
from synmt.training.distributed import Team
from synmt.training.dropout import add_word_dropout
from synmt.training.optimizer import Optimizer, hidden_matrices, orthogonalize
from synmt.training.update import Updater

pytestmark = pytest.mark.xdist_group("models")

EVERYTHING = {"optimizer": "muon", "weight_decay": 0.1, "consistency": 1.0}
EVERYTHING |= {"source_word_dropout": 0.2, "target_word_dropout": 0.2}
CONSTANT = {"learning_rate": 0.01, "warmup": 0, "decay": "none"}


@pytest.mark.parametrize("optimizer", ["muon", "adam"])
def test_the_optimiser_makes_the_updates_of_torchs_muon_and_adamw(workshop, optimizer):
    ours = opened(workshop(), "transformer")[0].network
    theirs, before = deepcopy(ours), deepcopy(ours)
    settings = Training(optimizer=optimizer, weight_decay=0.5, max_grad_norm=1.0, **CONSTANT)
    our_optimizer = Optimizer(list(ours.parameters()), ours, settings)

    named = dict(theirs.named_parameters())
    hidden = [name for name, value in named.items() if value.ndim == 2 and "emb" not in name and optimizer == "muon"]
    rest = [value for name, value in named.items() if name not in hidden]
    groups = [
        {"params": [value for value in rest if value.ndim == 2], "weight_decay": 0.5},
        {"params": [value for value in rest if value.ndim == 1], "weight_decay": 0.0},
    ]
    torchs = [torch.optim.AdamW(groups, lr=0.01, betas=(0.9, 0.98))]
    if hidden:
        matrices = [named[name] for name in hidden]
        torchs.append(torch.optim.Muon(matrices, lr=0.01, weight_decay=0.5, adjust_lr_fn="match_rms_adamw"))

    torch.manual_seed(0)
    for _ in range(3):
        for our, their in zip(ours.parameters(), theirs.parameters(), strict=True):
            our.grad = torch.randn_like(our)
            their.grad = our.grad.clone()
        our_optimizer.step()
        torch.nn.utils.clip_grad_norm_(theirs.parameters(), 1.0)
        for other in torchs:
            other.step()
    for (name, our), their, start in zip(ours.named_parameters(), named.values(), before.parameters(), strict=True):
        tolerance = 0.04 if name in hidden else 1e-4  # torch's Muon computes in bfloat16
        assert (our - their).norm() < tolerance * (their - start).norm(), name


@pytest.mark.parametrize("shape", [(8, 8), (8, 20), (20, 8)])
def test_newton_schulz_applies_its_polynomial_to_the_singular_values(shape):
    matrices = np.random.default_rng(0).normal(size=(3, *shape))
    left, singular, right = np.linalg.svd(matrices, full_matrices=False)
    singular /= np.linalg.norm(singular, axis=1, keepdims=True)
    for _ in range(5):
        singular = 3.4445 * singular - 4.7750 * singular**3 + 2.0315 * singular**5
    np.testing.assert_allclose(orthogonalize(torch.tensor(matrices)), left * singular[:, None] @ right, atol=1e-9)


def test_muon_takes_an_rnns_matrices_but_no_embeddings_and_no_vectors(workshop):
    network = opened(workshop(), "multisource-lex")[0].network
    hidden = set(hidden_matrices(network))
    names = {name for name, value in network.named_parameters() if value in hidden}
    assert {"decoder.rnn.weight_hh_l0", "encoder.encoders.1.backwards.weight_ih_l0", "decoder.bridge.weight"} < names
    assert not [name for name in names if "emb" in name or "bias" in name or "generator" in name or ".v." in name]


def test_the_consistency_loss_is_r_drops(workshop):
    model, examples = opened(workshop(), "transformer")
    network, batch, passes = model.network.train(), whole_batch(examples), []
    network.generator.register_forward_hook(lambda _layer, _states, logits: passes.append(logits))
    settings = Training(consistency=3.0, label_smoothing=0.0, **CONSTANT)
    updater = Updater(network, None, settings, Team(CPU), (1,))
    minimised = []
    updater.optimizer.backward = minimised.append
    cross_entropy = updater.update([batch], 100).item()

    targets = batch["tgt"][:, 1:, 0].flatten().numpy()
    first, second = (logits.detach().double().numpy()[targets != PADDING] for logits in passes)
    targets = targets[targets != PADDING]
    likelihoods = [log_softmax(logits, 1)[np.arange(len(targets)), targets].sum() for logits in (first, second)]
    p, q = softmax(first, 1), softmax(second, 1)
    divergence = (rel_entr(p, q).sum() + rel_entr(q, p).sum()) / 2
    assert divergence > 1
    assert cross_entropy == pytest.approx(-np.mean(likelihoods), rel=1e-5)
    assert minimised[0].item() == pytest.approx((cross_entropy + 3 * divergence) / 100, rel=1e-5)


def dropped_shares(network, batch, source_rate, target_rate):
    """The share of zero embeddings in each lookup. Any other embedding must be unchanged."""
    add_word_dropout(network, source_rate, target_rate)
    shares = []

    def note(table, inputs, embeddings):
        is_real = inputs[0] != (-1 if table.padding_idx is None else table.padding_idx)
        is_zero = embeddings.eq(0).all(-1)
        assert torch.equal(embeddings[~is_zero], table.forward(inputs[0])[~is_zero])
        shares.append(is_zero[is_real].float().mean().item())

    for table in network.word_tables():
        table.register_forward_hook(note)
    torch.manual_seed(0)
    network.train().states(batch)
    network.eval().states(batch)
    return shares


@pytest.mark.parametrize(("name", "sources"), [("transformer", 1), ("multisource-lex", 2), ("features", 1)])
def test_word_dropout_zeroes_whole_embeddings_at_each_sides_rate_in_training_only(workshop, name, sources):
    model, examples = opened(workshop(features={"method": "features"}), name, "train")
    shares = dropped_shares(model.network, whole_batch(examples), 0.1, 0.4)
    assert shares == pytest.approx([0.1] * sources + [0.4] + [0] * (sources + 1), abs=0.03)


@pytest.mark.parametrize(
    "entry",
    [
        {"method": "transformer"},
        {"method": "multisource"},
        {"method": "multitask"},
        {"method": "syntaligner", "from": "transformer", "schedule": "alternate", "gate_initial": 0.3},
    ],
    ids=lambda entry: entry["method"],
)
def test_a_killed_run_with_every_ingredient_resumes_to_the_same_weights(workshop, monkeypatch, entry):
    experiment = workshop(strong=entry | EVERYTHING | {"updates": 11})
    unbroken = weights(experiment, "strong")
    remove(experiment.make("models/strong/seed1"))
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Optimizer, "step", failing_at(8))
        experiment.make("models/strong/seed1")
    assert same_weights(weights(experiment, "strong"), unbroken)
    assert "resuming after update 6" in (experiment.make("models/strong/seed1") / "log.txt").read_text()


@pytest.mark.parametrize("method", ["transformer", "continued"])
def test_each_ingredient_changes_the_weights_and_none_changes_the_batches(workshop, monkeypatch, method):
    plain = {"method": method, "optimizer": "adam", "weight_decay": 0.0, "updates": 4}
    plain |= {"from": "transformer"} if method == "continued" else {}
    experiment = workshop(plain=plain, **{key: plain | {key: value} for key, value in EVERYTHING.items()})
    experiment.make("models/transformer/seed1")
    update, seen = Updater.update, []

    def noting(updater, batches, normalization):
        seen.append(batches[0]["tgt"].tolist())
        return update(updater, batches, normalization)

    monkeypatch.setattr(Updater, "update", noting)
    without = weights(experiment, "plain")
    for key in EVERYTHING:
        assert not same_weights(weights(experiment, key), without), key
    assert seen == seen[:4] * 6
