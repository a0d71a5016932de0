"""From words to trees, through a parser plugin."""

import logging
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any

from synmt.base.console import track
from synmt.base.errors import SynmtError, prefixed
from synmt.base.files import TREES, create, read_lines, read_tokens
from synmt.config.load import Config
from synmt.config.parsers import ParserChoice, no_parser
from synmt.config.systems import System
from synmt.corpus.sets import SIDES
from synmt.engine.job import Context, Input, Job, Report
from synmt.engine.shards import Join, Sharded, in_shards
from synmt.plugin import parser as interface
from synmt.plugin.registry import PARSERS, find_parser, installed
from synmt.plugin.settings import PARSED
from synmt.stages import PluginStep, TextSet, plugin_code
from synmt.stages.download import FileFinder
from synmt.trees.arcs import ARCS, format_arcs
from synmt.trees.brackets import format_tree, read_trees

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

    version = 4

    words: Input
    text: Input
    files: dict[str, Input]

    def run(self, context: Context) -> Report:
        lines = self.own_lines(self.words.path)
        choice = self.choice
        parse = choice.parser.load(paths_of(self.files), context.device)
        promises_heads = choice.parser.gives_heads and not choice.parser.borrows_trees
        sentences = map(interface.SpacedWords, read_tokens(self.words.path, lines), read_lines(self.text.path, lines))
        trees = interface.parse_stream(parse, sentences)
        with create(context.output / TREES) as brackets, create(context.output / ARCS) as arcs:
            for tree in track(trees, len(lines), "sentences"):
                if promises_heads and tree.words and not tree.is_flat and not tree.heads:
                    raise SynmtError(f"`{choice.name}` sets `gives_heads`, but gave none for: {' '.join(tree.words)}")
                brackets.write(format_tree(tree) + "\n")
                arcs.write(format_arcs(tree) + "\n")
        return _check_trees(context.output / TREES, read_tokens(self.words.path, lines))


class Merge(Join):
    """Joins the shards' trees in order."""

    version = 3

    def run(self, context: Context) -> Report:
        for name in (TREES, ARCS):
            self.concatenate(name, context.output)
        return self.totals()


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
    inputs = {role: files.one(reference, choice.where) for role, reference in references.items()}
    encodings = {role: name for role, file in inputs.items() if (name := files.encoding_of(file)) != "utf-8"}
    if borrowed:
        inputs |= {"trees": borrowed / TREES, "arcs": borrowed / ARCS}
    if not choice.parser.needs_build():
        return inputs
    step = BuildParser(parser=choice.entry(), lang=choice.parser.lang, files=inputs, encodings=encodings)
    return {"model": step.job(f"parser/{source}/{side}", {"trees": source, "side": side}) / "model"}


class Parsers:
    """Plans each side's parser. A `source` of trees is `parsed`, for the language's parser, or a control's name."""

    def __init__(self, config: Config, files: FileFinder) -> None:
        self._langs = dict(zip(SIDES, config.params.data.langs, strict=True))
        self.choices, self._config, self._files = config.parsers, config, files

    def tokenizes(self, side: str) -> bool:
        """Whether the side's words come from its parser instead of `data.tokenizer`."""
        choice = self._config.parser(self._langs[side])
        return bool(choice and choice.parser.tokenizes())

    def raw_sides(self) -> list[str]:
        """The sides whose words come from `data.tokenizer`."""
        return [side for side in SIDES if not self.tokenizes(side)]

    def choice(self, side: str, source: str = PARSED) -> ParserChoice:
        """The parser with its settings, or a message on how to name one."""
        lang = self._langs[side]
        if source != PARSED:
            return ParserChoice.read({"parser": source}, lang, f"trees: {source}")
        if choice := self._config.parser(lang):
            return choice
        raise SynmtError(no_parser(lang))

    def check_heads(self, system: System) -> None:
        """Refuses a system whose method reads dependency heads, if its trees have none."""
        if not system.reads_heads:
            return
        choice = self.choice("source", system.trees)
        if choice.parser.gives_heads and choice.parser.borrows_trees:
            choice = self.choice("source")
        if not choice.parser.gives_heads:
            able = [name for name in sorted(installed(PARSERS)) if find_parser(name).gives_heads]
            raise SynmtError(
                f"systems.{system.name}: `{system.method_name}` needs dependency heads, and the trees of "
                f"`{choice.name}` ({choice.where}) have none. These parsers give heads: {', '.join(able)}."
            )

    def of(self, side: str, set_name: str, source: str = PARSED, borrowed: Input | None = None) -> ParserWithFiles:
        """The parser of one set, which may have files of its own."""
        general = self.choice(side, source)
        choice = general.for_set(set_name)
        label = side if choice is general else f"{side}-{set_name}"
        return choice, plan_parser(choice, self._files, source, label, borrowed)


class Trees:
    """Plans the trees of any source, side and set when they are first asked for."""

    def __init__(self, parsers: Parsers, sets: Mapping[str, TextSet], shards: int) -> None:
        self._parsers, self._sets, self.shards = parsers, sets, shards
        self._job = cache(self._plan)

    def file(self, source: str, side: str, set_name: str) -> Input:
        """The file with one tree a line."""
        return self._job(source, side, set_name) / TREES

    def arcs(self, source: str, side: str, set_name: str) -> Input:
        """The file with the dependency arcs of those trees."""
        return self._job(source, side, set_name) / ARCS

    def parser(self, source: str, side: str, set_name: str) -> ParserWithFiles:
        """The parser that makes that file. Shuffled trees borrow the training set's real ones."""
        borrows = self._parsers.choice(side, source).parser.borrows_trees
        borrowed = self._job(PARSED, side, "train").output if borrows else None
        return self._parsers.of(side, self._sets[set_name].origin, source, borrowed)

    def read_by(self, system: System, scored: Sequence[str]) -> dict[str, dict[str, Input]]:
        """The trees that a system or its ancestors read, by set and then by a name such as `parsed/source`."""
        to_translate = [(system.root.trees, "source")] if system.root.reads_parses else []
        to_train = list(to_translate)
        for stage in system.lineage:
            self._parsers.check_heads(stage)
            if stage.method.training_streams():
                to_train.append((stage.trees, "source"))
            if stage.method.uses_spans:
                to_train += [(stage.trees, side) for side in SIDES]
        found = {}
        for name, read in ({"train": to_train} | dict.fromkeys(scored, to_translate)).items():
            found[name] = {f"{source}/{side}": self.file(source, side, name) for source, side in read}
        return found

    def _plan(self, source: str, side: str, set_name: str) -> Job:
        choice, files = self.parser(source, side, set_name)
        words = self._sets[set_name].folder / f"{side}.words"
        text = self._sets[set_name].folder / f"{side}.txt"
        step = Parse(parser=choice.entry(), lang=choice.parser.lang, words=words, text=text, files=files)
        labels = {"trees": source, "side": side, "set": set_name, "shard": 0}
        whole = step.job(f"trees/{source}/{side}/{set_name}", labels)
        return in_shards(whole, self.shards, Merge) if set_name == "train" else whole
