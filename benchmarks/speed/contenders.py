"""What is timed. `python -m benchmarks.speed.contenders FUNCTION ARGUMENTS` runs one, in the experiment's folder.

Each function imports its own tool, so that start-up times are the tool's, and eole can run where synmt is missing.
"""

import json
import sys
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from pathlib import Path
from pkgutil import resolve_name
from tempfile import TemporaryDirectory
from typing import Any

from benchmarks.speed.turns import reply, turns

_WARM_UP_UPDATES = 3
_UPDATES_A_TURN = 8
_PADDING = 1


def train_ours(system: str, settings: str, unit: str) -> None:
    """The pipeline's training job for a system, with changed `settings` in JSON. `unit` is `tokens` or `updates`."""
    from benchmarks.speed.material import train
    from synmt.training.trainer import Trainer

    _train_in_turns(Trainer, unit)
    train(system, json.loads(settings))


def train_published(system: str, settings: str, loop: str) -> None:
    """The same for a published model, without its slow first validation. `loop` is `ours` or `transformers`."""
    from synmt.training.trainer import Trainer
    from synmt.training.update import Updater

    Trainer.validate = lambda *_, **__: None
    if loop == "transformers":
        Updater.update = _plain_update()
    train_ours(system, settings, "updates")


def _plain_update() -> Callable[..., Any]:
    """An update as a user of `transformers` writes it, with fused AdamW and the model's own loss, on our batches."""
    import torch
    from transformers import AutoModelForSeq2SeqLM

    model = AutoModelForSeq2SeqLM.from_pretrained("artifacts/models/t5/seed1/transformers", use_cache=False).train()
    optimizer = torch.optim.AdamW(model.parameters(), lr=0.0001, fused=True)

    def update(updater: Any, batches: list[Any], _tokens: int) -> Any:
        (batch,), own_ids = batches, updater.trained["network"].own_ids
        source, labels = batch["src"][..., 0], own_ids(batch["tgt"][:, 1:, 0], -100)
        loss = model(own_ids(source, model.config.pad_token_id), source != _PADDING, labels=labels).loss
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        return loss.detach()

    return update


def train_on_ids(folder: str, settings: str, device: str) -> None:
    """Our trainer alone, on the lines of token ids in a folder. `settings` are a Transformer's, in JSON."""
    import torch

    from benchmarks.speed.gpu import read_examples, vocabulary
    from synmt.config.systems import method_from_entry
    from synmt.models import create_model
    from synmt.training.distributed import Team
    from synmt.training.trainer import Trainer

    method, words = method_from_entry({"method": "transformer", **json.loads(settings)}), vocabulary(Path(folder))
    model = create_model(method.network([words.tokens]), words, words)
    model.network.to(device)
    train, valid = (read_examples(Path(folder, name), words) for name in ("train", "valid"))
    _train_in_turns(Trainer, "tokens")
    with TemporaryDirectory() as scratch:
        Trainer(model, method.settings, None, train, valid, 1, Path(scratch), Team(torch.device(device))).run()


def train_stock(package: str, config: str) -> None:
    """`onmt_train` or `eole train`, on a configuration file."""
    _train_in_turns(resolve_name(f"{package}.trainer:Trainer"), "tokens")
    if package == "eole":
        sys.argv[1:] = ["train", "-config", config]
        resolve_name("eole.bin.main:main")()
    else:
        sys.argv[1:] = ["-config", config]
        resolve_name("onmt.bin.train:main")()


def parse_ours(model: str, inputs: str) -> None:
    """The benepar plugin, from words to trees."""
    from synmt.config.parsers import ParserChoice
    from synmt.plugin.parser import parse_all

    plugin = ParserChoice.read({"parser": "benepar", "model": model}, "en", "parser").parser
    parse = plugin.load({"model": Path(model)}, "cpu")
    _process_in_turns(lambda sentences: parse_all(parse, sentences), inputs)


def parse_stock(model: str, inputs: str, batch_size: str) -> None:
    """benepar's own parser, from words to trees."""
    import benepar

    _process_in_turns(benepar.Parser(model, batch_size=int(batch_size)).parse_sents, inputs)


def translate_ours(folder: str, inputs: str) -> None:
    """An exported model, from raw lines to raw lines."""
    from synmt.api import load

    _process_in_turns(load(folder, engine="ctranslate2", device="cpu").translate, inputs)


def translate_stock(model: str, inputs: str, options: str) -> None:
    """Plain CTranslate2, from subwords to subwords. `options` are those of `translate_batch`, in JSON."""
    import ctranslate2

    translator = ctranslate2.Translator(model, "cpu", compute_type="float32")
    keywords = json.loads(options)
    _process_in_turns(lambda sentences: translator.translate_batch(sentences, **keywords), inputs)


def use_model(verb: str, inputs: str) -> None:
    """The experiment's Transformer: `score` or `translate`, on raw sentence pairs."""
    from synmt.api import load

    translator = load("transformer", device="cpu")

    def process(pairs: list[list[str]]) -> Iterable[object]:
        sources, targets = zip(*pairs, strict=True)
        return translator.score(sources, targets) if verb == "score" else translator.translate(sources)

    _process_in_turns(process, inputs)


def _process_in_turns(process: Callable[[list[Any]], Iterable[object]], inputs: str) -> None:
    """`inputs` is a JSON file with a list of sentences for each turn."""
    sentences = json.loads(Path(inputs).read_text(encoding="utf-8"))
    list(process(sentences[-1][:10]))  # to warm up
    for turn in turns():
        results = list(process(sentences[turn]))
        reply(len(results))


def _train_in_turns(trainer: type, unit: str) -> None:
    """Our training loop, OpenNMT-py's and eole's all draw their updates from `_accum_batches`, which this wraps."""
    import torch

    draw = trainer._accum_batches

    def draw_in_turns(*arguments: object) -> Iterator[Any]:
        updates = draw(*arguments)
        yield from islice(updates, _WARM_UP_UPDATES)
        for _ in turns():
            tokens = torch.tensor(0)  # a tensor, so that counting does not make a GPU wait
            for batches, normalization in islice(updates, _UPDATES_A_TURN):
                for batch in batches:
                    tokens = tokens + batch["tgt"][:, 1:].ne(_PADDING).sum()
                yield batches, normalization
            if torch.cuda.is_initialized():
                torch.cuda.synchronize()
            reply(int(tokens) if unit == "tokens" else _UPDATES_A_TURN)

    trainer._accum_batches = draw_in_turns


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
