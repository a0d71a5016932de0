"""Time to quality: the CPU time in which synmt reaches the best validation BLEU of a tuned `onmt_train`.

Both train the same Transformer on the same 5,000 Tanaka pairs, with three trials of the learning rate each.
Both are scored by synmt's greedy search, and neither the start-up nor the scoring is timed.
"""

import logging
import os
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import chdir
from itertools import chain
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple
from unittest.mock import patch

import torch
import yaml
from onmt.bin.train import _get_parser
from onmt.bin.train import train as onmt_train
from onmt.trainer import Trainer as StockTrainer

from benchmarks.speed import material
from benchmarks.speed.stock_config import onmt_config
from benchmarks.speed.turns import ROOT
from synmt.base.files import VOCABULARY
from synmt.config.systems import method_from_entry
from synmt.corpus.sets import SIDES
from synmt.engine.store import MANIFEST
from synmt.models import create_model
from synmt.models.model import Model
from synmt.opennmt.batches import Examples
from synmt.plugin.method import Method
from synmt.subwords.arrays import Rows
from synmt.subwords.vocabulary import Vocabulary
from synmt.training.distributed import Team
from synmt.training.trainer import Trainer, greedy_bleu

_FOLDER = ROOT / "runs" / "bench-quality"
_VOCABULARY = material.artifact("bpe") / VOCABULARY
_MODEL = {"method": "transformer", "size": 64, "dropout": 0.1, "attention_dropout": 0.0, "max_grad_norm": 1.0}
_STOCK = _MODEL | {"updates": 3500, "warmup": 400}  # OpenNMT-py has no linear decay
_OURS = _MODEL | {"updates": 900, "warmup": 60, "decay": "linear"}
_STOCK_RATES = (0.002, 0.004, 0.008)
_OUR_RATES = (0.005, 0.01, 0.02)
_STOCK_INTERVAL = 250  # updates between two scores
_OUR_INTERVAL = 100


class Checkpoint(NamedTuple):
    learning_rate: float
    update: int
    seconds: float  # of the CPU, for training up to here
    bleu: float


def race() -> tuple[Checkpoint | None, Checkpoint]:
    """Our earliest checkpoint that is as good as the peer's best, if any is, and the peer's best."""
    data = {"corpus": "tanaka", "langs": ["en", "ja"], "tokenizer": "none", "held_out": 20, "excerpts": {"train": 5020}}
    params = {"data": data, "subwords": {"merges": 2000}, "systems": {"transformer": _OURS}}
    material.write_experiment(_FOLDER, params)
    with chdir(_FOLDER), patch.dict(os.environ, material.environment(allocator=True)):
        wanted = [material.artifact(name) / MANIFEST for name in ("bpe", "subwords/train", "subwords/valid")]
        material.snakemake(*wanted, "--cores", "all")
        with ProcessPoolExecutor(2, get_context("spawn"), max_tasks_per_child=1) as pool:
            stock_trials = pool.map(_train_stock, _STOCK_RATES)
            our_trials = pool.map(_train_ours, _OUR_RATES)
            stock = [checkpoint for trial in stock_trials for checkpoint in trial]
            ours = [checkpoint for trial in our_trials for checkpoint in trial]
    for name, checkpoints in (("onmt_train", stock), ("synmt", ours)):
        for rate in dict.fromkeys(checkpoint.learning_rate for checkpoint in checkpoints):
            curve = [f"{point.bleu:.1f}" for point in checkpoints if point.learning_rate == rate]
            print(f"{name} at a learning rate of {rate}: validation BLEU {', '.join(curve)}")
    best = max(stock, key=lambda checkpoint: checkpoint.bleu)
    as_good = [checkpoint for checkpoint in ours if checkpoint.bleu >= best.bleu]
    return min(as_good, key=lambda checkpoint: checkpoint.seconds, default=None), best


def _train_ours(rate: float) -> list[Checkpoint]:
    torch.manual_seed(1)
    settings = _method(_OURS, rate).settings
    with TemporaryDirectory() as scratch:
        data = _examples("train"), _examples("valid")
        trainer = Trainer(_new_model(), settings, None, *data, 1, Path(scratch), Team(torch.device("cpu")))
        return _watch(Trainer, trainer.run, rate, _OUR_INTERVAL)


def _train_stock(rate: float) -> list[Checkpoint]:
    subwords = {name: material.artifact(f"subwords/{name}") for name in ("train", "valid")}
    with TemporaryDirectory() as scratch:
        config = onmt_config(_method(_STOCK, rate).settings, subwords, _VOCABULARY, Path(scratch))
        path = Path(scratch, "stock.yaml")
        path.write_text(yaml.safe_dump(config | {"attention_dropout": [0.0]}))
        options = _get_parser().parse_args(["-config", str(path), "-seed", "1"])
        logging.disable(logging.INFO)
        return _watch(StockTrainer, lambda: onmt_train(options), rate, _STOCK_INTERVAL)


def _watch(trainer_class: type, train: Callable[[], None], rate: float, interval: int) -> list[Checkpoint]:
    """Trains, and scores a copy of the weights at each interval. Both loops draw their updates from one method."""
    draw, step = trainer_class._accum_batches, trainer_class._gradient_accumulation
    copy, valid = _new_model(), _examples("valid")
    checkpoints: list[Checkpoint] = []
    untimed = 0.0
    updates = 0

    def draw_and_start_the_clock(*arguments: object) -> Iterator[Any]:
        nonlocal untimed
        batches = draw(*arguments)
        first = next(batches)
        untimed = time.process_time()
        return chain([first], batches)

    def step_and_score(trainer: Any, *arguments: object) -> None:
        nonlocal untimed, updates
        step(trainer, *arguments)
        updates += 1
        if updates % interval == 0:
            stopped = time.process_time()
            torch.nn.Module.load_state_dict(copy.network, trainer.model.state_dict())
            checkpoints.append(Checkpoint(rate, updates, stopped - untimed, greedy_bleu(copy, valid)))
            untimed += time.process_time() - stopped

    with patch.multiple(trainer_class, _accum_batches=draw_and_start_the_clock, _gradient_accumulation=step_and_score):
        train()
    return checkpoints


def _method(entry: dict[str, Any], rate: float) -> Method[Any]:
    return method_from_entry(entry | {"learning_rate": rate, "validate_every": entry["updates"]})


def _new_model() -> Model:
    words = Vocabulary.load(_VOCABULARY)
    return create_model(method_from_entry(_MODEL).network([words.tokens]), words, words)


def _examples(name: str) -> Examples:
    source, target = (Rows.open(material.artifact(f"subwords/{name}") / side) for side in SIDES)
    return Examples(source, [source], target, {})
