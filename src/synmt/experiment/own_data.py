"""The settings that `synmt init` writes for the user's own corpus: its files, parsers, systems and sizes."""

import io
import logging
import shlex
from collections.abc import Mapping, Sequence
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from ruamel.yaml import YAML
from ruamel.yaml.comments import CommentedMap, CommentedSeq

from synmt.base.console import track
from synmt.base.errors import SynmtError
from synmt.base.settings import validate
from synmt.config.ladder import with_control_trees
from synmt.config.parsers import ParserChoice, no_parser
from synmt.config.schema import Data
from synmt.config.systems import read_systems
from synmt.corpus.formats import Reading
from synmt.corpus.pairs import read_pairs
from synmt.corpus.tokenizers import SAMPLED_LINES, looks_tokenized, tokenizer_libraries
from synmt.corpus.words import estimated_length
from synmt.download.catalog import PREFIX
from synmt.experiment.budget import CorpusSize, fit_budget
from synmt.experiment.proposal import DEFAULT_METHODS, propose_systems
from synmt.plugin.registry import find_method, find_parser

log = logging.getLogger(__name__)

# The first that has a model for the language is taken.
_PARSERS = ("spacy", "benepar")
_FEWEST_PAIRS = 20


class OwnData(NamedTuple):
    """The user's corpus, as `synmt init` was given it."""

    files: Mapping[str, Sequence[Path]]  # for `train`, and for `valid` and `test` where they are given
    reading: Reading


class Wishes(NamedTuple):
    """What the flags of `synmt init` ask for."""

    hours: float | None = None
    methods: Sequence[str] = DEFAULT_METHODS
    parser: str | None = None


def params_for(corpus: OwnData, names: Mapping[Path, str], template: Path, wishes: Wishes | None) -> str:
    """The template's text with its data and parsers replaced. Every file is read, so a fault shows now.

    `names` has each file's path from the experiment folder. Without `wishes`, a preset keeps its sizes and systems.
    """
    yaml = YAML()
    yaml.width = 1000
    params = yaml.load(template)
    source, target = corpus.reading.langs
    systems = propose_systems(wishes.methods) if wishes else {}
    data = _data_section(corpus, names)

    counts = {name: _count(paths, corpus.reading) for name, paths in corpus.files.items()}
    pairs, words, characters = counts["train"]
    if pairs < _FEWEST_PAIRS:
        raise SynmtError(f"The training data has {pairs} pair(s) with words on both sides. It needs {_FEWEST_PAIRS}.")
    log.warning("Read %s training pairs, with %s words per side.", f"{pairs:,}", f"{words:,}")
    if not {"valid", "test"} <= corpus.files.keys():
        data["held_out"] = min(pairs // 20, 2000)
    params["data"] = CommentedMap(data)
    params["data"].yaml_add_eol_comment(
        "kept out of training; adding a test set later does not retrain", "keep_out", column=0
    )
    for key in ("parsing", "subwords"):
        params.yaml_set_comment_before_after_key(key, before="\n")
    params["parsing"]["shards"] = min(max(words // 2_000_000, 2), 128)
    params["parsing"]["parsers"].clear()

    if wishes:
        scored_pairs = [counts[name][0] if name in counts else data["held_out"] for name in ("valid", "test")]
        _propose(params, systems, CorpusSize(pairs, words, characters, *scored_pairs), wishes)
    else:
        _choose_parser(params, source, None, is_needed=True)
        if not _choose_parser(params, target, None, is_needed=False):
            _leave_out_target_trees(params, target)
        for key in ("downloads", "analysis"):  # a preset's are about its own corpus
            params.pop(key, None)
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


def _count(paths: Sequence[Path], reading: Reading) -> tuple[int, int, int]:
    """The pairs that have both sides, the words of their longer sides, and their distinct characters."""
    pairs = words = 0
    characters: set[str] = set()
    for source, target in track(read_pairs(paths, reading), None, "pairs"):
        if source and target:
            pairs += 1
            characters.update(source, target)
            words += max(estimated_length(source.split()), estimated_length(target.split()))
    return pairs, words, len(characters)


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


def _choose_parser(params: Any, lang: str, wanted: str | None, is_needed: bool) -> str | None:
    """Writes the `wanted` parser into the settings, or else the first that has a model for the language."""
    for name in [wanted] if wanted else _PARSERS:
        try:
            parser = ParserChoice.read({"parser": name}, lang, f"parsing.parsers.{lang}").parser
            models = [file.removeprefix(PREFIX) for file in parser.files().values()]
        except SynmtError as error:
            if wanted:
                raise SynmtError(f"--parser {wanted} cannot parse `{lang}` without more settings. {error}") from None
            continue
        log.warning("Trees for %s will come from %s.", lang, ", with ".join([name, *models]))
        if missing := parser.missing_packages():
            log.warning("Before you run, install what that needs: pip install %s", shlex.join(missing))
        params["parsing"]["parsers"][lang] = _inline({"parser": name})
        return name
    if is_needed:
        log.warning("Before you run, edit params.yaml. %s", no_parser(lang))
    return None


def _propose(params: Any, entries: Mapping[str, Mapping[str, Any]], corpus: CorpusSize, wishes: Wishes) -> None:
    """Writes the systems, the parsers that they need, and the settings that fit the time budget."""
    source, target = params["data"]["langs"]
    primary = list(dict.fromkeys(wishes.methods))
    controls = params["evaluation"]["controls"]
    systems = read_systems(with_control_trees(entries, read_systems(entries, {}), primary, controls), {})
    parser = _choose_parser(params, source, wishes.parser, is_needed=True)
    if any(system.method.uses_spans for system in systems):
        _choose_parser(params, target, wishes.parser, is_needed=True)
    for system in systems:
        if system.reads_heads and parser and not find_parser(parser).gives_heads:
            raise SynmtError(f"--methods: `{system.method_name}` needs dependency heads, and {parser} gives none.")
    params["systems"] = CommentedMap({name: _inline(entry) for name, entry in entries.items()})
    params.yaml_set_comment_before_after_key("systems", before="\n")
    params["evaluation"]["primary"] = _inline(primary)

    budget = fit_budget(corpus, systems, len(params["seeds"]), wishes.hours)
    params["defaults"] = CommentedMap(budget.defaults)
    params["subwords"]["merges"] = budget.merges
    model = budget.defaults["transformer"]
    minutes = round(budget.hours * 60)
    forecast = f"{minutes} minutes" if minutes < 120 else f"{budget.hours:,.1f} hours"
    log.warning(
        f"The systems are {', '.join(system.name for system in systems)}, each with {len(params['seeds'])} seeds."
    )
    log.warning(
        f"The models have size {model['size']}, and train for {model['updates']:,} updates, which is about "
        f"{budget.epochs:.0f} epochs. The run should take about {forecast} on this machine."
    )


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
