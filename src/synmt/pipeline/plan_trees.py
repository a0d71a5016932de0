"""The jobs that give a set its trees, from any source."""

from collections.abc import Mapping
from typing import Any

from synmt.config.load import Config
from synmt.config.parsers import ParserChoice
from synmt.corpus.sets import SIDES
from synmt.errors import SynmtError
from synmt.pipeline.job import Input, Job, Output
from synmt.pipeline.plan_text import file_input
from synmt.plugin.registry import PARSERS
from synmt.plugin.settings import PARSED
from synmt.steps.task import TREES


def parser_job(step: str, name: str, choice: ParserChoice, inputs: Mapping[str, Input], **settings: Any) -> Job:
    settings |= {"parser": choice.entry(), "lang": choice.parser.lang}
    parser = choice.parser
    return Job(step, name, settings, inputs, ((PARSERS, choice.name),), parser.libraries, int(parser.uses_gpu))


def parser_files(choice: ParserChoice, label: str, borrowed: Output | None = None) -> dict[str, Input]:
    """What the parser loads: its files, or the model that a job builds from them."""
    try:
        references = choice.parser.files()
    except SynmtError as error:
        raise SynmtError(f"{choice.where}: {error}") from None
    files = {role: file_input(reference, choice.where) for role, reference in references.items()}
    if borrowed:
        files["trees"] = borrowed
    if not choice.parser.needs_build():
        return files
    return {"model": parser_job("build_parser", f"parser/{label}", choice, files) / "model"}


class TreePlan:
    def __init__(self, config: Config, sets: Mapping[str, Output]) -> None:
        self._config, self._sets = config, sets
        self._parsers: dict[tuple[str, str], tuple[ParserChoice, dict[str, Input]]] = {}
        self._trees: dict[tuple[str, str, str], Output] = {}

    def trees(self, source: str, side: str, set_name: str) -> Output:
        """The file of trees. `source` is `parsed` or a parser's name."""
        if (source, side, set_name) not in self._trees:
            self._trees[source, side, set_name] = self._plan(source, side, set_name) / TREES
        return self._trees[source, side, set_name]

    def _plan(self, source: str, side: str, set_name: str) -> Job:
        if (source, side) not in self._parsers:
            self._parsers[source, side] = self._parser(source, side)
        choice, files = self._parsers[source, side]
        name, words = f"{source}/{side}/{set_name}", self._sets[set_name] / f"{side}.words"
        inputs = {"words": words} | {f"parser.{role}": file for role, file in files.items()}
        count = self._config.params.parsing.shards if set_name == "train" else 1
        if count == 1:
            return parser_job("parse", f"trees/{name}", choice, inputs, shard=0, shards=1)
        shards = {
            f"shard.{shard}": parser_job("parse", f"shards/{name}/{shard}", choice, inputs, shard=shard, shards=count)
            / TREES
            for shard in range(count)
        }
        return Job("merge", f"trees/{name}", {}, {"words": words, **shards})

    def _parser(self, source: str, side: str) -> tuple[ParserChoice, dict[str, Input]]:
        lang = self._config.params.data.langs[SIDES.index(side)]
        if source != PARSED:
            choice = ParserChoice.read({"parser": source}, lang, f"trees: {source}")
        elif lang in self._config.parsers:
            choice = self._config.parsers[lang]
        else:
            raise SynmtError(
                f"parsing.parsers.{lang}: this run needs trees for `{lang}`, and names no parser for it. Choose one:\n"
                "  {parser: benepar}                  its published model for the language\n"
                "  {parser: benepar, treebank: PATH}  a model trained on your treebank\n"
                "  {parser: spacy, model: PATH}       a spaCy pipeline's dependencies, as phrases\n"
                "  {parser: bracketed, files: [PATH]} trees that you already have\n"
                "  {parser: balanced}                 control trees, with no syntax"
            )
        borrowed = self.trees(PARSED, side, "train") if choice.parser.borrows_trees else None
        return choice, parser_files(choice, f"{source}/{side}", borrowed)
