"""From words to trees, through a parser plugin."""

import logging
import time
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cache
from itertools import compress, repeat
from pathlib import Path
from typing import Any

from synmt.base.console import track
from synmt.base.errors import SynmtError, prefixed
from synmt.base.files import TIMES, TREES, create, read_lines, read_tokens, write_json, write_lines
from synmt.config.load import Config
from synmt.config.parsers import ParserChoice, no_parser
from synmt.config.systems import System
from synmt.corpus.sets import SIDES
from synmt.engine.job import Context, Input, Job, Report, Step
from synmt.engine.shards import Join, Sharded, in_shards
from synmt.plugin import parser as interface
from synmt.plugin.registry import PARSERS, find_parser, installed
from synmt.plugin.settings import PARSED
from synmt.stages import PluginStep, TextSet, file_name, plugin_code
from synmt.stages.download import FileFinder
from synmt.stages.subwords import kept_marks
from synmt.subwords.arrays import nested_subset
from synmt.trees.arcs import ARCS, format_arcs
from synmt.trees.brackets import format_tree, parse_tree, read_trees

log = logging.getLogger(__name__)

# A parser, and the files that it loads, by role.
ParserWithFiles = tuple[ParserChoice, dict[str, Input]]


class _ParserStep(PluginStep):
    parser: dict[str, Any]  # its entry in the settings
    lang: str

    @property
    def choice(self) -> ParserChoice:
        return ParserChoice.read(self.parser, self.lang, "parser")

    def keyed_settings(self) -> dict[str, Any]:
        return super().keyed_settings() | {"parser": self.choice.keyed_entry()}

    def job(self, name: str, labels: Mapping[str, object]) -> Job:
        parser, code = self.choice.parser, plugin_code(PARSERS, self.choice.name)
        return Job(self, name, labels, code, parser.libraries, parser.preloads, devices=int(parser.uses_gpu))


class BuildParser(_ParserStep):
    """Trains a parser on a treebank, or indexes given trees."""

    version = 1

    files: dict[str, Input]
    encodings: dict[str, str]  # by role, of the files that are not UTF-8

    def run(self, context: Context) -> Report:
        (context.output / "model").mkdir()
        parser = self.choice.parser
        parser.encodings = self.encodings
        return parser.build(paths_of(self.files), context.output / "model", context.device)


class Parse(_ParserStep, Sharded):
    """Writes the trees of one shard of a set's side, and their dependency arcs."""

    version = 5

    words: Input
    text: Input
    files: dict[str, Input]
    real_trees: Input | None  # only for a parser that reads their tags

    def run(self, context: Context) -> Report:
        lines = self.own_lines(self.words.path)
        choice = self.choice
        parse = choice.parser.load(paths_of(self.files), context.device)
        promises_heads = choice.parser.gives_heads and not choice.parser.borrows_trees
        tags: Iterable[tuple[str, ...]] = repeat(())
        if self.real_trees:
            tags = (parse_tree(line).tags for line in read_lines(self.real_trees.path, lines))
        texts = read_lines(self.text.path, lines)
        sentences = map(interface.SpacedWords, read_tokens(self.words.path, lines), texts, tags)
        trees = interface.parse_stream(parse, sentences)
        started = time.monotonic()
        with create(context.output / TREES) as brackets, create(context.output / ARCS) as arcs:
            for tree in track(trees, len(lines), "sentences"):
                if promises_heads and tree.words and not tree.is_flat and not tree.heads:
                    raise SynmtError(f"`{choice.name}` sets `gives_heads`, but gave none for: {' '.join(tree.words)}")
                brackets.write(format_tree(tree) + "\n")
                arcs.write(format_arcs(tree) + "\n")
        write_json(context.output / TIMES, {"parsing": time.monotonic() - started})
        if terms := choice.parser.terms(paths_of(self.files)):
            log.info("the parser's model is by %s", terms)
        return _check_trees(context.output / TREES, read_tokens(self.words.path, lines))


