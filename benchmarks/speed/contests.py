"""Who is timed beside whom, and on what. A contest runs in the experiment's folder."""

import json
import os
import sys
from contextlib import chdir
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any

import yaml

from benchmarks.speed import material
from benchmarks.speed.material import PARSER, SCRATCH, artifact
from benchmarks.speed.stock_config import eole_config, onmt_config
from benchmarks.speed.turns import Command, Timing, on_cores, take_turns
from synmt.base.files import CTRANSLATE2, VOCABULARY, read_lines, read_tokens, remove, write_json, write_lines
from synmt.config.load import read_config
from synmt.config.schema import Decoding
from synmt.inference.engines import CTRANSLATE2_TOKENS
from synmt.inference.export import export
from synmt.inference.trained import Bundle, Trained

DROPOUT = {"dropout": 0.1, "decay": "inverse_sqrt"}
# The recipe that `onmt_train` has too, so that both sides do the same work in an update.
STOCK_RECIPE = DROPOUT | {"optimizer": "adam", "weight_decay": 0.0, "batch_tokens": 512}
_ENDLESS = {"updates": 10**6, "validate_every": 10**6}
# Lower than the default schedule ever gets, so that the most pairs pass.
_OPEN_GATE = {"gate_initial": 0.8**9, "gate_decay": 1.0}

_TRAINING_ROUNDS = 21
_PUBLISHED_ROUNDS = 5
_PARSING_ROUNDS = 7
_TRANSLATION_ROUNDS = 9
_SCORING_ROUNDS = 5
_BENEPAR_BATCH = 64  # sentences; none of 16, 32 and 128 is faster
_BENEPAR_BATCHES_A_TURN = 6
_TRANSLATIONS_A_TURN = 400
_PREPARED_PAIRS = 10_000


@dataclass
class Result:
    """One row of the table, and one entry of latest.json."""

    name: str
    unit: str
    ours: Timing
    peer: Timing

    @property
    def ratios(self) -> list[float]:
        """Our rate over the peer's, in each round."""
        return [ours / peer for ours, peer in zip(self.ours.rates, self.peer.rates, strict=True)]

    @property
    def ratio(self) -> float:
        """The median over the rounds."""
        return median(self.ratios)


def training() -> list[Result]:
    """Our Transformer and RNN beside the stock trainers, and two encoders beside one."""
    material.make()
    commands = {}  # each next to its peer
    if "EOLE_PYTHON" in os.environ:
        commands["eole"] = _stock_training("eole", "transformer", os.environ["EOLE_PYTHON"])
    commands["muon"] = _our_training("transformer", STOCK_RECIPE | {"optimizer": "muon", "weight_decay": 0.1}, "tokens")
    commands["transformer"] = _our_training("transformer", STOCK_RECIPE, "tokens")
    commands["onmt-transformer"] = _stock_training("onmt", "transformer", sys.executable)
    commands["onmt-seq2seq"] = _stock_training("onmt", "seq2seq", sys.executable)
    commands["seq2seq"] = _our_training("seq2seq", DROPOUT, "tokens")
    commands["multisource"] = _our_training("multisource-lex", DROPOUT, "tokens")
    timings = take_turns(commands, _TRAINING_ROUNDS, SCRATCH)

    results = []
    for name, ours, peer in [
        ("train_transformer", "transformer", "onmt-transformer"),
        ("train_transformer_eole", "transformer", "eole"),
        ("muon", "muon", "transformer"),
        ("train_rnn", "seq2seq", "onmt-seq2seq"),
        ("multisource", "multisource", "seq2seq"),
    ]:
        if peer in timings:
            results.append(Result(name, "target tokens", timings[ours], timings[peer]))
    return results


def syntaligner() -> list[Result]:
    """SyntAligner's updates beside plain ones on the same batches."""
    material.make()
    commands = {
        "syntaligner": _our_training("syntaligner-bi", _OPEN_GATE, "updates"),
        "continued": _our_training("transformer-continued", {}, "updates"),
    }
    timings = take_turns(commands, _TRAINING_ROUNDS, SCRATCH)
    return [Result("syntaligner", "updates", timings["syntaligner"], timings["continued"])]


