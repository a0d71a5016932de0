"""From files to the words of the training, validation and test sets, and to how each word is usually written."""

import logging
import shutil
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import Annotated, Any

from synmt.base.console import track, warn_of
from synmt.base.errors import SynmtError, suggest
from synmt.base.files import REFERENCES, count_lines, create, read_json, read_lines, write_json, write_lines
from synmt.config.parsers import ParserChoice
from synmt.config.schema import MAIN_SETS, Data
from synmt.corpus import tokenizers
from synmt.corpus.formats import Reading
from synmt.corpus.languages import language_of
from synmt.corpus.lines import normalize
from synmt.corpus.pairs import read_pairs, read_references
from synmt.corpus.sets import SET_FILES, SIDES, Cleaner, Pair, draw, identity, read_set, read_side, write_set
from synmt.corpus.words import SEGMENTERS
from synmt.download.catalog import CATALOG, PREFIX
from synmt.engine.job import Context, Input, Job, KeyName, Report, Step
from synmt.engine.shards import Join, Sharded, in_shards
from synmt.evaluation.notes import filter_notes
from synmt.plugin.registry import PARSERS
from synmt.stages import PluginStep, TextSet, plugin_code
from synmt.stages.download import FileFinder, translators_of
from synmt.stages.parse import Parsers, paths_of

log = logging.getLogger(__name__)

_MULTI30K_SETS = {"train": "train", "valid": "val", "test2016": "test_2016_flickr", "test2017": "test_2017_flickr"}
_TANAKA_SETS = {"train": "train", "valid": "dev", "official": "test"}  # `test` is left free for a larger sample


class ReadText(Step):
    """Reads one set's files in any format, and writes the normalised text of both sides."""

    version = 1
    libraries = ("sacremoses",)
    slow_imports = ("synmt.corpus.samples",)

    files: Annotated[list[Input], KeyName("file")] = []
    pair: list[str] = []  # one sentence pair, in place of files
    langs: list[str]
    endings: list[str] = []  # a file's ending says how it is read, and the rest of its name counts for nothing
    europarl_sample: bool = False
    tanaka_source: bool = False  # whether the source is the Tanaka corpus's English
    encoding: str = "utf-8"
    columns: list[Any] | None = None
    header: bool | None = None
    translators: dict[str, list[str]] = {}
    kinds: Annotated[list[tokenizers.TokenizerKind], KeyName("tokenizers")]  # of the source and the target
    plain_apostrophes: bool
    raw_sides: list[str]  # those that their tokeniser will cut, and not their parser
    size: int | None  # the number of pairs that the files must have

    def keyed_settings(self) -> dict[str, Any]:
        settings = super().keyed_settings()
        del settings["size"]  # a check changes no result
        return settings

    def run(self, context: Context) -> None:
        names = ", ".join(map(str, self._paths))
        with create(context.output / "source.txt") as sources, create(context.output / "target.txt") as targets:
            for source, target in track(self._lines(), None, "pairs read"):
                sources.write(f"{tokenizers.as_read(source, self.kinds[0])}\n")
                targets.write(f"{tokenizers.as_read(target, self.kinds[1])}\n")
        check_pairs(names, count_lines(context.output / "source.txt"), self.size)
        if not any(read_lines(context.output / "source.txt")):
            raise SynmtError(f"{names}: found no sentence.")
        for side, lang, kind in zip(SIDES, self.langs, self.kinds, strict=True):
            sample = list(read_lines(context.output / f"{side}.txt", range(tokenizers.SAMPLED_LINES)))
            if side in self.raw_sides and (
                line := tokenizers.tokenized_twice(sample, kind, lang, self.plain_apostrophes)
            ):
                raise SynmtError(
                    f"{names}: the `{lang}` text is tokenised already, and would be cut again:\n  {line[:200]}\n"
                    f"Give the raw text, or set `data.tokenizer` to `none` for `{lang}`, "
                    "which takes the tokens as they are and undoes Moses' escapes."
                )
        if not self.europarl_sample and (references := read_references(self._paths, self._reading)):
            write_json(context.output / REFERENCES, references, None)

    @property
    def _paths(self) -> list[Path]:
        return [file.path for file in self.files]

    @property
    def _reading(self) -> Reading:
        return Reading(self.langs, self.encoding, self.columns, self.header, self.translators)

    def _lines(self) -> Iterable[tuple[str, str]]:
        from synmt.corpus.samples import mend_contractions, read_sample

        if self.pair:
            return [(normalize(self.pair[0]), normalize(self.pair[1]))]
        if self.europarl_sample:
            return read_sample(self._paths[0], list(map(language_of, self.langs)))
        pairs = read_pairs(self._paths, self._reading)
        return ((mend_contractions(source), target) for source, target in pairs) if self.tanaka_source else pairs


