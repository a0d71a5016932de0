"""Training a system from random weights or from its parent's."""

from copy import deepcopy
from functools import partial
from pathlib import Path

import torch

from synmt.config.systems import method_from_entry
from synmt.corpus.sets import SIDES
from synmt.device import choose_device
from synmt.files import read_json, write_json
from synmt.layout import AUXILIARY, CHOICES, CURVE, LABELS, MODEL, REPORT, VOCABULARY
from synmt.opennmt.aligner import Aligner
from synmt.opennmt.auxiliary import Setup
from synmt.opennmt.batches import validation_batches
from synmt.opennmt.model import Model, save_auxiliary
from synmt.opennmt.team import Team, lead
from synmt.opennmt.trainer import Trainer
from synmt.plugin.registry import add_plugins, plugin_folders
from synmt.steps.arrays import open_examples
from synmt.steps.task import Report, Task
from synmt.subwords.vocabulary import Vocabulary


def train(task: Task) -> Report:
    device = choose_device(task.device)
    with lead(task.processes, device, partial(_follow, task, plugin_folders())) as team:
        return {"device": device.type, "torch": str(torch.__version__), **_train(task, team)}


def _follow(task: Task, plugins: list[Path], team: Team) -> None:
    for folder in plugins:
        add_plugins(folder)
    _train(task, team)


def _train(task: Task, team: Team) -> Report:
    method, seed = method_from_entry(task.settings["system"]), task.settings["seed"]
    torch.manual_seed(seed)
    model = _model(task)
    model.network.to(team.device)
    streams = method_from_entry(task.settings["network"]).streams()
    examples, valid = (open_examples(task, name, streams) for name in ("train", "valid"))
    labels = {
        side: Vocabulary.load(task.inputs[f"train.{side}_spans"] / LABELS).tokens for side in SIDES if method.uses_spans
    }
    validation = validation_batches(valid, method.settings.batch_tokens, team.device)
    auxiliary = method.auxiliary(Setup(model.network, labels, validation, team.device))
    initial = deepcopy(auxiliary.to(team.device).state_dict()) if auxiliary else {}

    def keep_choices(update: int) -> None:
        if auxiliary and method.aligns_spans:
            write_json(task.scratch / f"choices-{update}.json", Aligner(model, auxiliary).choices(valid, update), None)

    trainer = Trainer(model, method.settings, auxiliary, examples, valid, seed, task.scratch, team, keep_choices)
    trainer.run()
    if not team.leads:
        return {}
    report = trainer.finish(read_json(task.inputs["parent"] / REPORT)["notes"] if "parent" in task.inputs else [])
    model.save(task.output / MODEL)
    write_json(task.output / CURVE, trainer.history)
    if auxiliary:
        save_auxiliary(task.output / AUXILIARY, auxiliary, initial, labels)
    if method.aligns_spans:
        updates = [record["update"] for record in trainer.history]
        write_json(task.output / CHOICES, {n: read_json(task.scratch / f"choices-{n}.json") for n in updates}, None)
    return report


def _model(task: Task) -> Model:
    network = method_from_entry(task.settings["network"])
    network.register()
    if "parent" in task.inputs:
        return Model.load(task.inputs["parent"] / MODEL)
    words = Vocabulary.load(task.inputs["bpe"] / VOCABULARY)
    sources = [
        words if stream == "words" else Vocabulary.load(task.inputs["train.parse"] / f"{stream}.vocab")
        for stream in network.streams()
    ]
    return Model.create(network.network([source.tokens for source in sources]), sources[0], words)