def source_syntax() -> list[Result]:
    """The updates of each Transformer that learns from source trees, beside the plain one's on the same batches."""
    commands = {}
    for name in ("features", "transformer", "pascal", "multitask", "multisource_transformer"):
        material.make(name)
        commands[name] = _our_training(name, DROPOUT, "updates")
    timings = take_turns(commands, _TRAINING_ROUNDS, SCRATCH)
    return [Result(name, "updates", timings[name], timings["transformer"]) for name in material.SOURCE_SYNTAX]


def published() -> list[Result]:
    """Fine-tuning t5-small beside a plain `transformers` loop, and two methods' updates beside those plain ones."""
    material.make("t5-syntaligner")
    material.make("t5-features")
    commands = {}
    for name, system, changes, loop in [
        ("transformers", "t5-continued", {"learning_rate": 0.0004}, "transformers"),  # so that it is another job
        ("t5-continued", "t5-continued", {}, "ours"),
        ("t5-features", "t5-features", {}, "ours"),
        ("t5-syntaligner", "t5-syntaligner", _OPEN_GATE, "ours"),
    ]:
        commands[name] = _command("train_published", system, json.dumps(changes | _ENDLESS), loop)
    stock, plain, features, aligner = take_turns(commands, _PUBLISHED_ROUNDS, SCRATCH).values()
    return [
        Result("t5", "updates", plain, stock),
        Result("t5_features", "updates", features, plain),
        Result("t5_syntaligner", "updates", aligner, plain),
    ]


def parse() -> list[Result]:
    """The benepar plugin beside benepar, on batches cut from the whole training set sorted by length."""
    material.make()
    sentences = sorted(read_tokens(artifact("split/train/source.words")), key=len)
    # Batches at even distances, dealt out to the turns, so that each turn has short and long sentences.
    count = _PARSING_ROUNDS * _BENEPAR_BATCHES_A_TURN
    turns: list[list[list[str]]] = [[] for _ in range(_PARSING_ROUNDS)]
    for number in range(count):
        start = round((number + 0.5) / count * (len(sentences) - _BENEPAR_BATCH))
        turns[number % _PARSING_ROUNDS] += sentences[start : start + _BENEPAR_BATCH]
    words = SCRATCH / "words.json"
    write_json(words, turns)

    ours = _command("parse_ours", PARSER, words)
    return _beside_stock("parse", ours, ["parse_stock", PARSER, words, _BENEPAR_BATCH], _PARSING_ROUNDS)


def translate() -> list[Result]:
    """Raw text through the exported Transformer, beside plain CTranslate2 on the same sentences' subwords."""
    material.make()
    exported = SCRATCH / "exported"
    remove(exported)
    export(Trained(Path(), "transformer", None), exported)
    # Each turn has new sentences, since repeated ones would find all their words in our cache of subwords.
    count = _TRANSLATION_ROUNDS * _TRANSLATIONS_A_TURN
    lines, subwords = SCRATCH / "lines.json", SCRATCH / "subwords.json"
    for path, sentences in [
        (lines, list(read_lines(artifact("split/train/source.txt")))),
        (subwords, list(read_tokens(artifact("subwords/train/source.txt")))),
    ]:
        write_json(path, [sentences[turn:count:_TRANSLATION_ROUNDS] for turn in range(_TRANSLATION_ROUNDS)])

    decoding = Decoding(**Bundle.open(exported).settings["decoding"])
    longest = max(map(len, read_tokens(artifact("subwords/train/source.txt"))))
    options = {
        "batch_type": "tokens",
        "max_batch_size": CTRANSLATE2_TOKENS["cpu"],
        "beam_size": decoding.beam,
        "length_penalty": decoding.penalty,
        "max_decoding_length": decoding.limit(longest),
    }
    ours = _command("translate_ours", exported, lines, allocator=False)  # only the pipeline's jobs have the settings
    stock = ["translate_stock", exported / CTRANSLATE2, subwords, json.dumps(options)]
    return _beside_stock("translate", ours, stock, _TRANSLATION_ROUNDS)


def score() -> list[Result]:
    """Scoring the references of raw sentences, beside translating those sentences with the same model and engine."""
    material.make()
    sides = [read_lines(artifact(f"split/train/{side}.txt")) for side in ("source", "target")]
    pairs = list(islice(zip(*sides, strict=True), _SCORING_ROUNDS * _TRANSLATIONS_A_TURN))
    inputs = SCRATCH / "pairs.json"
    write_json(inputs, [pairs[turn::_SCORING_ROUNDS] for turn in range(_SCORING_ROUNDS)])
    commands = {verb: _command("use_model", verb, inputs, allocator=False) for verb in ("score", "translate")}
    return [Result("score", "sentences", *take_turns(commands, _SCORING_ROUNDS, SCRATCH).values())]


