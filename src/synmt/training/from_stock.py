"""`synmt finetune`: from a stock YAML and two files of trees to a checkpoint that stock OpenNMT-py loads."""

import logging
import random
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import ExitStack
from itertools import zip_longest
from pathlib import Path
from typing import TYPE_CHECKING, Any

import torch

from synmt.base.console import track
from synmt.base.errors import SynmtError, prefixed
from synmt.base.files import AUXILIARY, MODEL, checksum, locked, read_json, remove, write_json
from synmt.base.settings import validate
from synmt.corpus.lines import raw_lines
from synmt.corpus.sets import SIDES
from synmt.corpus.treebank import read_treebank
from synmt.device import choose_device
from synmt.engine.job import Context
from synmt.models import read_stock_training
from synmt.models.codec import Codec
from synmt.opennmt.batches import Examples
from synmt.plugin.method import Method
from synmt.plugin.registry import METHODS, find_method, plugin_fingerprint
from synmt.plugin.settings import FineTuning, WithTrees, tree_settings
from synmt.subwords.arrays import Rows, row_writer
from synmt.subwords.streams import stream_row
from synmt.subwords.vocabulary import SPECIALS, GrowingVocabulary
from synmt.training.distributed import Team
from synmt.training.run import TrainingData, train
from synmt.training.trainer import Checkpoints
from synmt.trees.noise import altered

if TYPE_CHECKING:
    from synmt.models.stock.options import StockTraining

log = logging.getLogger(__name__)

_MANY_UNKNOWN = 0.05  # of a side's tokens


def finetune(config: Path, trees: tuple[Path, Path], method_name: str, overrides: Mapping[str, Any]) -> None:
    """Writes `SAVE_MODEL_step_N.pt`, resuming an interrupted run. `overrides` are the settings of `--set`."""
    stock = read_stock_training(config)
    outputs = {MODEL: stock.output, AUXILIARY: stock.output.with_suffix(".auxiliary")}
    _refuse_existing(outputs)
    method = _method(method_name, stock.settings(), overrides)
    seed = max(stock.options.seed, 0)
    settings = {"method": method_name, **method.settings.model_dump(mode="json", exclude_none=True), "seed": seed}
    log.info("settings: %s", ", ".join(f"{key} {value}" for key, value in settings.items()))
    recipe = settings | stock.recipe() | {"the method's code": plugin_fingerprint(METHODS, method_name)}
    readers = {}
    for side, path in zip(SIDES, trees, strict=True):
        if method.uses_spans:
            readers[side] = _TreeReader(path, tree_settings(method.settings))
            recipe[f"the {side} trees"] = checksum(path)
    device = choose_device("cuda" if stock.options.gpu_ranks else "cpu")

    folder = stock.output.with_suffix(".unfinished")
    with locked(folder / "lock"):
        _check_resumption(folder, recipe)
        valid_set = _examples(stock, "valid", {}, folder)
        train_set = _examples(stock, "train", readers, folder)
        data = TrainingData(train_set, valid_set, {side: reader.labels.tokens for side, reader in readers.items()})
        torch.manual_seed(seed)
        train(stock.model, method, data, seed, Context(folder, folder, device.type), Team(device), notes=[])
        _refuse_existing(outputs)
        for name, path in outputs.items():
            if (folder / name).exists():
                log.info("wrote %s", (folder / name).rename(path))
    remove(folder)


def _method(name: str, from_yaml: Mapping[str, Any], overrides: Mapping[str, Any]) -> Method[Any]:
    kind = find_method(name, "--method")
    if not issubclass(kind.Settings, FineTuning) or kind.architecture not in (None, "Transformer"):
        raise SynmtError(f"--method: `{name}` does not fine-tune a Transformer.")
    for key in overrides.keys() & {*from_yaml, "batch_tokens", "batch_sentences", "trees", "parser", "optimizer"}:
        raise SynmtError(f"--set {key}: this comes from the YAML, the checkpoint or --trees. Change it there.")
    method = kind(validate(kind.Settings, {"average": 1, "precision": "float32", **from_yaml, **overrides}, name))
    if method.uses_span_pairs() or method.uses_word_numbers() or method.training_streams() or method.streams()[1:]:
        raise SynmtError(
            f"With these settings `{name}` needs word alignments or streams, which are available only in an "
            "experiment folder."
        )
    return method


def _refuse_existing(outputs: Mapping[str, Path]) -> None:
    """Nothing is ever overwritten, not even a dangling link."""
    for path in outputs.values():
        if path.exists() or path.is_symlink():
            raise SynmtError(f"{path} exists already. Choose another `save_model`, or move that file.")


