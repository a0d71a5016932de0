import json
from itertools import islice

import pytest
import torch

from models.opened import opened, same_weights, weights
from synmt.base.errors import SynmtError
from synmt.base.files import remove
from synmt.device import choose_device, mixes_precision
from synmt.engine.run import Hardware, JobSpec, execute
from synmt.models.cross_entropy import cross_entropy
from synmt.opennmt.batches import TrainingBatches
from synmt.plugin.settings import FineTuning, Training
from synmt.training.optimizer import Optimizer, rate_scale
from synmt.training.trainer import chosen_updates, destroys_parent, out_of_patience

pytestmark = pytest.mark.xdist_group("models")

CPU = torch.device("cpu")


def history(*losses):
    return [{"update": 10 * n, "valid_loss": loss, "valid_bleu": 10.0 * n} for n, loss in enumerate(losses)]


def failing_at(update):
    step = Optimizer.step

    def failing_step(self):
        if self.training_step == update:
            raise KeyboardInterrupt
        step(self)

    return failing_step


def test_an_epoch_holds_every_pair_once_within_the_budget(workshop):
    _, examples = opened(workshop(), "transformer", "train")
    batches = TrainingBatches(examples, Training(batch_tokens=100), (1,))
    stream = [examples.batch(rows, CPU) for rows in islice(batches.starting_at(0), 2 * batches.per_epoch)]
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
        batches = TrainingBatches(opened(workshop(), name, "train")[1], Training(batch_tokens=128), (seed,))
        return [rows.tolist() for rows in islice(batches.starting_at(0), 5)]

    assert first_targets("seq2seq", 1) == first_targets("multisource-lex", 1) != first_targets("seq2seq", 2)


def test_a_fine_tuning_destroys_its_parent_when_it_is_far_below_it_twice():
    def curve(*scores):
        return [{"valid_bleu": score} for score in scores]

    settings = FineTuning(max_bleu_drop=3)
    assert destroys_parent(curve(30, 29, 26, 26), settings)
    assert not destroys_parent(curve(30, 10), settings)
    assert not destroys_parent(curve(30, 10, 28), settings)
    assert not destroys_parent(curve(30, 10, 10), FineTuning())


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
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Optimizer, "step", failing_at(8))
        experiment.make("models/broken/seed1")
    assert same_weights(weights(experiment, "broken"), unbroken)
    assert "resuming after update 6" in (experiment.make("models/broken/seed1") / "log.txt").read_text()


def test_a_diverged_training_is_an_error(workshop):
    with pytest.raises(SynmtError, match="Lower `learning_rate`"):
        workshop(wild={"method": "transformer", "learning_rate": 1e30}).make("models/wild/seed1")


def test_a_gpu_that_torch_cannot_use_is_never_replaced_silently(monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    assert choose_device("auto").type == "cpu"
    for visible, setting in (("", "cuda"), ("GPU-none-such", "auto")):
        monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible)
        with pytest.raises(SynmtError, match="finds no GPU that it can use"):
            choose_device(setting)
    assert choose_device("cpu").type == "cpu"


def test_auto_takes_bfloat16_only_on_a_gpu_that_has_it(monkeypatch):
    gpu = torch.device("cuda")
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda _: (8, 0))
    assert [mixes_precision("auto", gpu), mixes_precision("float32", gpu), mixes_precision("auto", CPU)] == [1, 0, 0]
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda _: (7, 5))
    assert not mixes_precision("auto", gpu)
    with pytest.raises(SynmtError, match="does not support bfloat16"):
        mixes_precision("bfloat16", gpu)


def test_batches_can_count_sentences(workshop):
    examples = opened(workshop(), "transformer", "train")[1]
    batches = TrainingBatches(examples, Training(batch_sentences=40), (1,))
    sizes = [len(rows) for rows in islice(batches.starting_at(0), batches.per_epoch)]
    assert sum(sizes) == len(examples.target)
    assert sorted(sizes)[1:] == [40] * (len(sizes) - 1)


@pytest.mark.parametrize("smoothing", [0.0, 0.1])
@pytest.mark.parametrize("offset", [0, 30, 100, -100])  # the last two are beyond float32's exponent
def test_the_loss_and_its_gradients_are_torchs(smoothing, offset):
    torch.manual_seed(0)
    generator, states = torch.nn.Linear(8, 5000), torch.randn(20, 15, 8, requires_grad=True)
    targets = torch.randint(5000, (20, 15)).masked_fill(torch.rand(20, 15) < 0.1, -100)
    generator.bias.data += offset
    stock = torch.nn.CrossEntropyLoss(reduction="sum", label_smoothing=smoothing)
    losses = [
        cross_entropy(generator, states, targets, smoothing),
        stock(generator(states).flatten(0, 1), targets.flatten()),
    ]
    torch.testing.assert_close(*losses)
    torch.testing.assert_close(*(torch.autograd.grad(loss / 7, [states, *generator.parameters()]) for loss in losses))


@pytest.mark.parametrize(
    "entry", [{"method": "multisource"}, {"method": "syntaligner", "from": "transformer"}], ids=str
)
def test_mixed_precision_trains_float32_weights_to_nearly_the_same_loss(workshop, entry):
    experiment = workshop(full=entry, mixed=entry | {"precision": "bfloat16"})
    full, mixed = (
        json.loads((experiment.make(f"models/{n}/seed1") / "curve.json").read_text()) for n in ("full", "mixed")
    )
    assert mixed[-1]["train_loss"] == pytest.approx(full[-1]["train_loss"], rel=0.01)
    assert mixed[-1]["train_loss"] != full[-1]["train_loss"]
    assert {value.dtype for value in weights(experiment, "mixed").values()} == {torch.float32}


@pytest.mark.parametrize("schedule", ["joint", "alternate"])
def test_two_ranks_end_with_the_weights_of_one_that_accumulates(workshop, monkeypatch, schedule):
    # With this gate some batches give no pair, so the ranks disagree on whether there is a MIM gradient.
    entry = {"variant": "base", "gate_initial": 0.75, "gate_decay": 0.95, "updates": 12, "accumulate": 2}
    experiment = workshop(shared={"method": "syntaligner", "from": "transformer", "schedule": schedule, **entry})
    job, results = experiment.jobs["models/shared/seed1"], []

    def keep():
        folder = experiment.make(job.name)
        curve = json.loads((folder / "curve.json").read_text())
        labels = torch.load(folder / "auxiliary.pt")["state"]
        results.append((weights(experiment, "shared") | labels, [record["pairs_sampled"] for record in curve]))

    keep()
    remove(experiment.make(job.name))
    order = JobSpec.of(job, Hardware(device="cpu", devices=2))
    if schedule == "joint":  # and through an interruption
        with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
            patch.setattr(Optimizer, "step", failing_at(8))
            execute(order, experiment.store)
    execute(order, experiment.store)
    assert "2 processes" in (experiment.make(job.name) / "log.txt").read_text()
    keep()
    torch.testing.assert_close(results[0][0], results[1][0], atol=2e-6, rtol=0)
    assert results[0][1] == results[1][1]
    assert results[0][1][-1] > 0
    assert not same_weights(weights(experiment, "shared"), weights(experiment, "transformer"))
