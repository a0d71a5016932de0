"""The settings that `synmt init` writes for the user's own corpus: its files, parsers, systems and sizes."""

import io
import logging
from collections.abc import Mapping, Sequence
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from ruamel.yaml import YAML
from ruamel.yaml.comments import CommentedMap, CommentedSeq

from synmt.base.console import track
from synmt.base.errors import SynmtError
from synmt.base.settings import validate
from synmt.config.parsers import ParserChoice, no_parser
from synmt.config.schema import Data
from synmt.config.systems import read_systems
from synmt.corpus.formats import Reading
from synmt.corpus.pairs import read_pairs
from synmt.corpus.tokenizers import SAMPLED_LINES, looks_tokenized, tokenizer_libraries
from synmt.corpus.words import estimated_length
from synmt.plugin.registry import find_method, find_parser
from synmt.template import TEMPLATE

log = logging.getLogger(__name__)

# The first that has a model for the language is taken.
_PARSERS = ("spacy", "benepar")
_SOURCE_ONLY = TEMPLATE / "workflow" / "source-only.yaml"
_SUBWORDS_A_WORD = 1.4
_FEWEST_PAIRS = 20


class OwnData(NamedTuple):
    """The user's corpus, as `synmt init` was given it."""

    files: Mapping[str, Sequence[Path]]  # for `train`, and for `valid` and `test` where they are given
    reading: Reading


class _Size(NamedTuple):
    below_words: float
    merges: int
    layers: int
    size: int
    feed_forward: int
    heads: int
    dropout: float
    batch_tokens: int
    accumulate: int
    learning_rate: float
    epochs: int


_SIZES = (
    _Size(60_000, 1000, 2, 128, 256, 4, 0.1, 512, 1, 0.002, 20),
    _Size(500_000, 4000, 2, 128, 256, 4, 0.1, 512, 1, 0.002, 10),
    _Size(2_000_000, 8000, 2, 128, 512, 4, 0.1, 1024, 1, 0.002, 8),
    _Size(20_000_000, 16_000, 4, 256, 1024, 4, 0.2, 4096, 1, 0.001, 30),
    _Size(float("inf"), 32_000, 6, 512, 2048, 8, 0.1, 4096, 4, 0.0007, 15),
)


