"""Training a system, from random weights or from its parent's."""

from copy import deepcopy
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from synmt.base.errors import SynmtError
from synmt.base.files import (
    AUXILIARY,
    CHOICES,
    CURVE,
    LABELS,
    MODEL,
    PUBLISHED,
    REPORT,
    VOCABULARY,
    read_json,
    write_json,
)
from synmt.config.systems import System, method_from_entry
from synmt.corpus.sets import SIDES
from synmt.engine.job import Context, Input, Job, Report
from synmt.plugin.registry import add_plugins, plugin_folders
from synmt.stages import PluginStep, libraries_of, method_code, run_folder
from synmt.stages.arrays import SetArrays
from synmt.subwords.streams import PARSES
from synmt.subwords.vocabulary import Vocabulary

if TYPE_CHECKING:
    from synmt.opennmt.model import AnyModel
    from synmt.opennmt.training.distributed import Team


class Train(PluginStep):
    """Trains a model from random weights, and writes it with its learning curve."""

    version = 7
    libraries = ("OpenNMT-py",)
    slow_imports = ("synmt.opennmt.training.trainer",)

    train: SetArrays
    valid: SetArrays
    bpe: Input | None  # None for a published model
    system: dict[str, Any]  # its method and settings
    network: dict[str, Any]  # the same of the ancestor that defines the network
    seed: int
    parent: Input | None  # only in a fine-tuning
    pairs: int | None = None  # only for a subset of the training set

    def run(self, context: Context) -> Report:
        import torch

        from synmt.device import choose_device, explaining_memory
        from synmt.opennmt.training.distributed import lead

        device = choose_device(context.device)
        batch = "batch_sentences" if self.system.get("batch_sentences") else "batch_tokens"
        with (
            explaining_memory(f"lower `{batch}`, and raise `accumulate` by the same factor"),
            lead(context.processes, device, partial(self._follow, context, plugin_folders())) as team,
        ):
            return {"device": device.type, "torch": str(torch.__version__), **self._train(context, team)}

    def _follow(self, context: Context, plugins: list[Path], team: "Team") -> None:
        """What the other processes of a training on several devices do."""
        for folder in plugins:
            add_plugins(folder)
        self._train(context, team)

    def _train(self, context: Context, team: "Team") -> Report:
        import torch

        from synmt.opennmt.aligner import Aligner
        from synmt.opennmt.auxiliary import Setup
        from synmt.opennmt.batches import validation_batches
        from synmt.opennmt.model import save_auxiliary
        from synmt.opennmt.training.trainer import Trainer

        method, network, scratch = method_from_entry(self.system), method_from_entry(self.network), context.scratch
        torch.manual_seed(self.seed)
        network.register()
        model = self._first_model()
        model.network.to(team.device)
        train = self.train.open(network.streams(), training_streams=method.training_streams())
        valid = self.valid.open(network.streams(), training_streams=method.training_streams())
        labels: dict[str, list[str]] = {}
        for stream in method.training_streams():
            labels[stream] = self.train.training_vocabulary(stream).tokens
        if method.uses_spans:
            labels |= {side: Vocabulary.load(self.train.span_folder(side) / LABELS).tokens for side in SIDES}
        validation = validation_batches(valid, method.settings.batch_tokens, team.device)
        auxiliary = method.auxiliary(Setup(model.network, labels, validation, team.device))
        initial = deepcopy(auxiliary.to(team.device).state_dict()) if auxiliary else {}

        def keep_choices(update: int) -> None:
            if auxiliary and method.aligns_spans:
                write_json(scratch / f"choices-{update}.json", Aligner(model, auxiliary).choices(valid, update), None)

        if self.pairs:
            check_size(self.pairs, len(train.target))
        trainer = Trainer(
            model, method.settings, auxiliary, train, valid, self.seed, scratch, team, keep_choices, self.pairs
        )
        trainer.run(context.board)
        if not team.leads:
            return {}
        report = trainer.finish(read_json(self.parent.path / REPORT)["notes"] if self.parent else [])
        model.save(context.output / (MODEL if self.bpe else PUBLISHED))
        write_json(context.output / CURVE, trainer.history)
        if auxiliary:
            save_auxiliary(context.output / AUXILIARY, auxiliary, initial, labels)
        if method.aligns_spans:
            updates = [record["update"] for record in trainer.history]
            choices = {update: read_json(scratch / f"choices-{update}.json") for update in updates}
            write_json(context.output / CHOICES, choices, None)
        return report

    def _first_model(self) -> "AnyModel":
        from synmt.opennmt.model import Model, load_model

        if self.parent:
            return load_model(self.parent.path)
        assert self.bpe
        network, words = method_from_entry(self.network), Vocabulary.load(self.bpe.path / VOCABULARY)
        sources = [words if stream == "words" else self.train.vocabulary(stream) for stream in network.streams()]
        return Model.create(network.network([source.tokens for source in sources]), sources[0], words)


class Finetune(Train):
    """The same from another model's weights. It has a rule of its own, since that model is a job of `train`."""


def check_size(pairs: int, kept: int) -> None:
    """Refuses a training size that the corpus does not have."""
    if pairs > kept:
        raise SynmtError(
            f"training_sizes: {pairs:,} is more than the {kept:,} pairs that are left after cleaning and holding out. "
            "Write `all` for those."
        )


def plan_training(
    system: System, seed: int, train: SetArrays, valid: SetArrays, bpe: Input | None, parent: Job | None
) -> Job:
    """A system's model of one seed. `parent` is the model that it starts from, if it is fine-tuned."""
    kind, weights = (Finetune, parent.output) if parent else (Train, None)
    entry, network = system.entry(), system.root.entry()
    subset = {"pairs": system.size} if isinstance(system.size, int) else {}  # `all` is the same job as no size
    step = kind(train=train, valid=valid, bpe=bpe, system=entry, network=network, seed=seed, parent=weights, **subset)
    settings = system.method.settings
    has_parse = any(stream in PARSES for stream in (*system.sources, *system.method.training_streams()))
    tokens = settings.updates * settings.accumulate * settings.batch_tokens * (2 if has_parse else 1)
    name, labels = f"models/{run_folder(system, seed)}", {"system": system.name, "seed": seed}
    return Job(step, name, labels, method_code(system), libraries_of(system), devices=settings.accumulate, cost=tokens)
