"""Every method on the device that DEVICE names, beside the CPU. `make test-gpu` runs these."""

import contextlib
import json
import os

import pytest
import torch

from models.tiny_published import write_bert, write_model
from support import Experiment, lines, tiny_params
from synmt.alignment.bert import BertAligner
from synmt.base.errors import SynmtError
from synmt.base.files import read_tokens, remove, write_lines
from synmt.engine.run import Hardware, JobSpec, execute
from synmt.plugin.registry import METHODS, installed
from synmt.training.optimizer import Optimizer

DEVICE = os.environ.get("DEVICE", "cuda")
ALIGNER = {"method": "syntaligner", "from": "transformer", "gate_initial": 0.4}
PARENTS = {"transformer": {"method": "transformer"}, "t5": {"method": "pretrained", "model": "t5"}}
SYSTEMS = {
    "transformer": PARENTS["transformer"],
    "relative": {"method": "transformer", "relative_positions": 3},
    "lightconv": {"method": "lightconv"},
    "mg-sa": {"method": "mg-sa"},
    "continued": {"method": "continued", "from": "transformer"},
    "syntaligner-bi": ALIGNER,
    "syntaligner-alternate": ALIGNER | {"variant": "base", "schedule": "alternate"},
    "syntaligner-guided": ALIGNER | {"variant": "guided", "span_vector": "fencepost", "projection": 16},
    "syntaligner-attention": ALIGNER | {"variant": "attention"},
    "syntaligner-t5": ALIGNER | {"variant": "attention", "from": "t5", "learning_rate": 0.01},
    "seq2seq": {"method": "seq2seq"},
    "parse2seq": {"method": "parse2seq"},
    "multisource": {"method": "multisource"},
    "input-feeding": {"method": "multisource", "input_feeding": True},
    "multisource-transformer": {"method": "multisource-transformer"},
    "features": {"method": "features"},
    "pascal": {"method": "pascal", "trees": "chain"},  # the toy corpus's own trees have no heads
    "multitask": {"method": "multitask"},
    "features-t5": {"method": "features-finetune", "from": "t5", "learning_rate": 0.01},
    "multitask-later": {"method": "multitask-finetune", "from": "transformer"},
    "regularised": {"method": "transformer", "target_word_dropout": 0.02, "consistency": 1.0},
}
SCHEDULE = {"updates": 60, "warmup": 10, "validate_every": 20, "average": 1, "batch_tokens": 256, "accumulate": 2}


def diagonal_links(step, context):
    """In place of eflomal, which has no wheel for a bare host."""
    sides = [read_tokens(step.text.path / f"{side}.words") for side in ("source", "target")]
    lengths = (min(map(len, pair)) for pair in zip(*sides, strict=True))
    write_lines(context.output / "links.txt", (" ".join(f"{n}-{n}" for n in range(length)) for length in lengths))


@pytest.fixture(scope="session")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("gpu")
    with contextlib.chdir(folder), pytest.MonkeyPatch.context() as patch:
        patch.setattr("synmt.stages.links.AlignWords.run", diagonal_links)
        patch.setattr("synmt.engine.job.version", lambda name: "any")  # a bare host lacks some libraries
        tiny_params(folder)
        write_model("t5", folder / "t5", [*lines(folder / "corpus/train.en"), *lines(folder / "corpus/train.de")])
        yield folder


def experiment_with(folder, name, **changes):
    params = tiny_params(folder, analysis={})
    network = {"size": 32, "dropout": 0.0, "learning_rate": 0.005, **SCHEDULE}
    params["defaults"] = {"transformer": network | {"feed_forward": 64}, "rnn": network, "finetune": SCHEDULE}
    parent = SYSTEMS[name].get("from", "transformer")
    params["systems"] = {parent: PARENTS[parent], name: SYSTEMS[name] | changes}
    return Experiment(params)