def _check_resumption(folder: Path, recipe: Mapping[str, Any]) -> None:
    before = read_json(folder / "recipe.json") if Checkpoints(folder).exist() else recipe
    if changes := sorted(key for key in {*before, *recipe} if before.get(key) != recipe.get(key)):
        raise SynmtError(
            f"{folder} holds an interrupted run, and since then these have changed: {', '.join(changes)}. "
            "Change them back to resume it, or delete that folder to start again."
        )
    write_json(folder / "recipe.json", recipe)


class _TreeReader:
    """One side's trees, taken in step with its lines. A blank line has none."""

    def __init__(self, path: Path, settings: WithTrees) -> None:
        self.labels = GrowingVocabulary(SPECIALS)
        self._path = path
        self._settings = settings
        self._trees = enumerate(read_treebank(path), 1)
        self._rng = random.Random(0)  # the same sentences go unparsed on both sides

    def spans(self, codec: Codec, side: str, line: str) -> list[int]:
        is_unparsed = self._rng.random() < self._settings.unparsed
        if not line.strip():
            return []
        number, tree = next(self._trees, (0, None))
        if tree is None:
            raise SynmtError(f"{self._path} has no tree left for it. Each training line needs one, in order.")
        try:
            sentence = codec.encode(side, line, tree.words)
        except ValueError as error:
            raise SynmtError(
                f"it does not fit tree {number} of {self._path}: {error}.\n"
                f"  line:   {line}\n"
                f"  leaves: {' '.join(tree.words)}\n"
                "Each training line needs its own tree, in order. For a line with no parse, write "
                "(FLAT (XX word) (XX word) ...)."
            ) from None
        tree = altered(tree, self._settings.tree_noise, self._settings.binarize)
        return [] if is_unparsed else stream_row("spans", tree, sentence, self.labels)

    def check_finished(self) -> None:
        if left := next(self._trees, None):
            raise SynmtError(f"{self._path} has more trees than there are training lines: tree {left[0]} has no line.")


def _examples(stock: "StockTraining", name: str, readers: Mapping[str, _TreeReader], folder: Path) -> Examples:
    """Writes a set's arrays into the folder, and maps them."""
    counts: Counter[str] = Counter()
    stems = {array: folder / f"{name}.{array}" for array in (*SIDES, *(f"{side}_spans" for side in readers))}
    with ExitStack() as stack:
        write_row = {array: stack.enter_context(row_writer(stem)) for array, stem in stems.items()}
        for paths, longest in stock.corpora[name]:
            for rows in track(_rows(paths, stock.codec, readers), None, "pairs read"):
                fits = all(0 < len(rows[side]) <= most for side, most in zip(SIDES, longest, strict=True))
                counts["kept" if fits else "dropped"] += 1
                for array in rows if fits else ():
                    write_row[array](rows[array])
                    counts.update({array: len(rows[array]), f"unknown {array}": rows[array].count(stock.codec.unknown)})
    for reader in readers.values():
        reader.check_finished()
    if not counts["kept"]:
        raise SynmtError(f"The {name} corpus has no pair left once blank and overlong ones are dropped.")
    log.info("%s: %s pairs; %s blank or too long", name, f"{counts['kept']:,}", f"{counts['dropped']:,}")
    for side in SIDES:
        if (share := counts[f"unknown {side}"] / counts[side]) > _MANY_UNKNOWN:
            fault = f"{name}: {share:.0%} of the {side}'s tokens are not in the model's vocabulary."
            log.warning("WARNING: %s Is it segmented as the model's own data was?", fault)
    arrays = {array: Rows.open(stem) for array, stem in stems.items()}
    source = arrays.pop("source")
    return Examples(source, [source], arrays.pop("target"), arrays)


def _rows(paths: tuple[Path, Path], codec: Codec, readers: Mapping[str, _TreeReader]) -> Iterator[dict[str, list[int]]]:
    """Each pair's row of every array. Lines are not normalised, or they might no longer match the vocabulary."""
    for number, lines in enumerate(zip_longest(*map(raw_lines, paths)), 1):
        if None in lines:
            raise SynmtError(
                f"line {number}: {paths[lines.index(None)]} has ended. Both sides need one sentence per line."
            )
        rows = {}
        for side, path, line in zip(SIDES, paths, lines, strict=True):
            with prefixed(f"{path}, line {number}"):
                rows[side] = codec.encode(side, line, ()).ids
                if side in readers:
                    rows[f"{side}_spans"] = readers[side].spans(codec, side, line)
        yield rows