def check_pairs(where: str, found: int, expected: int | None) -> None:
    """Refuses a number of pairs other than the one in `data.sizes`."""
    if expected not in (None, found):
        raise SynmtError(f"{where}: found {found:,} pairs, and `data.sizes` expects {expected:,}.")


class Excerpt(Step):
    """Keeps evenly spaced pairs of a set's text, so that they come from all of its documents."""

    version = 1

    text: Input
    pairs: int

    def run(self, context: Context) -> None:
        total = count_lines(self.text.path / "source.txt")
        if self.pairs > total:
            raise SynmtError(f"data.excerpts: {self.pairs:,} is more than the set's {total:,} pairs.")
        rows = {number * total // self.pairs for number in range(self.pairs)}
        for side in SIDES:
            lines = enumerate(read_lines(self.text.path / f"{side}.txt"))
            write_lines(context.output / f"{side}.txt", (line for row, line in lines if row in rows))
        if (self.text.path / REFERENCES).exists():
            references = read_json(self.text.path / REFERENCES)
            write_json(context.output / REFERENCES, [references[row] for row in sorted(rows)], None)


class Tokenize(PluginStep, Sharded):
    """Writes the text and the words of both sides, for a held-out set or for one shard of the training set."""

    version = 3
    libraries = ("sacremoses",)
    slow_imports = ("synmt.corpus.moses",)

    text: Input
    langs: list[str]
    kinds: Annotated[list[tokenizers.TokenizerKind], KeyName("tokenizers")]  # of the source and the target
    plain_apostrophes: bool
    # Only for a parser that gives its side's words in place of its tokeniser.
    source_parser: dict[str, Any] = {}
    target_parser: dict[str, Any] = {}
    source_parser_files: Annotated[dict[str, Input], KeyName("source_parser")] = {}
    target_parser_files: Annotated[dict[str, Input], KeyName("target_parser")] = {}

    def keyed_settings(self) -> dict[str, Any]:
        settings = super().keyed_settings()
        for name, lang in zip(("source_parser", "target_parser"), self.langs, strict=True):
            if name in settings:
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

    version = 2

    sets: Annotated[dict[str, Input], KeyName("")]  # `train`, and the sets whose sources are kept out of it
    to_sample: Annotated[list[str], KeyName("draw")]
    held_out: int = 0  # pairs in each sampled set
    valid_every: int | None
    max_words: int
    max_ratio: float
    estimated: list[str]  # the sides that have no segmenter, so that a word may be a whole clause

    def run(self, context: Context) -> Report:
        cleaner, corpus = Cleaner(self.max_words, self.max_ratio, self.estimated), self.sets["train"].path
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
    given = {}
    for name in _known_corpus(data) | _users_sets(data):
        words = plan_tokenize(name, data, parsers, **_files_of(name, data, files))
        given[name] = (in_shards(words, shards, MergeWords) if name == "train" else words).output
    tests = [name for name in given if name not in MAIN_SETS]
    kept_out = (tests or ["test"]) if data.keep_out is None else data.keep_out
    _check_names("data.keep_out", kept_out, {*tests, "test"})
    _check_names("data.sizes", data.sizes, given)
    _check_names("data.excerpts", data.excerpts, given)
    _check_names("data.references", data.references, given.keys() - {"train"})
    if both := sorted(data.excerpts.keys() & data.references.keys()):
        raise SynmtError(f"data.excerpts: {both[0]} has `data.references`, which are for its whole files. Remove one.")
    for choice in parsers.choices.values():
        _check_names(choice.where, choice.parser.named_sets(), {*given, "example", "smultron"})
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
    read = {name: folder for name, folder in given.items() if name in (*MAIN_SETS, *kept_out)}
    split = Job(Split(sets=read, to_sample=to_sample, **settings), "split")
    sets = {}
    for name in (*MAIN_SETS, *kept_out, *tests):
        sets[name] = TextSet(split / name, "train") if name in ("train", *to_sample) else TextSet(given[name], name)
    return sets


def plan_tokenize(name: str, data: Data, parsers: Parsers, **where: Any) -> Job:
    """One set's words. `where` are the fields of `ReadText` that say where its text is."""
    fields = data.model_dump(include={"langs", "plain_apostrophes"})
    fields["kinds"] = data.tokenizers
    raw_sides = [side for side in SIDES if not parsers.tokenizes(side)]
    reading = ReadText(raw_sides=raw_sides, size=data.sizes.get(name), **fields, **where)
    text = Job(reading, f"text/{name}", {"set": name}, is_temporary=True).output
    if pairs := data.excerpts.get(name):
        text = Job(Excerpt(text=text, pairs=pairs), f"excerpts/{name}", {"set": name}, is_temporary=True).output

    code: dict[str, str] = {}
    libraries: tuple[str, ...] = ()
    for side, lang, kind in zip(SIDES, data.langs, data.tokenizers, strict=True):
        libraries += tokenizers.tokenizer_libraries(kind, lang)
        if side not in raw_sides:
            choice, parser_files = parsers.of(side, name)
            fields |= {f"{side}_parser": choice.entry(), f"{side}_parser_files": parser_files}
            code |= plugin_code(PARSERS, choice.name)
    return Job(Tokenize(text=text, **fields), f"tokenize/{name}", {"set": name, "shard": 0}, code, libraries)


def plan_truecase(train: TextSet, data: Data) -> Input:
    """The folder that `open_orthography` reads."""
    exact_sides = [side for side, kind in zip(SIDES, data.tokenizers, strict=True) if kind != "moses"]
    return Job(Truecase(train=train.folder, lowercase=data.lowercase, exact_sides=exact_sides), "truecase").output


def _files_of(name: str, data: Data, files: FileFinder) -> dict[str, Any]:
    """The fields of `ReadText` that say where a set's text is, and how its files are read."""
    if references := _users_sets(data).get(name):
        where = f"data.test.{name}" if name in data.test else f"data.{name}"
        fields = data.model_dump(include={"encoding", "columns", "header"})
    else:
        references, where, fields = _known_corpus(data)[name], "data.corpus", {}
    sources = files.corpus(references, data.langs, where)
    fields["endings"] = ["".join(Path(source.user_file or source.member).suffixes[-2:]) for source in sources]
    fields["translators"] = translators_of(references, data.langs)
    fields["europarl_sample"] = references[0].startswith(f"{PREFIX}europarl-sample/")
    if references[0].startswith(f"{PREFIX}tanaka/") and language_of(data.langs[0]) == "en":
        fields["tanaka_source"] = True
    return fields | {"files": sources}


def _check_names(where: str, names: Iterable[str], valid: Collection[str]) -> None:
    for name in names:
        if name not in valid:
            raise SynmtError(f"{where}: no such set is named {name!r}. {suggest(name, valid)}")


def _users_sets(data: Data) -> dict[str, list[str]]:
    return {name: files for name, files in {"train": data.train, "valid": data.valid, **data.test}.items() if files}


def _known_corpus(data: Data) -> dict[str, list[str]]:
    """The files of each set of `data.corpus`."""
    langs = list(map(language_of, data.langs))
    match data.corpus:
        case None:
            return {}
        case "europarl-sample":
            sets = {"train": [f"europarl-sample/{'-'.join(sorted(langs))}"]}
            served, offered = sets["train"][0] in CATALOG, "two of de, en and fr"
        case "multi30k":
            sets = {name: [f"multi30k/{stem}.{lang}.gz" for lang in langs] for name, stem in _MULTI30K_SETS.items()}
            served, offered = set(sets["train"]) <= CATALOG.keys(), "de, en and fr"
        case "tanaka":
            sets = {name: [f"tanaka/{stem}.{lang}" for lang in langs] for name, stem in _TANAKA_SETS.items()}
            served, offered = set(langs) == {"en", "ja"}, "en and ja"
        case "toy":
            sets = {name: [f"toy/{name}.{lang}" for lang in langs] for name in ("train", "valid", "test")}
            served, offered = set(langs) <= {"de", "en"}, "de and en"
        case "reorder":
            sets = {name: [f"reorder/{name}.{lang}" for lang in langs] for name in ("train", "valid", "test")}
            served, offered = langs == ["src", "tgt"], "only `[src, tgt]`"
    if not served:
        raise SynmtError(f"data.langs: the corpus {data.corpus} has {offered}.")
    return {name: [PREFIX + file for file in files] for name, files in sets.items()}
