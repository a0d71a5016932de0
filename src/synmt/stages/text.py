"""From text to the words of the training, validation and test sets, and to how each word is usually written."""

import logging
import shutil
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from itertools import islice
from typing import Any

from synmt.base.console import track, warn_of
from synmt.base.errors import SynmtError, suggest
from synmt.base.files import REFERENCES, count_lines, read_lines
from synmt.config.parsers import ParserChoice
from synmt.config.schema import MAIN_SETS, Data, contrastive_set
from synmt.corpus import tokenizers
from synmt.corpus.languages import language_of
from synmt.corpus.sets import SET_FILES, SIDES, Cleaner, Pair, draw, identities, read_set, read_side, write_set
from synmt.corpus.words import SEGMENTERS
from synmt.engine.job import Context, Input, Job, Report, Step
from synmt.engine.shards import Join, Sharded, in_shards
from synmt.plugin.registry import PARSERS
from synmt.stages import PluginStep, TextSet, plugin_code
from synmt.stages.download import FileFinder
from synmt.stages.parse import Parsers, paths_of
from synmt.stages.reading import files_of, plan_reading, plan_text, removed_sources, set_names
from synmt.verdicts.notes import filter_notes

log = logging.getLogger(__name__)

_PROBE_SETS = ("example", "smultron")


class Tokenize(PluginStep, Sharded):
    """Writes the text and the words of both sides, for a held-out set or for one shard of the training set."""

    version = 3
    libraries = ("sacremoses",)
    slow_imports = ("synmt.corpus.moses",)

    text: Input
    langs: list[str]
    kinds: list[tokenizers.TokenizerKind]  # of the source and the target
    plain_apostrophes: bool
    # Only for a parser that gives its side's words in place of its tokeniser.
    source_parser: dict[str, Any] = {}
    target_parser: dict[str, Any] = {}
    source_parser_files: dict[str, Input] = {}
    target_parser_files: dict[str, Input] = {}

    def keyed_settings(self) -> dict[str, Any]:
        settings = super().keyed_settings()
        for name, lang in zip(("source_parser", "target_parser"), self.langs, strict=True):
            if settings[name]:
                settings[name] = ParserChoice.read(settings[name], lang, "parser").keyed_entry()
        return settings

    def run(self, context: Context) -> Report:
        source_words = self._tokenizer(0, self.source_parser, self.source_parser_files)
        target_words = self._tokenizer(1, self.target_parser, self.target_parser_files)
        lines = self.own_lines(self.text.path / "source.txt")
        texts = zip(*(read_lines(self.text.path / f"{side}.txt", lines) for side in SIDES), strict=True)
        pairs = (Pair(source, target, source_words(source), target_words(target)) for source, target in texts)
        if self.shards == 1 and (self.text.path / REFERENCES).exists():
            shutil.copyfile(self.text.path / REFERENCES, context.output / REFERENCES)
        return {"pairs": write_set(context.output, track(pairs, len(lines), "pairs"))}

    def _tokenizer(self, side: int, parser: dict[str, Any], files: dict[str, Input]) -> tokenizers.Tokenize:
        lang = self.langs[side]
        tokenize = tokenizers.make_tokenizer(self.kinds[side], lang, self.plain_apostrophes)
        return ParserChoice.read(parser, lang, "parser").tokenizer(paths_of(files), tokenize) if parser else tokenize


class MergeWords(Join):
    """Joins the shards' text and words in order."""

    version = 1

    def run(self, context: Context) -> Report:
        for name in SET_FILES:
            self.concatenate(name, context.output)
        return self.totals()


class Split(Step):
    """Cleans the training data, and samples from it the held-out sets that the user did not give."""

    version = 3

    train: Input
    kept_out: dict[str, Input]  # the sets whose sources are removed from it
    own_tests: list[Input]  # more of those, for which `removed` stands in the key
    removed: str  # the checksum of the sources that they remove, which is all that matters of them here
    to_sample: list[str]
    held_out: int = 0  # pairs in each sampled set
    valid_every: int | None
    max_words: int
    max_ratio: float
    estimated: list[str]  # the sides that have no segmenter, so that a word may be a whole clause

    def keyed_inputs(self) -> dict[str, Input]:
        return {name: source for name, source in self.inputs().items() if not name.startswith("own_tests.")}

    def run(self, context: Context) -> Report:
        cleaner = Cleaner(self.max_words, self.max_ratio, self.estimated)
        corpus = self.train.path
        kept_out: set[bytes] = set()
        for given in (*self.kept_out.values(), *self.own_tests):
            kept_out.update(identities(given.path))
        sizes: dict[str, int] = {}
        for name in self.to_sample:
            if name == "valid" and (every := self.valid_every):
                pairs = list(islice(cleaner.clean(read_set(corpus), set(), Counter()), every - 1, None, every))
                if not pairs:
                    raise SynmtError(f"data.valid_every is {every}, but fewer pairs than that are left after cleaning.")
            else:
                pairs = draw(cleaner.clean(read_set(corpus), kept_out, Counter()), self.held_out)
            sizes[name] = write_set(context.output / name, pairs)
            kept_out.update(identities(context.output / name))

        dropped: Counter[str] = Counter()
        kept = write_set(context.output / "train", cleaner.clean(read_set(corpus), kept_out, dropped))
        sampled = sum(sizes.values())
        dropped -= Counter({"source in validation or test": sampled})  # those were moved, not dropped
        summary = ", ".join(f"{count:,} {reason}" for reason, count in dropped.items()) or "none"
        if not kept:
            raise SynmtError(f"No training pair is left. Held out: {sampled:,} (data.held_out). Dropped: {summary}.")
        log.info("kept %s training pairs; dropped: %s", f"{kept:,}", summary)
        notes = warn_of(filter_notes(dropped, kept + sampled + dropped.total()))
        return {"kept": kept, "held_out": sizes, "dropped": dict(dropped), "notes": notes}


