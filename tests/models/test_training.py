import json
from itertools import islice

import pytest
import torch

from models.opened import CPU, opened, same_weights, weights
from synmt.device import choose_device
from synmt.errors import SynmtError
from synmt.files import remove
from synmt.opennmt.batches import TrainingBatches
from synmt.opennmt.optimizer import Optimizer, rate_scale
from synmt.opennmt.selection import chosen_updates, out_of_patience
from synmt.plugin.settings import FineTuning, Training

pytestmark = pytest.mark.xdist_group("models")


def history(*losses):
    return [{"update": 10 * n, "valid_loss": loss, "valid_bleu": 10.0 * n} for n, loss in enumerate(losses)]


def test_an_epoch_holds_every_pair_once_within_the_budget(workshop):
    _, examples = opened(workshop(), "transformer", "train")
    batches = TrainingBatches(examples, 100, (1,), CPU)
    stream = list(islice(batches.starting_at(0), 2 * batches.per_epoch))
    epochs = [
        [[token for token in row if token > 3] for batch in epoch for row in batch["tgt"][..., 0].tolist()]
        for epoch in (stream[: batches.per_epoch], stream[batches.per_epoch :])
    ]
    expected = sorted(examples.target[row].tolist() for row in range(len(examples.target)))
    assert sorted(epochs[0]) == sorted(epochs[1]) == expected
    assert epochs[0] != epochs[1]
    assert max(max(batch["src"].numel(), batch["tgt"][:, 1:].numel()) for batch in stream) <= 100


def test_systems_get_the_same_batches_whatever_they_read_and_seeds_do_not(workshop):
    def first_targets(name, seed):
        batches = TrainingBatches(opened(workshop(), name, "train")[1], 128, (seed,), CPU)
        return [batch["tgt"].tolist() for batch in islice(batches.starting_at(0), 5)]

    assert first_targets("seq2seq", 1) == first_targets("multisource-lex", 1) != first_targets("seq2seq", 2)


def test_inverse_sqrt_is_the_noam_schedule():
    from onmt.utils.optimizers import noam_decay

    settings = Training(warmup=300)
    for update in (1, 150, 300, 301, 5000):
        assert rate_scale(settings, update) == pytest.approx(noam_decay(update, 300, 128) / noam_decay(300, 300, 128))


def test_training_averages_its_best_checkpoints_and_fine_tuning_its_last():
    curve = history(0.1, 3, 1, 2, 4, 5)
    assert chosen_updates(curve, Training(average=2)) == [20, 30]
    assert chosen_updates(curve, Training(average=2, select_by="bleu")) == [40, 50]
    assert chosen_updates(curve, FineTuning(average=3)) == [30, 40, 50]
    assert out_of_patience(curve, Training(patience=3))
    for patient in (Training(patience=4), Training(patience=None), FineTuning()):
        assert not out_of_patience(curve, patient)


def test_the_saved_model_is_the_mean_of_its_checkpoints(workshop):
    entry = {"method": "continued", "from": "transformer", "decay": "none", "learning_rate": 0.01}
    experiment = workshop(both=entry, early=entry | {"updates": 3}, late=entry | {"average": 1})
    early, late = weights(experiment, "early"), weights(experiment, "late")
    assert not same_weights(early, late)
    torch.testing.assert_close(weights(experiment, "both"), {name: (early[name] + late[name]) / 2 for name in early})


@pytest.mark.parametrize("select_by", ["loss", "bleu"])
def test_training_stops_when_validation_does_not_improve(workshop, select_by):
    entry = {"method": "seq2seq", "learning_rate": 1e-30, "updates": 500, "patience": 2, "select_by": select_by}
    report = json.loads((workshop(stuck=entry).make("models/stuck/seed1") / "report.json").read_text())
    assert report["updates"] == 9


@pytest.mark.parametrize(
    "entry",
    [{"method": "multisource", "accumulate": 2}, {"method": "syntaligner", "from": "transformer"}],
    ids=["multisource", "syntaligner"],
)
def test_an_interrupted_training_ends_with_the_same_weights(workshop, monkeypatch, entry):
    experiment = workshop(broken=entry | {"updates": 11})
    unbroken = weights(experiment, "broken")
    remove(experiment.make("models/broken/seed1"))
    step = Optimizer.step

    def failing_step(self):
        if self.training_step == 8:
            raise KeyboardInterrupt
        step(self)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Optimizer, "step", failing_step)
        experiment.make("models/broken/seed1")
    assert same_weights(weights(experiment, "broken"), unbroken)
    assert "resuming after update 6" in (experiment.make("models/broken/seed1") / "log.txt").read_text()


def test_a_diverged_training_is_an_error(workshop):
    with pytest.raises(SynmtError, match="Lower `learning_rate`"):
        workshop(wild={"method": "transformer", "learning_rate": 1e30}).make("models/wild/seed1")


def test_a_gpu_is_used_when_there_is_one_and_never_replaced_silently(monkeypatch):
    monkeypatch.setattr(torch.cuda, "get_device_name", lambda _: "a GPU")
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    assert [choose_device(setting).type for setting in ("auto", "cuda", "cpu")] == ["cuda", "cuda", "cpu"]
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    assert choose_device("auto").type == "cpu"
    with pytest.raises(SynmtError, match="finds no GPU"):
        choose_device("cuda")
