"""Training a system from random weights or from its parent's."""

import torch

from synmt.config.systems import method_from_entry
from synmt.corpus.sets import SIDES
from synmt.device import choose_device
from synmt.opennmt.auxiliary import Setup
from synmt.opennmt.batches import TrainingBatches, validation_batches
from synmt.opennmt.model import MODEL, Model
from synmt.opennmt.trainer import Trainer
from synmt.steps.examples import open_examples
from synmt.steps.task import VOCABULARY, Report, Task
from synmt.subwords.vocabulary import Vocabulary


def train(task: Task) -> Report:
    method, network = method_from_entry(task.settings["system"]), method_from_entry(task.settings["network"])
    seed, settings, streams = task.settings["seed"], method.settings, network.streams()
    device = choose_device(task.device)
    torch.manual_seed(seed)
    network.register()
    if "parent" in task.inputs:
        model = Model.load(task.inputs["parent"] / MODEL)
    else:
        words = Vocabulary.load(task.inputs["bpe"] / VOCABULARY)
        sources = [
            words if stream == "words" else Vocabulary.load(task.inputs["train.parse"] / f"{stream}.vocab")
            for stream in streams
        ]
        model = Model.create(network.network([len(source) for source in sources]), sources[0], words)
    model.network.to(device)

    # The order depends on the seed and on the updates so far alone: a method and its control see the same batches.
    batches = TrainingBatches(
        open_examples(task, "train", streams), settings.batch_tokens, (seed, model.updates), device
    )
    valid = open_examples(task, "valid", streams)
    labels = {
        side: Vocabulary.load(task.inputs[f"train.{side}_spans"] / "labels.vocab").tokens
        for side in SIDES
        if method.uses_spans
    }
    with torch.random.fork_rng():  # its dropout masks, too, are then its control's
        auxiliary = method.auxiliary(
            Setup(model.network, labels, validation_batches(valid, settings.batch_tokens, device), device)
        )
    trainer = Trainer(model, settings, auxiliary, valid, task.scratch)
    return {"device": device.type, **trainer.run(batches, task.output)}
