"""Transformer-Base on a GPU, beside `onmt_train` with mixed precision: `python -m benchmarks.speed.gpu [cpu]`.

The sentences are random tokens with the frequencies and lengths of news text, so it needs no corpus and no Snakemake.
With `cpu` it runs the same code on a tiny model, which only shows that the code works.
"""

import json
import os
import sys
from pathlib import Path
from statistics import median, quantiles
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import torch
import yaml

from benchmarks.speed.stock_config import onmt_config
from benchmarks.speed.turns import Command, take_turns
from synmt.base.files import VOCABULARY, read_tokens, write_lines
from synmt.config.systems import method_from_entry
from synmt.opennmt.batches import Examples
from synmt.subwords.arrays import Rows
from synmt.subwords.vocabulary import SPECIALS, Vocabulary

_BASE = {"layers": 6, "size": 512, "feed_forward": 2048, "heads": 8, "batch_tokens": 4096, "accumulate": 4}
_TINY = {"layers": 1, "size": 16, "feed_forward": 32, "heads": 2, "batch_tokens": 128, "accumulate": 2}
_SCHEDULE = {"dropout": 0.1, "learning_rate": 0.0007, "warmup": 4000, "updates": 10**6, "validate_every": 10**6}
_STOCK_OPTIMIZER = {"optimizer": "adam", "weight_decay": 0.0}  # so that both sides do the same work in an update
_ROUNDS = 7


def write_corpus(folder: Path, pairs: int, words: int) -> None:
    """Tokens follow Zipf's law, and a sentence has 28 of them on average."""
    rng = np.random.default_rng(0)
    Vocabulary([*SPECIALS, *map(str, range(words))]).save(folder / VOCABULARY)
    for name, count in {"train": pairs, "valid": 20}.items():
        lengths = rng.lognormal(3.2, 0.5, count)
        for side in ("source", "target"):
            sizes = (lengths * rng.lognormal(0, 0.1, count)).clip(2, 150).astype(int)
            sentences = ((words ** rng.random(size)).astype(int) for size in sizes)
            write_lines(folder / name / f"{side}.txt", (" ".join(map(str, tokens)) for tokens in sentences))


def vocabulary(folder: Path) -> Vocabulary:
    """The one that `write_corpus` wrote."""
    return Vocabulary.load(folder / VOCABULARY)


def read_examples(folder: Path, words: Vocabulary) -> Examples:
    """One of the sets that `write_corpus` wrote."""
    source = Rows.of([words.encode(line) for line in read_tokens(folder / "source.txt")])
    target = Rows.of([words.encode(line) for line in read_tokens(folder / "target.txt")])
    return Examples(source, [source], target, {})


def _stock_config(folder: Path, settings: dict[str, Any], on_gpu: bool) -> Path:
    ours = method_from_entry({"method": "transformer", **settings}).settings
    config = onmt_config(ours, {name: folder / name for name in ("train", "valid")}, folder / VOCABULARY, folder)
    config |= {"accum_count": [ours.accumulate], "batch_size": ours.batch_tokens}
    if on_gpu:  # as in OpenNMT-py's own recipe for WMT, but for Apex, which is no dependency of either
        config |= {"world_size": 1, "gpu_ranks": [0], "model_dtype": "fp16", "self_attn_type": "scaled-dot-flash"}
        config |= {"num_workers": 2, "batch_size_multiple": 8, "vocab_size_multiple": 8}
    (folder / "stock.yaml").write_text(yaml.safe_dump(config))
    return folder / "stock.yaml"


def main(device: str = "cuda") -> None:
    """Prints each precision's target tokens a second, and their ratio to the peer's."""
    on_gpu = device == "cuda"
    settings = (_BASE if on_gpu else _TINY) | _SCHEDULE | _STOCK_OPTIMIZER
    with TemporaryDirectory() as name:
        folder = Path(name)
        write_corpus(folder, *((60_000, 31_996) if on_gpu else (500, 100)))
        arguments = {"onmt_train": ["train_stock", "onmt", str(_stock_config(folder, settings, on_gpu))]}
        for precision in ("bfloat16", "float32"):
            arguments[precision] = ["train_on_ids", name, json.dumps(settings | {"precision": precision}), device]
        commands = {who: Command(sys.executable, given, os.environ) for who, given in arguments.items()}
        timings = take_turns(commands, _ROUNDS, folder, cores=len(os.sched_getaffinity(0)))

    print(f"On {torch.cuda.get_device_name() if on_gpu else 'the CPU'}, with torch {torch.__version__}.\n")
    print("| trainer | target tokens a second | ratio | middle half |\n|---|--:|--:|--:|")
    for who, timing in timings.items():
        ratios = [ours / peer for ours, peer in zip(timing.rates, timings["onmt_train"].rates, strict=True)]
        low, ratio, high = quantiles(ratios, method="inclusive")
        print(f"| {who} | {median(timing.rates):,.0f} | {ratio:.2f} | {low:.2f} to {high:.2f} |")


if __name__ == "__main__":
    main(*sys.argv[1:])