def params_for(corpus: OwnData, names: Mapping[Path, str], template: Path, resize: bool) -> str:
    """The template's text with its data and parsers replaced. Every file is read, so a fault shows now.

    `names` has each file's path from the experiment folder. Without `resize`, a preset keeps its sizes and systems.
    """
    yaml = YAML()
    yaml.width = 1000
    params, reading = yaml.load(template), corpus.reading
    data = _data_section(corpus, names)

    counts = {name: _count(paths, reading) for name, paths in corpus.files.items()}
    pairs, words = counts["train"]
    if pairs < _FEWEST_PAIRS:
        raise SynmtError(f"The training data has {pairs} pair(s) with words on both sides. It needs {_FEWEST_PAIRS}.")
    log.warning("Read %s training pairs, with %s words per side.", f"{pairs:,}", f"{words:,}")
    if not {"valid", "test"} <= corpus.files.keys():
        data["held_out"] = min(pairs // 20, 2000)
    params["data"] = CommentedMap(data)
    params["data"].yaml_add_eol_comment(
        "kept out of training; adding a test set later does not retrain", "keep_out", column=0
    )
    for key in ("parsing", "subwords", "systems"):
        params.yaml_set_comment_before_after_key(key, before="\n")
    params["parsing"]["shards"] = min(max(words // 2_000_000, 2), 128)
    params["parsing"]["parsers"].clear()
    _choose_parsers(params, *reading.langs)
    if reading.langs[1] not in params["parsing"]["parsers"]:
        if resize:
            _propose_source_only(params, *reading.langs)
        else:
            _leave_out_target_trees(params, reading.langs[1])
    for key in ("downloads", "analysis"):  # a preset's are about its own corpus
        params.pop(key, None)
    if resize:
        _resize(params, words)
    text = io.StringIO()
    yaml.dump(params, text)
    return text.getvalue()


def _data_section(corpus: OwnData, names: Mapping[Path, str]) -> dict[str, Any]:
    reading = corpus.reading
    files = {name: _inline([names[path] for path in paths]) for name, paths in corpus.files.items()}
    data: dict[str, Any] = {"langs": _inline(reading.langs), "train": files["train"]}
    if "valid" in files:
        data["valid"] = files["valid"]
    data |= {"test": {"test": files["test"]} if "test" in files else {}, "keep_out": _inline(["test"])}
    columns = reading.columns and _inline(reading.columns)
    options = {"encoding": reading.encoding, "columns": columns, "header": reading.header}
    data |= {key: value for key, value in options.items() if value not in (None, "utf-8")}
    validate(Data, data, "data")
    return data | {"tokenizer": _tokenizer(corpus)}


def _count(paths: Sequence[Path], reading: Reading) -> tuple[int, int]:
    """The pairs that have both sides, and the words of their longer sides."""
    pairs = words = 0
    for source, target in track(read_pairs(paths, reading), None, "pairs"):
        if source and target:
            pairs += 1
            words += max(estimated_length(source.split()), estimated_length(target.split()))
    return pairs, words


def _tokenizer(corpus: OwnData) -> Any:
    """`auto`, or `none` for a side that is tokenised already."""
    sample = list(islice(read_pairs(corpus.files["train"], corpus.reading), SAMPLED_LINES))
    kinds = {}
    for side, lang in enumerate(corpus.reading.langs):
        if looks_tokenized([pair[side] for pair in sample]):
            log.warning("The %s text is tokenised already, so `data.tokenizer` is `none` for it.", lang)
            kinds[lang] = "none"
        else:
            tokenizer_libraries("auto", lang)  # a missing segmenter shows now
            kinds[lang] = "auto"
    return _inline(kinds) if len(set(kinds.values())) > 1 else kinds[corpus.reading.langs[0]]


def _inline(values: Any) -> Any:
    inline = CommentedMap(values) if isinstance(values, Mapping) else CommentedSeq(values)
    inline.fa.set_flow_style()
    return inline


def _choose_parsers(params: Any, source: str, target: str) -> None:
    parsers = {lang: _parser(lang) for lang in (source, target)}
    params["parsing"]["parsers"].update({lang: entry for lang, entry in parsers.items() if entry})
    if not parsers[source]:
        log.warning("Before you run, edit params.yaml. %s", no_parser(source))


def _propose_source_only(params: Any, source: str, target: str) -> None:
    """Replaces the systems with the Transformers that need no trees of the target, and their controls."""
    proposal = YAML().load(_SOURCE_ONLY)
    params["systems"] = systems = proposal["systems"]
    params["evaluation"]["primary"] = proposal["primary"]
    log.warning(
        f"synmt has no parser for `{target}`, so the systems are those that need trees of the source only. SyntAligner "
        f"also needs a parser under `parsing.parsers.{target}`; docs/parsers.md has the options."
    )
    parser = params["parsing"]["parsers"].get(source)
    if parser and not find_parser(parser["parser"]).gives_heads:
        left_out = []
        for system in read_systems(systems, {}):
            if system.reads_heads:
                left_out.append(system.name)
                del systems[system.name]
        log.warning(f"{parser['parser']} gives no dependency heads, so these are left out: {', '.join(left_out)}.")


def _leave_out_target_trees(params: Any, target: str) -> None:
    """Removes the systems that read the target's trees, and the fine-tuned controls that are then of no use."""
    systems = params["systems"]
    parents = {entry.get("from") for entry in systems.values() if find_method(entry["method"]).uses_spans}
    left_out = [name for name, entry in systems.items() if "from" in entry and entry["from"] in parents]
    for name in left_out:
        del systems[name]
        params.get("sweeps", {}).pop(name, None)
    evaluation = params.get("evaluation", {})
    if primaries := [name for name in evaluation.get("primary", []) if name not in left_out]:
        evaluation["primary"] = _inline(primaries)
    else:
        evaluation.pop("primary", None)
    if left_out:
        log.warning(
            f"synmt has no parser for `{target}`, so these systems are left out: {', '.join(left_out)}. They need "
            f"trees on both sides, or are controls of those that do. To run them, name a parser under "
            f"`parsing.parsers.{target}` and list them again; docs/parsers.md has the options."
        )


def _parser(lang: str) -> Any:
    for name in _PARSERS:
        try:
            ParserChoice.read({"parser": name}, lang, name).parser.files()
        except SynmtError:
            continue
        log.warning("Trees for %s will come from %s.", lang, name)
        return _inline({"parser": name})
    return None


def _resize(params: Any, words: int) -> None:
    size = next(size for size in _SIZES if words < size.below_words)
    hundreds = size.epochs * words * _SUBWORDS_A_WORD / (size.batch_tokens * size.accumulate) / 100
    updates = 100 * max(round(hundreds), 6)
    batch = {"batch_tokens": size.batch_tokens, "accumulate": size.accumulate}
    schedule = {"updates": updates, "warmup": min(updates // 10, 4000), "validate_every": updates // 20}
    shape = {key: getattr(size, key) for key in ("layers", "size", "feed_forward", "heads", "dropout", "learning_rate")}
    tuning = max(updates // 10, 100)
    params["subwords"]["merges"] = size.merges
    defaults = params["defaults"]
    defaults["transformer"].update(shape | batch | schedule)
    defaults["rnn"].update(
        {"size": size.size, "dropout": size.dropout, "learning_rate": 0.512 / size.size} | batch | schedule
    )
    defaults["finetune"].update({"updates": tuning, "warmup": tuning // 10, "validate_every": tuning // 5} | batch)
    defaults["finetune"]["learning_rate"] = round(size.learning_rate / 10, 6)
    log.warning(f"The Transformer has {size.layers}+{size.layers} layers of size {size.size}, and {updates:,} updates.")
