"""The jobs that turn files into tokenised training, validation and test sets."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from synmt.config.data import MAIN_SETS, Data
from synmt.config.schema import Params
from synmt.corpus.sets import SIDES
from synmt.download.catalog import CATALOG, PREFIX
from synmt.errors import SynmtError, suggest
from synmt.pipeline.job import Input, Job, Output
from synmt.pipeline.plan_files import Files
from synmt.pipeline.plan_parsers import Parsers
from synmt.plugin.registry import PARSERS

_MULTI30K_SETS = {
    "train": "train",
    "valid": "val",
    "test2016": "test_2016_flickr",
    "test2017": "test_2017_flickr",
}


@dataclass(frozen=True)
class TextSet:
    folder: Output
    origin: str  # the set whose files hold its sentences: itself, or `train` if it was drawn from there


def plan_sets(data: Data, files: Files, parsers: Parsers) -> dict[str, TextSet]:
    """`train`, `valid`, then the test sets."""
    given = {name: Output(_tokenize(name, data, files, parsers)) for name in _known_corpus(data) | _own(data)}
    tests = [name for name in given if name not in MAIN_SETS]
    kept_out = (tests or ["test"]) if data.keep_out is None else data.keep_out
    _check_names("data.keep_out", kept_out, {*tests, "test"})
    _check_names("data.sizes", data.sizes, given)
    for choice in parsers.choices.values():
        _check_names(choice.where, choice.parser.named_sets(), {*given, "example", "smultron"})
    if data.valid_every and "valid" in given:
        raise SynmtError("data.valid_every: there is a validation set already. Remove one of the two.")
    drawn = [name for name in ("valid", "test") if name in ("valid", *kept_out) and name not in given]
    settings = {"draw": drawn, **data.model_dump(include={"max_words", "max_ratio", "valid_every"})}
    if drawn:
        settings["held_out"] = data.held_out
    split = Job("split", "split", settings, {name: given[name] for name in given if name in (*MAIN_SETS, *kept_out)})
    sets = {name: TextSet(split / name, "train") for name in ("train", *drawn)}
    return {name: sets.get(name) or TextSet(given[name], name) for name in (*MAIN_SETS, *kept_out, *tests)}


def _check_names(where: str, names: Iterable[str], valid: Collection[str]) -> None:
    for name in names:
        if name not in valid:
            raise SynmtError(f"{where}: no such set is named {name!r}. {suggest(name, valid)}")


def plan_probe_sets(params: Params, files: Files, parsers: Parsers) -> dict[str, TextSet]:
    """The sets on which only span alignment is looked at."""
    analysis, langs, jobs = params.analysis, params.data.langs, {}
    if analysis.example:
        pair = [analysis.example.source, analysis.example.target]
        jobs["example"] = _tokenizing("example", {"langs": langs, "pair": pair}, {}, params.data, parsers)
    if analysis.smultron:
        if sorted(langs) != ["de", "en"]:
            raise SynmtError("analysis.smultron: SMULTRON's phrase links are for de and en.")
        treebank = files.one(f"{PREFIX}smultron", "analysis.smultron")
        jobs["smultron"] = Job("smultron", "tokenize/smultron", {"langs": langs}, {"treebank": treebank})
    return {name: TextSet(Output(job), name) for name, job in jobs.items()}


def _tokenize(name: str, data: Data, files: Files, parsers: Parsers) -> Job:
    settings = data.model_dump(include={"langs"})
    if references := _own(data).get(name):
        where = f"data.test.{name}" if name in data.test else f"data.{name}"
        settings |= data.model_dump(include={"encoding", "columns", "header"})
    else:
        references, where = _known_corpus(data)[name], "data.corpus"
    sources = files.corpus(references, data.langs, where)
    # A file's ending says how it is read, and the rest of its name counts for nothing.
    settings["endings"] = ["".join(Path(source.path).suffixes[-2:]) for source in sources]
    settings["europarl_sample"] = references[0].startswith(f"{PREFIX}europarl-sample/")
    inputs: dict[str, Input] = {f"file.{number}": source for number, source in enumerate(sources)}
    return _tokenizing(name, settings, inputs, data, parsers)


def _tokenizing(name: str, settings: dict[str, Any], inputs: dict[str, Input], data: Data, parsers: Parsers) -> Job:
    hints: dict[str, Any] = {"size": data.sizes.get(name)}
    plugins = []
    if data.plain_apostrophes:
        settings["plain_apostrophes"] = True
    for side in SIDES:
        if parsers.tokenizes(side):
            choice, loaded = parsers.of(side, name)
            settings[f"{side}_parser"], hints[f"{side}_parser"] = choice.keyed_entry(), choice.entry()
            inputs |= {f"{side}_parser.{role}": file for role, file in loaded.items()}
            plugins.append((PARSERS, choice.name))
    return Job("tokenize", f"tokenize/{name}", settings, inputs, tuple(plugins), hints=hints)


def _own(data: Data) -> dict[str, list[str]]:
    return {name: files for name, files in {"train": data.train, "valid": data.valid, **data.test}.items() if files}


def _known_corpus(data: Data) -> dict[str, list[str]]:
    match data.corpus:
        case None:
            return {}
        case "europarl-sample":
            sets = {"train": [f"europarl-sample/{'-'.join(sorted(data.langs))}"]}
            served, offered = sets["train"][0] in CATALOG, "two of de, en and fr"
        case "multi30k":
            sets = {
                name: [f"multi30k/{stem}.{lang}.gz" for lang in data.langs] for name, stem in _MULTI30K_SETS.items()
            }
            served, offered = set(sets["train"]) <= CATALOG.keys(), "de, en and fr"
        case "toy":
            sets = {name: [f"toy/{name}.{lang}" for lang in data.langs] for name in ("train", "valid", "test")}
            served, offered = set(data.langs) <= {"de", "en"}, "de and en"
    if not served:
        raise SynmtError(f"data.langs: the corpus {data.corpus} has {offered}.")
    return {name: [PREFIX + file for file in files] for name, files in sets.items()}