def made_on(device, experiment, name):
    """Makes this job anew on the device. What it reads is made on the CPU."""
    job = experiment.jobs[name]
    for parent in job.parents:
        experiment.make(parent.name)
    remove(experiment.store.folder(job.id))
    execute(JobSpec.of(job, Hardware(device=device)), experiment.store)
    return experiment.store.folder(job.id)


def report(job_folder):
    return json.loads((job_folder / "report.json").read_text())


def test_no_method_is_left_out():
    assert {entry["method"] for entry in (SYSTEMS | PARENTS).values()} == installed(METHODS).keys()


@pytest.mark.parametrize("precision", ["float32", "bfloat16"])
@pytest.mark.parametrize("name", SYSTEMS)
def test_training_reaches_the_loss_of_the_cpu(folder, name, precision):
    model = f"models/{name}/seed1"
    expected = report(experiment_with(folder, name).make(model))
    trained = made_on(DEVICE, experiment_with(folder, name, precision=precision), model)
    first_loss = json.loads((trained / "curve.json").read_text())[0]["valid_loss"]
    assert report(trained)["device"] == DEVICE
    assert report(trained)["valid_loss"] == pytest.approx(expected["valid_loss"], rel=0.02)
    assert report(trained)["valid_loss"] < 0.97 * first_loss


@pytest.mark.parametrize("name", SYSTEMS)
def test_an_interrupted_training_ends_where_an_unbroken_one_does(folder, monkeypatch, name):
    experiment = experiment_with(folder, name, **({} if "from" in SYSTEMS[name] else {"dropout": 0.1}))
    model, step = f"models/{name}/seed1", Optimizer.step
    unbroken = report(made_on(DEVICE, experiment, model))

    def failing_step(self):
        if self.training_step == 25:
            raise KeyboardInterrupt
        step(self)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Optimizer, "step", failing_step)
        made_on(DEVICE, experiment, model)
    resumed = made_on(DEVICE, experiment, model)
    assert "resuming after update 20" in (resumed / "log.txt").read_text()
    # A GPU adds some gradients in no fixed order.
    assert report(resumed)["valid_loss"] == pytest.approx(unbroken["valid_loss"], rel=0.002)


@pytest.mark.parametrize("name", SYSTEMS)
def test_search_finds_the_translations_of_the_cpu(folder, name):
    experiment, translations = experiment_with(folder, name), f"translations/{name}/seed1"
    expected = lines(made_on("cpu", experiment, translations) / "test.out")
    assert len(set(expected)) > 1
    assert lines(made_on(DEVICE, experiment, translations) / "test.out") == expected


def test_span_alignment_is_that_of_the_cpu(folder):
    experiment, probe = experiment_with(folder, "syntaligner-bi"), "alignment/syntaligner-bi/seed1"
    expected, found = (report(made_on(device, experiment, probe))["valid"]["after"] for device in ("cpu", DEVICE))
    assert found == pytest.approx(expected, abs=0.03)


def test_bert_links_words_as_on_the_cpu(tmp_path):
    write_bert(tmp_path / "bert")
    pairs = [("a b c".split(), "c a b".split()), ("d e".split(), "e".split())]
    expected, found = (BertAligner(tmp_path / "bert", device).align(pairs) for device in ("cpu", DEVICE))
    assert [pair.links for pair in found] == [pair.links for pair in expected]


@pytest.mark.skipif(DEVICE == "cpu", reason="it limits a GPU's memory")
def test_running_out_of_memory_names_the_setting(folder):
    experiment = experiment_with(folder, "transformer", size=1024, batch_tokens=4096)
    torch.cuda.empty_cache()
    torch.cuda.set_per_process_memory_fraction(2e8 / torch.cuda.get_device_properties(0).total_memory)
    try:
        with pytest.raises(SynmtError, match="lower `batch_tokens`"):
            made_on(DEVICE, experiment, "models/transformer/seed1")
    finally:
        torch.cuda.set_per_process_memory_fraction(1.0)
