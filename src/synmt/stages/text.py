"""From files to the words of the training, validation and test sets, and to how each word is usually written."""

import logging
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import Annotated, Any

from synmt.base.console import track
from synmt.base.errors import SynmtError, suggest
from synmt.base.files import count_lines, read_tokens
from synmt.config.parsers import ParserChoice
from synmt.config.schema import MAIN_SETS, Data
from synmt.corpus.formats import Reading
from synmt.corpus.lines import normalize
from synmt.corpus.pairs import read_pairs
from synmt.corpus.sets import SIDES, Cleaner, Pair, draw, identity, read_set, write_set
from synmt.download.catalog import CATALOG, PREFIX
from synmt.engine.job import Context, Input, Job, KeyName, Report, Step
from synmt.plugin.registry import PARSERS
from synmt.stages import PluginStep, TextSet, plugin_code
from synmt.stages.download import FileFinder
from synmt.stages.parse import Parsers, paths_of

log = logging.getLogger(__name__)

_MULTI30K_SETS = {"train": "train", "valid": "val", "test2016": "test_2016_flickr", "test2017": "test_2017_flickr"}


class Tokenize(PluginStep):
    """Reads one set's files, and writes the normalised text and the words of both sides."""

    version = 1
    libraries = ("sacremoses",)
    slow_imports = ("synmt.corpus.samples",)

    files: Annotated[list[Input], KeyName("file")] = []
    pair: list[str] = []  # one sentence pair, in place of files
    langs: list[str]
    endings: list[str] = []  # a file's ending says how it is read, and the rest of its name counts for nothing
    europarl_sample: bool = False
    encoding: str = "utf-8"
    columns: list[Any] | None = None
    header: bool | None = None
    plain_apostrophes: bool = False
    size: int | None = None  # the number of pairs that the files must have
    # Only for a parser that gives its side's words in place of Moses.
    source_parser: dict[str, Any] = {}
    target_parser: dict[str, Any] = {}
    source_parser_files: Annotated[dict[str, Input], KeyName("source_parser")] = {}
    target_parser_files: Annotated[dict[str, Input], KeyName("target_parser")] = {}

    def keyed_settings(self) -> dict[str, Any]:
        settings = super().keyed_settings()
        settings.pop("size", None)  # a check changes no result
        for name, lang in zip(("source_parser", "target_parser"), self.langs, strict=True):
            if name in settings:
                settings[name] = ParserChoice.read(settings[name], lang, "parser").keyed_entry()
        return settings

    def run(self, context: Context) -> Report:
        from synmt.corpus.samples import read_sample

        paths = [file.path for file in self.files]
        names = ", ".join(map(str, paths))
        lines: Iterable[tuple[str, str]]
        if self.pair:
            lines, total = [(normalize(self.pair[0]), normalize(self.pair[1]))], 1
        elif self.europarl_sample:
            lines, total = read_sample(paths[0], self.langs), count_lines(paths[0]) // 3
        else:
            # The count's pass also finds any fault in the files before the slow one starts.
            reading = Reading(self.langs, self.encoding, self.columns, self.header)
            lines, total = read_pairs(paths, reading), sum(1 for _ in read_pairs(paths, reading))
        self.check_size(names, total)
        source_words = self._tokenizer(self.langs[0], self.source_parser, self.source_parser_files)
        target_words = self._tokenizer(self.langs[1], self.target_parser, self.target_parser_files)
        pairs = (Pair(source, target, source_words(source), target_words(target)) for source, target in lines)
        count = write_set(context.output, track(pairs, total, "pairs"))
        if not any(read_tokens(context.output / "source.words")):
            raise SynmtError(f"{names}: found no sentence.")
        return {"pairs": count}

    def check_size(self, where: str, found: int) -> None:
        """Refuses a number of pairs other than the one in `data.sizes`."""
        if self.size not in (None, found):
            raise SynmtError(f"{where}: found {found:,} pairs, and `data.sizes` expects {self.size:,}.")

    def _tokenizer(self, lang: str, parser: dict[str, Any], files: dict[str, Input]) -> Callable[[str], list[str]]:
        from synmt.corpus.moses import Tokenizer

        moses = Tokenizer(lang, self.plain_apostrophes).tokenize
        return ParserChoice.read(parser, lang, "parser").tokenizer(paths_of(files), moses) if parser else moses