class Merge(Join):
    """Joins the shards' trees in order."""

    version = 3

    def run(self, context: Context) -> Report:
        for name in (TREES, ARCS):
            self.concatenate(name, context.output)
        return self.totals()


class SelectTrees(Step):
    """Keeps the trees of the pairs that the systems of one training size are trained on."""

    version = 1

    trees: Input  # the folder of the whole training set's
    subwords: Input
    pairs: int

    def run(self, context: Context) -> None:
        subset = set(nested_subset(sum(kept_marks(self.subwords.path)), self.pairs).tolist())
        for name in (TREES, ARCS):
            kept = compress(read_lines(self.trees.path / name), kept_marks(self.subwords.path))
            write_lines(context.output / name, (line for row, line in enumerate(kept) if row in subset))


def paths_of(files: Mapping[str, Input]) -> dict[str, Path]:
    """A parser's files, as its plugin takes them."""
    return {role: file.path for role, file in files.items()}


def _check_trees(trees: Path, sentences: Iterable[interface.Words]) -> Report:
    total = flat = 0
    for tree in read_trees(trees, sentences):
        total += 1
        flat += tree.is_flat
    if flat:
        log.warning("%s of %s sentences could not be parsed and have a flat tree", f"{flat:,}", f"{total:,}")
    return {"sentences": total, "flat_trees": flat}


def plan_parser(
    choice: ParserChoice, files: FileFinder, source: str, side: str, borrowed: Input | None = None
) -> dict[str, Input]:
    """What the parser loads: its files, or the model that is built from them and from a `borrowed` folder of trees."""
    with prefixed(choice.where):
        references = choice.parser.files()
    choice.check_packages()
    inputs = {role: files.one(reference, choice.where) for role, reference in references.items()}
    encodings = {role: name for role, file in inputs.items() if (name := files.encoding_of(file)) != "utf-8"}
    if borrowed:
        inputs |= {"trees": borrowed / TREES, "arcs": borrowed / ARCS}
    if not choice.parser.needs_build():
        return inputs
    step = BuildParser(parser=choice.entry(), lang=choice.parser.lang, files=inputs, encodings=encodings)
    return {"model": step.job(f"parser/{source}/{side}", {"trees": source, "side": side}) / "model"}


@dataclass(frozen=True)
class TreeSource:
    """Where one side's trees come from."""

    trees: str = PARSED  # or the name of control trees
    parser: str | None = None  # a second parser, in place of the language's own
    # Only for control trees that are learned from one training size: that size, and the subwords of the training set,
    # whose length filter comes before the subset. `owner` names the published model that has those subwords, if any.
    pairs: int | None = None
    subwords: Input | None = field(default=None, compare=False)
    owner: str = ""

    @property
    def real(self) -> "TreeSource":
        """That of the parser's own trees."""
        return TreeSource(parser=self.parser)

    @property
    def label(self) -> str:
        """Such as `parsed`, or `tagged+parser=large+pairs=5000`."""
        named = {"parser": self.parser, "pairs": self.pairs, "for": self.owner}
        return "+".join([self.trees, *(f"{key}={file_name(str(value))}" for key, value in named.items() if value)])


OWN_PARSER = TreeSource()


