"""A system's model: trained from random weights or from its parent's, or taken as it was published."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Self

from synmt.base.errors import SynmtError
from synmt.base.files import CURVE, LABELS, REPORT, TIMES, VOCABULARY, read_json, write_json
from synmt.config.systems import System, method_from_entry
from synmt.corpus.sets import SIDES
from synmt.engine.job import Context, Input, Job, Record, Report, Step
from synmt.models import adopt_model, create_model, load_model
from synmt.plugin.registry import add_plugins, plugin_folders
from synmt.stages import PluginStep, method_code, run_folder
from synmt.stages.arrays import SetArrays
from synmt.stages.download import FileFinder
from synmt.subwords.vocabulary import Vocabulary

if TYPE_CHECKING:
    from synmt.models.model import Model
    from synmt.training.distributed import Team
    from synmt.training.run import TrainingData


class Choice(Record):
    """Settings that are known only when tuning has ended."""

    report: Input  # of the step `choose`
    keys: list[str]  # those of the chosen settings that a system takes

    def values(self, report: Path | None = None) -> dict[str, Any]:
        """Outside a running job, give the path of the report."""
        chosen = read_json(report or self.report.path)["values"]
        return {key: chosen[key] for key in self.keys}


class Train(PluginStep):
    """Trains a model from random weights, and writes it with its learning curve."""

    version = 9
    libraries: ClassVar[tuple[str, ...]] = ("OpenNMT-py",)
    slow_imports = ("synmt.training.run",)

    train: SetArrays
    valid: SetArrays
    bpe: Input | None  # the vocabulary of a model that starts from random weights
    system: dict[str, Any]  # its method and settings
    network: dict[str, Any]  # the same of the ancestor that defines the network
    streams: list[str]  # those that the network reads
    seed: int
    parent: Input | None  # only in a fine-tuning
    pairs: int | None  # only for a subset of the training set
    choice: Choice | None  # only for a tuned system

    def keyed_settings(self) -> dict[str, Any]:
        return super().keyed_settings() | {"tuned_keys": self.choice.keys if self.choice else []}

    def settled(self) -> Self:
        system = self.system | (self.choice.values() if self.choice else {})
        network = self.network if self.parent else system
        return self.model_copy(update={"system": system, "network": network, "choice": None})

    def run(self, context: Context) -> Report:
        import torch

        from synmt.device import choose_device, explaining_memory
        from synmt.training.distributed import lead

        device = choose_device(context.device)
        step = self.settled()
        batch = "batch_sentences" if step.system.get("batch_sentences") else "batch_tokens"
        with (
            explaining_memory(f"lower `{batch}`, and raise `accumulate` by the same factor"),
            lead(context.processes, device, partial(step._follow, context, plugin_folders())) as team,
        ):
            return {"device": device.type, "torch": str(torch.__version__), **step._train(context, team)}

    def _follow(self, context: Context, plugins: list[Path], team: "Team") -> None:
        """What the other processes of a training on several devices do."""
        for folder in plugins:
            add_plugins(folder)
        self._train(context, team)

    def _train(self, context: Context, team: "Team") -> Report:
        from synmt.training.run import train

        data = self._data()
        parent_notes = read_json(self.parent.path / REPORT)["notes"] if self.parent else []
        return train(self._first_model(), method_from_entry(self.system), data, self.seed, context, team, parent_notes)

    def _data(self) -> "TrainingData":
        from synmt.training.run import TrainingData

        method = method_from_entry(self.system)
        labels: dict[str, list[str]] = {}
        for stream in method.training_streams():
            labels[stream] = self.train.training_vocabulary(stream).tokens
        if method.uses_spans:
            labels |= {side: Vocabulary.load(self.train.span_folder(side) / LABELS).tokens for side in SIDES}
        data = TrainingData(
            train=self.train.open(self.streams, training_streams=method.training_streams()),
            valid=self.valid.open(self.streams, training_streams=method.training_streams()),
            labels=labels,
            pairs=self.pairs,
        )
        check_size(self.pairs or 0, len(data.train.target))
        return data

    def _first_model(self) -> "Model":
        import torch

        torch.manual_seed(self.seed)
        network = method_from_entry(self.network)
        network.register()
        if self.parent:
            model = load_model(self.parent.path)
            if added := method_from_entry(self.system).streams()[1:]:
                model.add_features([len(self.train.vocabulary(stream)) for stream in added])
            return model
        assert self.bpe
        words = Vocabulary.load(self.bpe.path / VOCABULARY)
        sources = [words if stream == "words" else self.train.vocabulary(stream) for stream in network.streams()]
        return create_model(network.network([source.tokens for source in sources]), sources[0], words)


class Finetune(Train):
    """The same from another model's weights. It has a rule of its own, since that model is a job of `train`."""


class Adopt(Step):
    """Saves a published model with its prefix and language tags, in the form that its fine-tunings have too."""

    version = 3
    libraries = ("transformers",)
    slow_imports = ("transformers", "synmt.models.model")

    model: Input
    langs: list[str]
    prefix: str | None
    tags: list[str] | None

    def run(self, context: Context) -> Report:
        import torch

        model = adopt_model(self.model.path, self.langs, self.prefix, self.tags)
        model.save(context.output)
        write_json(context.output / CURVE, [])
        write_json(context.output / TIMES, {"training": 0})
        size = {"parameters": model.parameters, "training_parameters": model.parameters}
        return {"torch": str(torch.__version__), **size, "pairs": 0, "updates": 0, "notes": []}


def check_size(pairs: int, kept: int) -> None:
    """Refuses a training size that the corpus does not have."""
    if pairs > kept:
        raise SynmtError(
            f"training_sizes: {pairs:,} is more than the {kept:,} pairs that are left after cleaning and holding out. "
            "Write `all` to use all of them."
        )


class Material(NamedTuple):
    """What a system is trained on, and the model that it starts from if it is fine-tuned."""

    train: SetArrays
    valid: SetArrays
    bpe: Input | None
    parent: Job | None


def plan_training(system: System, seed: int, material: Material, choice: Choice | None) -> Job:
    """A system's model of one seed."""
    step = (Finetune if material.parent else Train)(
        train=material.train,
        valid=material.valid,
        bpe=material.bpe,
        system=system.entry(),
        network=system.root.entry(),
        streams=list(system.reader.method.streams()),
        seed=seed,
        parent=material.parent.output if material.parent else None,
        pairs=system.size if isinstance(system.size, int) else None,  # `all` is the same job as no size
        choice=choice,
    )
    settings = system.method.settings
    cost = round(settings.updates * settings.accumulate * settings.batch_tokens * system.method.relative_cost)
    name, labels = f"models/{run_folder(system, seed)}", {"system": system.name, "seed": seed}
    return Job(
        step, name, labels, method_code(system), system.root.method.libraries, devices=settings.accumulate, cost=cost
    )


def plan_adoption(system: System, seed: int, langs: list[str], files: FileFinder) -> Job:
    """The same job for every seed."""
    settings = system.method.settings
    model = files.model(settings.model, settings.revision, f"systems.{system.plain_name}.model")
    step = Adopt(model=model, langs=langs, prefix=settings.prefix, tags=settings.tags)
    return Job(step, f"models/{run_folder(system, seed)}", {"system": system.name, "seed": seed})
