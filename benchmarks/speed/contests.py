"""Who is timed beside whom."""

import json
import os
import sys
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from benchmarks.speed.material import EXPORTED, SCRATCH, with_settings
from benchmarks.speed.scaling import measure_scaling
from benchmarks.speed.stock_config import eole_config, onmt_config
from benchmarks.speed.turns import Contender, Timing, on_cores
from synmt.config.load import read_config
from synmt.files import remove
from synmt.inference.export import export
from synmt.inference.trained import Trained
from synmt.layout import VOCABULARY
from synmt.pipeline.store import ARTIFACTS
from synmt.pipeline.workflow import ALLOCATOR, ONE_CORE

_ENDLESS = {"updates": 10**6, "validate_every": 10**6}
_NO_GPU = {"CUDA_VISIBLE_DEVICES": ""}  # benepar would take one
DROPOUT = {"dropout": 0.1, "decay": "inverse_sqrt"}
# The lowest gate of the default schedule, which lets the most pairs through.
_OPEN_GATE = {"gate_initial": 0.8**9, "gate_decay": 1.0}

Commands = Mapping[str, Sequence[str]]  # a contender's module and arguments, by its name


class Result(NamedTuple):
    name: str
    unit: str
    ours: Timing
    peer: Timing
    note: str = ""


def stock_config(package: str, system: str, changes: dict[str, Any]) -> str:
    """Writes the file, and returns its name."""
    own = next(own for own in read_config(with_settings(system, changes)).systems if own.name == system)
    subwords = {name: ARTIFACTS / "subwords" / name for name in ("train", "valid")}
    make = {"onmt": onmt_config, "eole": eole_config}[package]
    path = SCRATCH / f"{package}-{system}.yaml"
    path.write_text(yaml.safe_dump(make(own.method.settings, subwords, ARTIFACTS / "bpe" / VOCABULARY, SCRATCH)))
    return str(path)


def training() -> list[Result]:
    commands = {name: _ours(name, DROPOUT) for name in ("transformer", "seq2seq", "multisource-lex")}
    peers = [("onmt", "transformer"), ("onmt", "seq2seq"), *[("eole", "transformer")] * ("EOLE_PYTHON" in os.environ)]
    for package, system in peers:
        commands[f"{package}-{system}"] = ["train_stock", package, stock_config(package, system, DROPOUT | _ENDLESS)]
    with _started(commands | {"peak": ["peak"]}) as contenders:
        for _ in range(11):
            for name in sorted(contenders, key=lambda name: name.partition("-")[2] or name):  # peers side by side
                contenders[name].take_turn("operations" if name == "peak" else "tokens")
        timings = {name: contender.timing for name, contender in contenders.items()}

        def share(name: str) -> str:
            counts = contenders[name].ask("count")
            operations = counts["operations"] / counts["tokens"] * timings[name].rate
            return f"{operations / timings['peak'].rate:.0%} at {counts['tokens'] / counts['updates']:.0f} tokens"

        shares = {name: share(name) for name in commands}
    pairs = {
        "train_transformer": ("transformer", "onmt-transformer"),
        "train_transformer_eole": ("transformer", "eole-transformer"),
        "train_rnn": ("seq2seq", "onmt-seq2seq"),
        "multisource": ("multisource-lex", "seq2seq"),
    }
    peak = f"of the peak of {timings['peak'].rate / 1e9:.0f} GFLOP/s"
    return [
        Result(name, "target tokens", timings[ours], timings[peer], f"{peak}, {shares[ours]}; peer {shares[peer]}")
        for name, (ours, peer) in pairs.items()
        if peer in timings
    ]


def syntaligner() -> list[Result]:
    commands = {"bi": _ours("syntaligner-bi", _OPEN_GATE), "plain": _ours("transformer-continued", {})}
    return [Result("syntaligner", "updates", *_timed(commands, "updates", rounds=11))]


def parse() -> list[Result]:
    return _beside_a_stock_tool("parse", as_typed=["parse-stock"])


def translate() -> list[Result]:
    remove(EXPORTED)
    export(Trained(Path(), "transformer", None), EXPORTED)
    return _beside_a_stock_tool("translate", as_typed=["translate-ours", "translate-stock"])


def prepare_scaling() -> list[Result]:
    timings = measure_scaling(rounds=3)
    return [Result("prepare_scaling", "pairs", timings[2], timings[1])]


CONTESTS = {contest.__name__: contest for contest in (training, syntaligner, parse, translate, prepare_scaling)}


def _ours(system: str, settings: dict[str, Any]) -> list[str]:
    return ["train_ours", system, json.dumps(settings | _ENDLESS)]


def _beside_a_stock_tool(name: str, as_typed: Collection[str]) -> list[Result]:
    """The tool as it comes, and for a second row with the allocator's settings and, to translate, its best batches."""
    commands = {f"{name}-{side}": [name, side] for side in ("ours", "stock", "tuned")}
    ours, stock, tuned = _timed(commands, "sentences", 5, as_typed)
    return [Result(name, "sentences", ours, stock), Result(f"{name}_tuned_peer", "sentences", ours, tuned)]


def _timed(commands: Commands, unit: str, rounds: int, as_typed: Collection[str] = ()) -> list[Timing]:
    with _started(commands, as_typed) as contenders:
        for contender in [*contenders.values()] * rounds:
            contender.take_turn(unit)
        return [contender.timing for contender in contenders.values()]


@contextmanager
def _started(commands: Commands, as_typed: Collection[str] = ()) -> Iterator[dict[str, Contender]]:
    """All have one thread, and but for those `as_typed`, the allocator's settings."""
    with on_cores(1), ExitStack() as stack:
        contenders = {}
        for name, command in commands.items():
            python = os.environ["EOLE_PYTHON"] if "eole" in command else sys.executable
            unset = ALLOCATOR if name in as_typed else {}
            environment = {key: value for key, value in (os.environ | ONE_CORE | _NO_GPU).items() if key not in unset}
            contenders[name] = Contender(command, SCRATCH / f"{name}.log", environment, python)
            stack.callback(contenders[name].close)
        yield contenders