class Truecase(Step):
    """Learns how each word of the training set is usually written, and each side's usual spacing."""

    version = 2
    libraries = ("sacremoses",)
    slow_imports = ("synmt.corpus.orthography",)

    train: Input
    lowercase: bool
    exact_sides: list[str]  # those whose tokeniser is not Moses

    def run(self, context: Context) -> None:
        from synmt.corpus.orthography import learn_orthography

        def sentences(side: str) -> Iterator[tuple[str, list[str]]]:
            total = count_lines(self.train.path / f"{side}.words")
            return track(read_side(self.train.path, side), total, f"{side} sentences")

        learn_orthography(sentences, self.exact_sides, self.lowercase, context.output)


def plan_sets(data: Data, files: FileFinder, parsers: Parsers, shards: int) -> dict[str, TextSet]:
    """`train`, `valid`, then the test sets."""
    for lang, kind in zip(data.langs, data.tokenizers, strict=True):
        tokenizers.tokenizer_libraries(kind, lang)  # a missing segmenter shows before a corpus is read
    readers = {}
    given = {}
    for name in set_names(data):
        readers[name] = plan_reading(name, data, parsers.raw_sides(), **files_of(name, data, files))
        words = plan_tokenize(name, plan_text(readers[name], data), data, parsers)
        given[name] = (in_shards(words, shards, MergeWords) if name == "train" else words).output
    tests = [name for name in given if name not in MAIN_SETS]
    kept_out = (tests or ["test"]) if data.keep_out is None else data.keep_out
    _check_names("data.keep_out", kept_out, {*tests, "test"})
    _check_names("data.sizes", data.sizes, given)
    _check_names("data.excerpts", data.excerpts, given)
    for key, by_set in data.model_dump(include={"references", "labels", "documents"}).items():
        _check_names(f"data.{key}", by_set, given.keys() - {"train"})
        if both := sorted(data.excerpts.keys() & by_set.keys()):
            raise SynmtError(f"data.excerpts: {both[0]} has `data.{key}`, which are for its whole files. Remove one.")
    for choice in parsers.choices:
        _check_names(
            choice.where, choice.parser.named_sets(), {*given, *map(contrastive_set, data.contrastive), *_PROBE_SETS}
        )
    if data.valid_every and "valid" in given:
        raise SynmtError("data.valid_every: there is a validation set already. Remove one of the two.")

    to_sample: list[str] = [name for name in ("valid", "test") if name in ("valid", *kept_out) and name not in given]
    settings = data.model_dump(include={"max_words", "max_ratio", "valid_every"})
    settings["estimated"] = []
    for side, lang, kind in zip(SIDES, data.langs, data.tokenizers, strict=True):
        if kind == "auto" and language_of(lang) not in SEGMENTERS:
            settings["estimated"].append(side)
    if to_sample:
        settings["held_out"] = data.held_out
    own_tests = [name for name in kept_out if name in given and readers[name].content and name not in data.excerpts]
    step = Split(
        train=given["train"],
        kept_out={name: given[name] for name in ("valid", *kept_out) if name in given and name not in own_tests},
        own_tests=[given[name] for name in own_tests],
        removed=removed_sources(readers["train"], [readers[name] for name in own_tests]),
        to_sample=to_sample,
        **settings,
    )
    split = Job(step, "split")
    sets = {}
    for name in (*MAIN_SETS, *kept_out, *tests):
        sets[name] = TextSet(split / name, "train") if name in ("train", *to_sample) else TextSet(given[name], name)
    return sets


def plan_tokenize(name: str, text: Input, data: Data, parsers: Parsers) -> Job:
    """The words of one set."""
    fields = data.model_dump(include={"langs", "plain_apostrophes"})
    fields["kinds"] = data.tokenizers
    code: dict[str, str] = {}
    libraries: tuple[str, ...] = ()
    for side, lang, kind in zip(SIDES, data.langs, data.tokenizers, strict=True):
        libraries += tokenizers.tokenizer_libraries(kind, lang)
        if parsers.tokenizes(side):
            choice, parser_files = parsers.of(side, name)
            fields |= {f"{side}_parser": choice.entry(), f"{side}_parser_files": parser_files}
            code |= plugin_code(PARSERS, choice.name)
    return Job(Tokenize(text=text, **fields), f"tokenize/{name}", {"set": name, "shard": 0}, code, libraries)


def plan_truecase(train: TextSet, data: Data) -> Input:
    """The folder that `open_orthography` reads."""
    exact_sides = [side for side, kind in zip(SIDES, data.tokenizers, strict=True) if kind != "moses"]
    return Job(Truecase(train=train.folder, lowercase=data.lowercase, exact_sides=exact_sides), "truecase").output


def _check_names(where: str, names: Iterable[str], valid: Collection[str]) -> None:
    for name in names:
        if name not in valid:
            raise SynmtError(f"{where}: no such set is named {name!r}. {suggest(name, valid)}")