class Split(Step):
    """Cleans the training data, and samples from it the held-out sets that the user did not give."""

    version = 1

    sets: Annotated[dict[str, Input], KeyName("")]  # `train`, and the sets whose sources are kept out of it
    to_sample: Annotated[list[str], KeyName("draw")]
    held_out: int = 0  # pairs in each sampled set
    valid_every: int | None
    max_words: int
    max_ratio: float

    def run(self, context: Context) -> Report:
        cleaner, corpus = Cleaner(self.max_words, self.max_ratio), self.sets["train"].path
        kept_out: set[bytes] = set()
        for name, given in self.sets.items():
            if name != "train":
                kept_out.update(map(identity, read_set(given.path)))
        sizes: dict[str, int] = {}
        for name in self.to_sample:
            if name == "valid" and (every := self.valid_every):
                pairs = list(islice(cleaner.clean(read_set(corpus), set(), Counter()), every - 1, None, every))
                if not pairs:
                    raise SynmtError(f"data.valid_every is {every}, and fewer pairs than that are fit for training.")
            else:
                pairs = draw(cleaner.clean(read_set(corpus), kept_out, Counter()), self.held_out)
            kept_out.update(map(identity, pairs))
            sizes[name] = write_set(context.output / name, pairs)

        dropped: Counter[str] = Counter()
        kept = write_set(context.output / "train", cleaner.clean(read_set(corpus), kept_out, dropped))
        sampled = sum(sizes.values())
        dropped -= Counter({"source in validation or test": sampled})  # those were moved, not dropped
        summary = ", ".join(f"{count:,} {reason}" for reason, count in dropped.items()) or "none"
        if not kept:
            raise SynmtError(f"No training pair is left. Held out: {sampled:,} (data.held_out). Dropped: {summary}.")
        log.info("kept %s training pairs; dropped: %s", f"{kept:,}", summary)
        return {"kept": kept, "held_out": sizes, "dropped": dict(dropped)}


class Truecase(Step):
    """Learns how each word of the training set is usually written."""

    version = 2
    libraries = ("sacremoses",)
    slow_imports = ("synmt.corpus.moses",)

    train: Input
    lowercase: bool

    def run(self, context: Context) -> None:
        from synmt.corpus.moses import learn_casing

        def sentences(side: str) -> Iterator[list[str]]:
            words = self.train.path / f"{side}.words"
            return track(read_tokens(words), count_lines(words), f"{side} sentences")

        learn_casing(sentences, self.lowercase, context.output)


def plan_sets(data: Data, files: FileFinder, parsers: Parsers) -> dict[str, TextSet]:
    """`train`, `valid`, then the test sets."""
    given = {name: _plan_reading(name, data, files, parsers) for name in _known_corpus(data) | _users_sets(data)}
    tests = [name for name in given if name not in MAIN_SETS]
    kept_out = (tests or ["test"]) if data.keep_out is None else data.keep_out
    _check_names("data.keep_out", kept_out, {*tests, "test"})
    _check_names("data.sizes", data.sizes, given)
    for choice in parsers.choices.values():
        _check_names(choice.where, choice.parser.named_sets(), {*given, "example", "smultron"})
    if data.valid_every and "valid" in given:
        raise SynmtError("data.valid_every: there is a validation set already. Remove one of the two.")

    to_sample: list[str] = [name for name in ("valid", "test") if name in ("valid", *kept_out) and name not in given]
    settings = data.model_dump(include={"max_words", "max_ratio", "valid_every"})
    if to_sample:
        settings["held_out"] = data.held_out
    read = {name: folder for name, folder in given.items() if name in (*MAIN_SETS, *kept_out)}
    split = Job(Split(sets=read, to_sample=to_sample, **settings), "split")
    sets = {}
    for name in (*MAIN_SETS, *kept_out, *tests):
        sets[name] = TextSet(split / name, "train") if name in ("train", *to_sample) else TextSet(given[name], name)
    return sets


def plan_tokenize(name: str, data: Data, parsers: Parsers, **fields: Any) -> Input:
    """One set's words. `fields` are those of `Tokenize` that say where its text is."""
    code: dict[str, str] = {}
    if data.plain_apostrophes:
        fields["plain_apostrophes"] = True
    for side in SIDES:
        if parsers.tokenizes(side):
            choice, parser_files = parsers.of(side, name)
            fields |= {f"{side}_parser": choice.entry(), f"{side}_parser_files": parser_files}
            code |= plugin_code(PARSERS, choice.name)
    step = Tokenize(langs=data.langs, size=data.sizes.get(name), **fields)
    return Job(step, f"tokenize/{name}", {"set": name}, code).output


def plan_truecase(train: TextSet, data: Data) -> Input:
    """The folder that `Casing` reads."""
    return Job(Truecase(train=train.folder, lowercase=data.lowercase), "truecase").output


def _plan_reading(name: str, data: Data, files: FileFinder, parsers: Parsers) -> Input:
    if references := _users_sets(data).get(name):
        where = f"data.test.{name}" if name in data.test else f"data.{name}"
        fields = data.model_dump(include={"encoding", "columns", "header"})
    else:
        references, where, fields = _known_corpus(data)[name], "data.corpus", {}
    sources = files.corpus(references, data.langs, where)
    fields["endings"] = ["".join(Path(source.user_file or source.member).suffixes[-2:]) for source in sources]
    fields["europarl_sample"] = references[0].startswith(f"{PREFIX}europarl-sample/")
    return plan_tokenize(name, data, parsers, files=sources, **fields)


def _check_names(where: str, names: Iterable[str], valid: Collection[str]) -> None:
    for name in names:
        if name not in valid:
            raise SynmtError(f"{where}: no such set is named {name!r}. {suggest(name, valid)}")


def _users_sets(data: Data) -> dict[str, list[str]]:
    return {name: files for name, files in {"train": data.train, "valid": data.valid, **data.test}.items() if files}


def _known_corpus(data: Data) -> dict[str, list[str]]:
    """The files of each set of `data.corpus`."""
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
