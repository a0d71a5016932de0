"""One whole training, from a model and its data to the files that it leaves."""

from collections.abc import Sequence
from copy import deepcopy
from typing import Any, NamedTuple

from synmt.alignment.aligner import Aligner
from synmt.base.files import AUXILIARY, CHOICES, CURVE, TIMES, read_json, write_json
from synmt.engine.job import Context, Report
from synmt.models.model import Model
from synmt.models.tensors import save_pickle
from synmt.opennmt.auxiliary import FORMAT, Setup
from synmt.opennmt.batches import Examples, validation_batches
from synmt.plugin.method import Method
from synmt.training.distributed import Team
from synmt.training.trainer import Trainer


class TrainingData(NamedTuple):
    """The validation set may lack the trees that only an auxiliary loss reads."""

    train: Examples
    valid: Examples
    labels: dict[str, list[str]]  # as in `Setup`
    pairs: int | None = None  # only for a random subset of the training set


def train(
    model: Model, method: Method[Any], data: TrainingData, seed: int, context: Context, team: Team, notes: Sequence[str]
) -> Report:
    """It resumes from the scratch folder. `notes` are those on the training of the model's parent."""
    model.network.to(team.device)
    has_trees = data.valid.spans.keys() == data.train.spans.keys()
    validation = validation_batches(data.valid, method.settings.batch_tokens, team.device) if has_trees else []
    auxiliary = method.auxiliary(Setup(model.network, data.labels, validation, team.device))
    initial = deepcopy(auxiliary.to(team.device).state_dict()) if auxiliary else {}
    aligner = Aligner(model, auxiliary) if auxiliary and method.aligns_spans and has_trees else None

    def keep_choices(update: int) -> None:
        if aligner:
            write_json(context.scratch / f"choices-{update}.json", aligner.choices(data.valid, update), None)

    trainer = Trainer(
        model, method.settings, auxiliary, data.train, data.valid, seed, context.scratch, team, keep_choices, data.pairs
    )
    trainer.run(context.board)
    if not team.leads:
        return {}
    report = trainer.finish(notes)
    model.save(context.output)
    write_json(context.output / CURVE, trainer.history)
    write_json(context.output / TIMES, {"training": trainer.seconds})
    if auxiliary:
        saved = {"format": FORMAT, "state": auxiliary.cpu().state_dict(), "initial": initial, "labels": data.labels}
        save_pickle(saved, context.output / AUXILIARY)
    if aligner:
        updates = [record["update"] for record in trainer.history]
        choices = {update: read_json(context.scratch / f"choices-{update}.json") for update in updates}
        write_json(context.output / CHOICES, choices, None)
    return report
