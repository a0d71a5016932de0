"""A published model as a system, and the corpus in its own subwords."""

from collections import Counter
from collections.abc import Mapping
from contextlib import ExitStack
from typing import Annotated

from synmt.base.console import track, warn_of
from synmt.base.errors import SynmtError
from synmt.base.files import CURVE, PERFECT, PUBLISHED, count_lines, create, write_json
from synmt.config.load import Config
from synmt.config.schema import Subwords
from synmt.config.systems import System
from synmt.corpus.sets import SIDES, read_set
from synmt.engine.job import Context, Input, Job, KeyName, Report, Step
from synmt.plugin.settings import Published
from synmt.stages import TextSet, file_name, run_folder
from synmt.stages.arrays import Arrays
from synmt.stages.download import FileFinder
from synmt.stages.parse import Parsers, Trees
from synmt.stages.subwords import Limits, SubwordWriter, source_trees
from synmt.subwords.arrays import row_writer

_MANY_UNKNOWN = 0.001  # of a side's characters


class Adopt(Step):
    """Saves a published model with its prefix and language tags, in the form that its fine-tunings have too."""

    version = 2
    libraries = ("transformers",)
    slow_imports = ("synmt.published.model",)

    model: Input
    langs: list[str]
    prefix: str | None
    tags: list[str] | None

    def run(self, context: Context) -> Report:
        import torch

        from synmt.published.model import PublishedModel

        model = PublishedModel.adopt(self.model.path, self.langs, self.prefix, self.tags)
        model.save(context.output / PUBLISHED)
        write_json(context.output / CURVE, [])
        size = {"parameters": model.parameters, "training_parameters": model.parameters}
        return {"torch": str(torch.__version__), **size, "pairs": 0, "updates": 0, "notes": []}


class Encode(Step):
    """Writes one set's raw text as a published model's subwords, with the subwords that cover each word."""

    version = 2
    libraries = ("transformers",)
    slow_imports = ("synmt.published.tokenizer",)

    text: Annotated[Input, KeyName("set")]
    model: Input
    trees: Input | None  # the source's, for `limits.max_parse_length`
    limits: Limits | None  # only for the training set
    set_name: str

    def run(self, context: Context) -> Report:
        from synmt.published.tokenizer import Tokenizer

        tokenizer = Tokenizer.load(self.model.path)
        characters: dict[str, Counter[str]] = {side: Counter() for side in SIDES}
        with ExitStack() as stack:
            writer = SubwordWriter(stack, context.output, self.limits, self.set_name, tokenizer.most_subwords)
            write_words = [stack.enter_context(row_writer(context.output / f"{side}_words")) for side in SIDES]
            perfect = stack.enter_context(create(context.output / PERFECT))
            pairs = track(read_set(self.text.path), count_lines(self.text.path / "source.words"), "pairs")
            for pair, tree in zip(pairs, source_trees(self.trees, self.text), strict=False):
                texts = (pair.source_text, pair.target_text)
                sides = list(map(tokenizer.encode, SIDES, texts, (pair.source, pair.target)))
                if not writer.write([side.pieces for side in sides], [side.ids for side in sides], tree):
                    continue
                for side, text, encoded, write_row in zip(SIDES, texts, sides, write_words, strict=True):
                    write_row([piece for word in encoded.words for piece in word])
                    characters[side].update(text.replace(" ", ""))
                if not self.limits:
                    perfect.write(tokenizer.decode(sides[1].ids) + "\n")

        report = writer.report()
        report["unknown_characters"] = {}
        for side, counts in characters.items():
            lacking = {char: count for char, count in counts.most_common() if tokenizer.lacks(side, char)}
            report["unknown_characters"][side] = unknown = sum(lacking.values())
            if unknown > _MANY_UNKNOWN * counts.total():
                share, examples = unknown / counts.total(), " ".join(list(lacking)[:5])
                report["notes"] += warn_of(
                    [f"its vocabulary lacks {share:.1%} of the {side}'s characters ({examples})"]
                )
        return report


def check_system(system: System, config: Config, parsers: Parsers) -> None:
    """Refuses settings with which a published model would get wrong scores."""
    if any(other.plain_name == system.plain_name and other.entry() != system.entry() for other in config.systems):
        raise SynmtError(f"systems.{system.plain_name}: a published model must be the same at every training size.")
    if config.params.evaluation.conventions and parsers.tokenizes("target"):
        raise SynmtError(
            "evaluation.conventions: the references have their parser's tokens, and a published model's translations "
            "cannot be cut like them. Remove the conventions, and use the detokenised scores."
        )


def plan_adoption(system: System, seed: int, langs: list[str], files: FileFinder) -> Job:
    """The same job for every seed."""
    settings = system.method.settings
    assert isinstance(settings, Published)
    model = files.model(settings.model, settings.revision, f"systems.{system.plain_name}.model")
    step = Adopt(model=model, langs=langs, prefix=settings.prefix, tags=settings.tags)
    return Job(step, f"models/{run_folder(system, seed)}", {"system": system.name, "seed": seed})


class PublishedArrays(Arrays):
    """Plans any set's subwords and spans for one published model, with no casing or BPE of ours."""

    def __init__(self, settings: Subwords, sets: Mapping[str, TextSet], trees: Trees, name: str, model: Job) -> None:
        super().__init__(settings, sets, trees, casing=None, bpe=None)
        self._name, self._model = name, model / PUBLISHED
        self._syntax_folder = f"spans/{file_name(name)}"

    def _subwords(self, name: str) -> Input:
        limits, trees = self._limits_of(name)
        step = Encode(text=self.sets[name].folder, model=self._model, trees=trees, limits=limits, set_name=name)
        return Job(step, f"tokens/{file_name(self._name)}/{name}", {"system": self._name, "set": name}).output