class Parsers:
    """Plans each side's parsers."""

    def __init__(self, config: Config, files: FileFinder) -> None:
        self._langs = dict(zip(SIDES, config.params.data.langs, strict=True))
        self._config = config
        self._files = files
        self.choices = [*config.parsers.values(), *config.second_parsers.values()]

    def tokenizes(self, side: str) -> bool:
        """Whether the side's words come from its parser instead of `data.tokenizer`."""
        choice = self._config.parser(self._langs[side])
        return bool(choice and choice.parser.tokenizes())

    def raw_sides(self) -> list[str]:
        """The sides whose words come from `data.tokenizer`."""
        return [side for side in SIDES if not self.tokenizes(side)]

    def choice(self, side: str, source: TreeSource = OWN_PARSER) -> ParserChoice:
        """The parser with its settings, or a message on how to name one."""
        lang = self._langs[side]
        if source.trees != PARSED:
            return ParserChoice.read({"parser": source.trees}, lang, f"trees: {source.trees}")
        if source.parser:
            return self._config.second_parsers[source.parser]
        if choice := self._config.parser(lang):
            return choice
        raise SynmtError(no_parser(lang))

    def check_heads(self, system: System) -> None:
        """Refuses a system whose method reads dependency heads, if its trees have none."""
        if not system.reads_heads:
            return
        source = TreeSource(system.trees, system.tree_settings.parser)
        choice = self.choice("source", source)
        if choice.parser.gives_heads and choice.parser.borrows_trees:
            choice = self.choice("source", source.real)
        if not choice.parser.gives_heads:
            able = [name for name in sorted(installed(PARSERS)) if find_parser(name).gives_heads]
            raise SynmtError(
                f"systems.{system.name}: `{system.method_name}` needs dependency heads, and the trees of "
                f"`{choice.name}` ({choice.where}) have none. These parsers give heads: {', '.join(able)}."
            )

    def of(
        self, side: str, set_name: str, source: TreeSource = OWN_PARSER, borrowed: Input | None = None
    ) -> ParserWithFiles:
        """The parser of one set, which may have files of its own."""
        general = self.choice(side, source)
        choice = general.for_set(set_name)
        label = side if choice is general else f"{side}-{set_name}"
        return choice, plan_parser(choice, self._files, source.label, label, borrowed)


class Trees:
    """Plans the trees of any source, side and set when they are first asked for."""

    def __init__(self, parsers: Parsers, sets: Mapping[str, TextSet], shards: int) -> None:
        self._sets = sets
        self._job = cache(self._plan)
        self.parsers = parsers
        self.shards = shards

    def file(self, source: TreeSource, side: str, set_name: str) -> Input:
        """The file with one tree a line."""
        return self._job(source, side, set_name) / TREES

    def folder(self, source: TreeSource, side: str, set_name: str) -> Input:
        """The folder with that file and the next."""
        return self._job(source, side, set_name).output

    def arcs(self, source: TreeSource, side: str, set_name: str) -> Input:
        """The file with the dependency arcs of those trees."""
        return self._job(source, side, set_name) / ARCS

    def parser(self, source: TreeSource, side: str, set_name: str) -> ParserWithFiles:
        """The parser that makes that file. Some control trees borrow the training set's real ones."""
        borrowed = None
        if self.parsers.choice(side, source).parser.borrows_trees:
            borrowed = self.folder(source.real, side, "train")
        if borrowed and source.pairs and source.subwords:
            step = SelectTrees(trees=borrowed, subwords=source.subwords, pairs=source.pairs)
            labels = {"trees": source.label, "side": side}
            borrowed = Job(step, f"selected-trees/{source.label}/{side}", labels, is_temporary=True).output
        return self.parsers.of(side, self._sets[set_name].origin, source, borrowed)

    def _plan(self, source: TreeSource, side: str, set_name: str) -> Job:
        choice, files = self.parser(source, side, set_name)
        step = Parse(
            parser=choice.entry(),
            lang=choice.parser.lang,
            words=self._sets[set_name].folder / f"{side}.words",
            text=self._sets[set_name].folder / f"{side}.txt",
            files=files,
            real_trees=self.file(source.real, side, set_name) if choice.parser.reads_tags else None,
        )
        labels = {"trees": source.label, "side": side, "set": set_name, "shard": 0}
        whole = step.job(f"trees/{source.label}/{side}/{set_name}", labels)
        return in_shards(whole, self.shards, Merge) if set_name == "train" else whole
