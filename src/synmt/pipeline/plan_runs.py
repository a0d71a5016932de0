"""The jobs of one system with one seed."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from urllib.parse import quote

from synmt.config.schema import Params
from synmt.config.systems import System
from synmt.corpus.sets import SIDES
from synmt.layout import MODEL
from synmt.pipeline.job import Input, Job, Output
from synmt.pipeline.plan_arrays import ArrayPlan
from synmt.plugin.registry import METHODS
from synmt.plugin.settings import PARSED


@dataclass(frozen=True)
class Run:
    system: str
    seed: int
    train: Job
    translate: Job
    score: Job
    probe: Job | None
    trees: dict[str, list[str]]  # those that it reads, such as `parsed/source`, by set

    @property
    def jobs(self) -> list[Job]:
        return [job for job in (self.train, self.translate, self.score, self.probe) if job]


class RunPlan:
    def __init__(self, params: Params, arrays: ArrayPlan) -> None:
        self._params, self._arrays = params, arrays
        self._by_model: dict[str, Run] = {}

    def of_system(self, system: System, seed: int, sets: Sequence[str]) -> Run:
        run = self._run(system, seed, sets, analysed=True)
        self._by_model[run.train.id] = run
        return run

    def of_sweep(self, system: System, seed: int) -> Run:
        """A sweep is for choosing, so it is scored on validation data alone. A system's own value costs nothing."""
        run = self._run(system, seed, ["valid"], analysed=False)
        return replace(self._by_model.get(run.train.id, run), system=system.name)

    def _run(self, system: System, seed: int, sets: Sequence[str], analysed: bool) -> Run:
        """An `analysed` system also translates without its parses, and is in the figure of span scores."""
        params, root, folder = self._params, system.root, _folder(system, seed)
        train = self._train(system, seed)
        given = ["normal"]
        if analysed and params.analysis.inputs and root.reads_parses:
            given += ["words", "empty"] if "words" in root.method.streams() else ["words"]
        settings = {"sets": list(sets), "inputs": given, "lang": params.data.langs[1]}
        translate = Job(
            "translate",
            f"translations/{folder}",
            settings | {"network": root.entry(), "decoding": params.decoding.model_dump()},
            {"model": Output(train), "truecase": self._arrays.truecase, **self._inputs(system, sets, spans=False)},
            ((METHODS, root.method_name),),
            devices=1,
        )
        score = Job(
            "score",
            f"scores/{folder}",
            settings | {"lowercase": params.data.lowercase, "conventions": params.evaluation.conventions},
            {"translations": Output(translate), **{f"set.{name}": self._arrays.sets[name] for name in sets}},
        )
        probe = self._probe(system, seed, train, analysed)
        return Run(system.name, seed, train, translate, score, probe, _trees_read(system, sets))

    def _inputs(self, system: System, sets: Sequence[str], spans: bool, pairs: bool = False) -> dict[str, Input]:
        arrays = self._arrays
        inputs: dict[str, Input] = {}
        for name in sets:
            inputs[f"{name}.subwords"] = arrays.subwords(name)
            if system.root.reads_parses:
                inputs[f"{name}.parse"] = arrays.syntax(system.root.tree_settings, "source", name)
            if spans:
                inputs |= {f"{name}.{side}_spans": arrays.syntax(system.tree_settings, side, name) for side in SIDES}
            if pairs:
                inputs[f"{name}.span_pairs"] = arrays.span_pairs(system.tree_settings, name)
        return inputs

    def _train(self, system: System, seed: int) -> Job:
        method = system.method
        inputs = self._inputs(system, ["train", "valid"], method.uses_spans, method.uses_span_pairs())
        inputs["bpe"] = self._arrays.bpe
        if system.parent:
            inputs["parent"] = Output(self._train(system.parent, seed))
        settings = {"system": system.entry(), "network": system.root.entry(), "seed": seed}
        step, name = "finetune" if system.parent else "train", f"models/{_folder(system, seed)}"
        own = method.settings
        tokens = own.updates * own.accumulate * own.batch_tokens * (2 if system.root.reads_parses else 1)
        return Job(step, name, settings, inputs, _plugins(system), devices=own.accumulate, tokens=tokens)

    def _probe(self, system: System, seed: int, train: Job, analysed: bool) -> Job | None:
        analysis = self._params.analysis
        if not (analysis.alignment and system.method.aligns_spans and system.parent):
            return None
        real_trees = system.trees == PARSED
        sets = ["valid", "smultron"] if analysis.smultron and real_trees else ["valid"]
        inputs = self._inputs(system, sets, spans=True, pairs=True)
        inputs |= {"model": Output(train), "parent": self._train(system.parent, seed) / MODEL}
        example = None
        if analysed and real_trees and seed == self._params.seeds[0]:
            example = "example" if analysis.example else "valid"
            inputs |= self._inputs(system, [example], spans=True)
        settings = {"system": system.entry(), "network": system.root.entry(), "sets": sets, "example": example}
        return Job("probe", f"alignment/{_folder(system, seed)}", settings, inputs, _plugins(system), devices=1)


def _trees_read(system: System, sets: Sequence[str]) -> dict[str, list[str]]:
    parses = [f"{system.root.trees}/source"] if system.root.reads_parses else []
    spans = [f"{stage.trees}/{side}" for stage in system.lineage if stage.method.uses_spans for side in SIDES]
    return {"train": parses + spans} | dict.fromkeys(sets, parses)


def _plugins(system: System) -> tuple[tuple[str, str], ...]:
    return (METHODS, system.method_name), (METHODS, system.root.method_name)


def file_name(name: str) -> str:
    """Any name becomes one visible file or folder of its own."""
    return re.sub(r"^[.]", "%2E", quote(name, safe="=@"))


def _folder(system: System, seed: int) -> str:
    return f"{file_name(system.name)}/seed{seed}"
