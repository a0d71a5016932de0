"""From a stock YAML, its checkpoint and two tree files to a checkpoint that stock OpenNMT-py loads."""

import logging
from argparse import Namespace
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from copy import deepcopy
from pathlib import Path
from typing import Any

import torch

from synmt.base.errors import SynmtError, prefixed
from synmt.base.files import checksum, locked, read_json, remove, write_json
from synmt.corpus.sets import SIDES
from synmt.device import choose_device
from synmt.finetune.config import check_options, choose_method, read_corpora, stock_settings
from synmt.finetune.corpus import Corpus, SpanReader, write_arrays
from synmt.opennmt.auxiliary import Setup
from synmt.opennmt.batches import Examples
from synmt.opennmt.model import Model, save_auxiliary
from synmt.opennmt.stock.checkpoint import build_model, load_stock, save_stock
from synmt.opennmt.stock.options import Schedule, read_options
from synmt.opennmt.training.distributed import Team
from synmt.opennmt.training.trainer import Checkpoints, Trainer
from synmt.plugin.method import Method
from synmt.plugin.registry import METHODS, plugin_fingerprint
from synmt.plugin.settings import tree_settings
from synmt.subwords.arrays import Rows

log = logging.getLogger(__name__)

Corpora = Mapping[str, Sequence[Corpus]]

_LABELS = "labels.json"


def finetune(config: Path, trees: tuple[Path, Path], method_name: str, overrides: Mapping[str, Any]) -> None:
    """Writes `SAVE_MODEL_step_N.pt`, resuming an interrupted run. `overrides` are the settings of `--set`."""
    with prefixed(config):
        options = read_options(config)
        check_options(options)
        corpora, device = read_corpora(options), _device(options)
    output = Path(f"{options.save_model}_step_{options.train_steps}.pt")
    outputs = [output, output.with_suffix(".auxiliary")]
    refuse_existing(outputs)
    model, schedule = _parent(options)
    with prefixed(config):
        stock = stock_settings(options, schedule)
    method = choose_method(method_name, stock, overrides)
    tree_files = dict(zip(SIDES, trees, strict=True)) if method.uses_spans else {}
    seed = max(options.seed, 0)

    settings = {"method": method_name, **method.settings.model_dump(mode="json"), "seed": seed}
    settings |= {name: getattr(model.options, name)[0] for name in ("dropout", "attention_dropout")}
    _log_settings(settings, schedule)
    recipe = settings | schedule.recipe() | _inputs(options, corpora, tree_files)
    recipe["the method's code"] = plugin_fingerprint(METHODS, method_name)
    with workspace(outputs, recipe) as folder:
        if not Checkpoints(folder).exist():
            _prepare(folder, corpora, tree_files, model, method)
        torch.manual_seed(seed)
        model.network.to(device)
        labels = read_json(folder / _LABELS)
        # Validation lines have no trees, so the objective gets no batch of them to measure.
        auxiliary = method.auxiliary(Setup(model.network, labels, [], device))
        initial = deepcopy(auxiliary.to(device).state_dict()) if auxiliary else {}
        train, valid = _examples(folder / "train", list(tree_files)), _examples(folder / "valid", [])
        trainer = Trainer(model, method.settings, auxiliary, train, valid, seed, folder, Team(device))
        schedule.continue_in(trainer.optim)
        trainer.run()
        trainer.finish()
        save_stock(folder / output.name, model, schedule.options, schedule.final_state(trainer.optim, model.network))
        if auxiliary:
            save_auxiliary(folder / outputs[1].name, auxiliary, initial, labels)
    log.info("wrote %s", " and ".join(str(path) for path in outputs if path.exists()))


def _device(options: Namespace) -> torch.device:
    if options.gpu_ranks and not torch.cuda.is_available():
        raise SynmtError(f"`gpu_ranks` asks for a GPU, and torch {torch.__version__} finds none. Remove it for CPU.")
    if len(options.gpu_ranks) > 1:
        log.warning("one GPU takes the batches of all %d `gpu_ranks`", len(options.gpu_ranks))
    return choose_device("cuda" if options.gpu_ranks else "cpu")


def _parent(options: Namespace) -> tuple[Model, Schedule]:
    with prefixed(options.train_from):
        checkpoint = load_stock(Path(options.train_from))
        model = build_model(checkpoint, options)
        schedule = Schedule.after(checkpoint, options, model.network)
    model.updates = schedule.step
    return model, schedule


def _log_settings(settings: Mapping[str, Any], schedule: Schedule) -> None:
    unused = {"learning_rate", "warmup", "decay", "trees"}
    if settings["batch_sentences"]:
        unused.add("batch_tokens")
    shown = (f"{key} {value}" for key, value in settings.items() if key not in unused and value is not None)
    log.info("settings: %s", ", ".join(shown))
    log.info("%s", schedule.describe(settings["updates"]))


def _inputs(options: Namespace, corpora: Corpora, tree_files: Mapping[str, Path]) -> dict[str, Any]:
    for path in tree_files.values():
        if not path.exists():
            raise SynmtError(f"--trees: {path} is not a file.")
    inputs: dict[str, Any] = {"train_from": checksum(Path(options.train_from))}
    for name, parts in corpora.items():
        inputs[f"the {name} corpus"] = [[*map(checksum, part.paths), *map(str, part.longest)] for part in parts]
    if options.override_opts:
        inputs["the YAML, with override_opts"] = checksum(Path(options.config))
    return inputs | {f"the {side} trees": checksum(path) for side, path in tree_files.items()}


def _prepare(folder: Path, corpora: Corpora, tree_files: Mapping[str, Path], model: Model, method: Method[Any]) -> None:
    vocabularies = {"source": model.vocabulary("src"), "target": model.vocabulary("tgt")}
    readers = {side: SpanReader(path, tree_settings(method.settings)) for side, path in tree_files.items()}
    write_arrays(folder / "valid", corpora["valid"], vocabularies, {})
    write_arrays(folder / "train", corpora["train"], vocabularies, readers)
    write_json(folder / _LABELS, {side: list(reader.labels) for side, reader in readers.items()})


def _examples(folder: Path, parsed: Sequence[str]) -> Examples:
    source, target = Rows.open(folder / "source"), Rows.open(folder / "target")
    spans = {f"{side}_spans": Rows.open(folder / f"{side}_spans") for side in parsed}
    return Examples(source, [source], target, spans)


def refuse_existing(outputs: Sequence[Path]) -> None:
    """Nothing is ever overwritten, not even a dangling link."""
    for path in outputs:
        if path.exists() or path.is_symlink():
            raise SynmtError(f"{path} exists already. Choose another `save_model`, or move that file.")


@contextmanager
def workspace(outputs: Sequence[Path], recipe: Mapping[str, Any]) -> Iterator[Path]:
    """The block writes its outputs into the folder, under their own names. The folder outlives a failure."""
    folder = outputs[0].with_suffix(".unfinished")
    record = folder / "recipe.json"
    with locked(folder / "lock"):
        refuse_existing(outputs)
        if Checkpoints(folder).exist():
            before = read_json(record)
            changes = sorted(key for key in {*before, *recipe} if before.get(key) != recipe.get(key))
            if changes:
                raise SynmtError(
                    f"{folder} holds an interrupted run, and since then these have changed: {', '.join(changes)}. "
                    "Change them back to resume it, or delete that folder to start again."
                )
        else:
            write_json(record, recipe)
        yield folder
        refuse_existing(outputs)
        for path in outputs:
            if (folder / path.name).exists():
                (folder / path.name).rename(path)
    remove(folder)
