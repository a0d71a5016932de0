"""Speed may not change results: our training against OpenNMT-py's own."""

import json
import logging
from copy import deepcopy

import numpy as np
import pytest
import torch
import yaml
from onmt.bin.train import _get_parser
from onmt.bin.train import train as onmt_train
from onmt.trainer import Trainer
from onmt.utils import Statistics
from onmt.utils.loss import LossCompute
from onmt.utils.optimizers import Optimizer

from benchmarks.speed.stock_config import onmt_config
from models.opened import CPU, opened, whole_batch
from synmt.plugin.settings import Training
from synmt.training.distributed import Team
from synmt.training.dropout import Dropout, cheapen_dropout, draw_mask, seed_dropout
from synmt.training.trainer import Trainer as OurTrainer
from synmt.training.update import Updater

pytestmark = pytest.mark.xdist_group("models")


@pytest.mark.parametrize("dropout", [False, True])
@pytest.mark.parametrize("name", ["transformer", "relative"])
def test_an_update_has_the_loss_gradients_and_step_of_opennmts(workshop, tmp_path, monkeypatch, name, dropout):
    model, examples = opened(workshop(), name)
    model.network.train().update_dropout(0.1 * dropout, 0.2 * dropout)
    for module in model.network.modules():  # OpenNMT-py updates only some of these
        if hasattr(module, "dropout_p"):
            module.dropout_p = next(layer.p for layer in module.children() if isinstance(layer, torch.nn.Dropout))
    ours, stock, batch = model.network, deepcopy(model.network), whole_batch(examples)
    updater = Updater(ours, None, Training(learning_rate=0.001, warmup=0, decay="none"), Team(CPU), (1,))

    # torch's own dropout is given our masks, in the order in which they were drawn.
    masks = []

    def noting(shape, p):
        mask = draw_mask(shape, p)
        masks.append((mask != 0).float())
        return mask

    monkeypatch.setattr("synmt.training.dropout.draw_mask", noting)
    for module in stock.modules():
        if isinstance(module, torch.nn.Dropout):
            module.register_forward_hook(lambda layer, x, _: x[0] * masks.pop(0).view(x[0].shape) / (1 - layer.p))
    loss = updater.update([batch], 100).item()
    assert len(masks) == 22 * dropout

    criterion = torch.nn.CrossEntropyLoss(ignore_index=1, reduction="sum", label_smoothing=0.1)
    optimizer = Optimizer(torch.optim.Adam(stock.parameters(), betas=(0.9, 0.98)), 0.001)
    compute, statistics = LossCompute(criterion, stock.generator), Statistics()
    trainer = Trainer(stock, compute, compute, None, {}, optimizer, accum_count=[1])
    trainer._gradient_accumulation([batch], 100, statistics, Statistics())

    assert loss == pytest.approx(statistics.loss, rel=2e-5)
    counting = OurTrainer(model, Training(), None, examples, examples, 1, tmp_path, Team(CPU))
    next(counting._accum_batches(iter([np.arange(len(examples.target))])))
    assert counting._tokens == statistics.n_words
    for weights, other in zip(ours.parameters(), stock.parameters(), strict=True):
        torch.testing.assert_close(weights.grad, other.grad, atol=1e-4, rtol=1e-3)
        clear = other.grad.abs() > 1e-3  # Adam's first step is the gradient's sign
        torch.testing.assert_close(weights[clear], other[clear], atol=1e-6, rtol=0)


def test_a_network_with_unknown_parts_keeps_torchs_dropout():
    network = torch.nn.Sequential(type("Own", (torch.nn.Identity,), {"__module__": "own"})(), torch.nn.Dropout())
    cheapen_dropout(network)
    assert type(network[1]) is torch.nn.Dropout


@pytest.mark.parametrize("method", ["transformer", "seq2seq"])
def test_validation_loss_is_no_worse_than_three_seeds_of_onmt_train(workshop, tmp_path, monkeypatch, method):
    schedule = {"updates": 100, "validate_every": 100, "warmup": 20, "learning_rate": 0.01, "dropout": 0.1}
    schedule |= {"optimizer": "adam", "weight_decay": 0.0}
    experiment = workshop(raced={"method": method, **schedule})
    ours = json.loads((experiment.make("models/raced/seed1") / "curve.json").read_text())[-1]["valid_loss"]

    losses, validate = [], Trainer.validate

    def noting(trainer, *arguments, **options):
        trainer.valid_loss.criterion.label_smoothing = 0  # stock's validation loss is smoothed, and ours is not
        statistics = validate(trainer, *arguments, **options)
        losses.append(statistics.xent())
        return statistics

    settings = experiment.config.systems[-1].method.settings
    subwords = {name: experiment.make(f"subwords/{name}") for name in ("train", "valid")}
    config = onmt_config(settings, subwords, experiment.make("bpe") / "words.vocab", tmp_path) | {"bucket_size": 200}
    (tmp_path / "stock.yaml").write_text(yaml.safe_dump(config))
    monkeypatch.setattr(Trainer, "validate", noting)
    for module in ("bin.train", "train_single", "inputters.dynamic_iterator"):  # it would take over the root logger
        monkeypatch.setattr(f"onmt.{module}.init_logger", lambda *_: logging.getLogger("onmt"))
    for seed in ("1", "2", "3"):
        onmt_train(_get_parser().parse_args(["-config", str(tmp_path / "stock.yaml"), "-seed", seed]))
    assert len(set(losses)) == 3
    assert ours <= max(losses)


@pytest.mark.parametrize("p", [0.1, 0.3])
def test_dropout_keeps_units_independently_at_its_rate_and_keeps_their_mean(p):
    layer, ones = Dropout(p), torch.ones(999, 1001)
    seed_dropout(0, CPU)
    first, second = layer(ones), layer(ones)
    assert first.unique().tolist() == [0, pytest.approx(1 / (1 - p), rel=1e-4)]
    assert (first == 0).float().mean() == pytest.approx(p, abs=0.002)
    for other in (second, first.roll(1), first.roll(4), first.roll(1, 0)):
        assert ((first == 0) & (other == 0)).float().mean() == pytest.approx(p * p, abs=0.002)
    seed_dropout(0, CPU)
    assert torch.equal(layer(ones), first)
    assert torch.equal(layer.eval()(ones), ones)
