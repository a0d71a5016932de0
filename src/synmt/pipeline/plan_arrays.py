"""The jobs that turn sets and trees into the arrays that models read."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cache

from synmt.config.schema import Params
from synmt.corpus.sets import SIDES
from synmt.layout import LINKS, PHRASES
from synmt.pipeline.job import Job, Output
from synmt.pipeline.plan_text import TextSet
from synmt.pipeline.plan_trees import TreePlan
from synmt.plugin.settings import PARSED, WithTrees


class ArrayPlan:
    def __init__(self, params: Params, sets: Mapping[str, TextSet], trees: TreePlan) -> None:
        self._params, self._trees = params, trees
        self.sets = {name: text.folder for name, text in sets.items()}
        train = {"train": self.sets["train"]}
        self.truecase = Output(Job("truecase", "truecase", {"lowercase": params.data.lowercase}, train))
        self.bpe = Output(
            Job("learn_bpe", "bpe", {"merges": params.subwords.merges}, train | {"truecase": self.truecase})
        )
        self.subwords, self.syntax, self.span_pairs = (
            cache(self._subwords),
            cache(self._syntax),
            cache(self._span_pairs),
        )

    def describe(self, names: Sequence[str], trees: Iterable[Mapping[str, Sequence[str]]]) -> Job:
        """`trees` has each run's."""
        inputs = {"truecase": self.truecase}
        for by_set in trees:
            for name, read in by_set.items():
                for label in read:
                    source, side = label.rsplit("/", 1)
                    inputs[f"trees.{name}.{label}"] = self._trees.trees(source, side, name)
        for name in ("train", *names):
            inputs |= {f"set.{name}": self.sets[name], f"subwords.{name}": self.subwords(name)}
        return Job("describe", "describe", {"lang": self._params.data.langs[1]}, inputs)

    def _subwords(self, name: str) -> Output:
        inputs = {"set": self.sets[name], "truecase": self.truecase, "bpe": self.bpe}
        limits = self._params.subwords.model_dump(exclude={"merges"}) if name == "train" else None
        if limits and limits["max_parse_length"]:
            inputs["trees"] = self._trees.trees(PARSED, "source", name)
        return Output(Job("apply_bpe", f"subwords/{name}", {"limits": limits}, inputs))

    def _syntax(self, trees: WithTrees, side: str, name: str) -> Output:
        inputs = {
            "words": self.sets[name] / f"{side}.words",
            "trees": self._trees.trees(trees.trees, side, name),
            "subwords": self.subwords(name),
            "bpe": self.bpe,
        }
        settings = {"side": side, "binarize": trees.binarize, "unparsed": trees.unparsed if name == "train" else 0.0}
        if name != "train":
            inputs["tables"] = self.syntax(trees, side, "train")
        step = "project" if name == "train" else "project_held_out"
        return Output(Job(step, f"syntax/{_label(trees)}/{side}/{name}", settings, inputs))

    def _span_pairs(self, trees: WithTrees, name: str) -> Output:
        inputs = {"subwords": self.subwords(name)}
        if name == "smultron":
            reference = {"phrases": self.sets[name] / PHRASES}
        else:
            context = {} if name == "train" else {"context": self.subwords("train")}
            reference = {"links": Job("align_words", f"links/{name}", {}, inputs | context) / LINKS}
        spans = {f"{side}_spans": self.syntax(trees, side, name) for side in SIDES}
        return Output(Job("pair_spans", f"span-pairs/{_label(trees)}/{name}", {}, inputs | reference | spans))


def _label(trees: WithTrees) -> str:
    return trees.trees + "+binary" * trees.binarize + (f"+unparsed={trees.unparsed}" if trees.unparsed else "")