def prepare_scaling() -> list[Result]:
    """Tokenising, parsing and BPE, as Snakemake runs them from nothing on two cores and on one."""
    material.make()
    settings = material.params()
    files = {"train": ["train.en", "train.de"], "valid": ["valid.en", "valid.de"]}
    settings["data"] = {"langs": ["en", "de"], "keep_out": [], **files}
    settings["parsing"]["parsers"]["en"] = {"parser": "benepar", "model": str(PARSER.resolve())}
    wanted = ["trees/parsed/source/train", "trees/parsed/target/train", "subwords/train"]

    with TemporaryDirectory() as folder:
        material.write_experiment(Path(folder), settings)
        for name in files:
            for side, lang in [("source", "en"), ("target", "de")]:
                lines = read_lines(artifact(f"tokenize/{name}/{side}.txt"))
                write_lines(Path(folder, f"{name}.{lang}"), islice(lines, _PREPARED_PAIRS))
        with chdir(folder):
            startup = material.make_from_nothing(wanted, "--dry-run")
            rates = []
            for cores in (2, 1, 2):  # a steady drift favours neither side
                with on_cores(cores):
                    seconds = material.make_from_nothing(wanted, "--cores", cores)
                rates.append(_PREPARED_PAIRS / (seconds - startup))
    before, one_core, after = rates
    return [Result("prepare_scaling", "pairs", Timing(startup, [before, after]), Timing(startup, [one_core] * 2))]


def time_to_quality() -> list[Result]:
    """Both rates are the updates that `onmt_train` needs for its best BLEU, over the seconds to that BLEU."""
    from benchmarks.speed.quality import race

    ours, stock = race()
    print(f"onmt_train's best: {stock}\nsynmt's first that is as good: {ours}")
    our_rate = stock.update / ours.seconds if ours else 0
    timings = Timing(0, [our_rate] * 2), Timing(0, [stock.update / stock.seconds] * 2)
    return [Result("time_to_quality", "peer's updates", *timings)]


_ALL = (training, time_to_quality, syntaligner, source_syntax, published, parse, translate, score, prepare_scaling)
CONTESTS = {contest.__name__: contest for contest in _ALL}


def write_stock_config(package: str, system: str, changes: dict[str, Any]) -> Path:
    """Writes the configuration with which `onmt` or `eole` trains one of our systems."""
    systems = read_config(material.params(system, changes)).systems
    settings = next(entry.method.settings for entry in systems if entry.name == system)
    subwords = {name: artifact(f"subwords/{name}") for name in ("train", "valid")}
    make_config = eole_config if package == "eole" else onmt_config
    path = SCRATCH / f"{package}-{system}.yaml"
    path.write_text(yaml.safe_dump(make_config(settings, subwords, artifact("bpe") / VOCABULARY, SCRATCH)))
    return path


def _command(*arguments: object, allocator: bool = True, python: str = sys.executable) -> Command:
    return Command(python, [str(argument) for argument in arguments], material.environment(allocator))


def _our_training(system: str, changes: dict[str, Any], unit: str) -> Command:
    return _command("train_ours", system, json.dumps(changes | _ENDLESS), unit)


def _stock_training(package: str, system: str, python: str) -> Command:
    return _command("train_stock", package, write_stock_config(package, system, STOCK_RECIPE | _ENDLESS), python=python)


def _beside_stock(name: str, ours: Command, stock: list[object], rounds: int) -> list[Result]:
    """Two rows: beside the stock tool, and beside the same with the allocator's settings."""
    commands = {
        f"{name}-stock": _command(*stock, allocator=False),
        f"{name}-ours": ours,
        f"{name}-tuned": _command(*stock, allocator=True),
    }
    stock_timing, our_timing, tuned_timing = take_turns(commands, rounds, SCRATCH).values()
    return [
        Result(name, "sentences", our_timing, stock_timing),
        Result(f"{name}_tuned_peer", "sentences", our_timing, tuned_timing),
    ]
