"""Every job of an experiment, from its settings. Planning reads no result and imports no torch."""

import re
from dataclasses import dataclass
from urllib.parse import quote

from synmt.config.load import Config
from synmt.config.systems import System, lacks_control
from synmt.corpus.sets import SIDES
from synmt.evaluation.metrics import check_scorable
from synmt.pipeline.job import Input, Job, Output, with_ancestors
from synmt.pipeline.plan_text import plan_sets
from synmt.pipeline.plan_trees import TreePlan
from synmt.plugin.registry import METHODS
from synmt.plugin.settings import PARSED


@dataclass(frozen=True)
class Run:
    """One system trained with one seed."""

    system: str
    seed: int
    notes: list[str]
    train: Job
    translate: Job
    score: Job


class Plan:
    def __init__(self, config: Config) -> None:
        self._params = params = config.params
        self._systems = config.systems
        check_scorable(params.data.langs[1])
        self._sets = plan_sets(params.data)
        self._trees = TreePlan(config, self._sets)
        self._truecase = Job("truecase", "truecase", {}, {"train": self._sets["train"]})
        self._bpe = Job(
            "learn_bpe",
            "bpe",
            {"merges": params.subwords.merges},
            {"train": self._sets["train"], "truecase": Output(self._truecase)},
        )
        self._subwords = {name: self._plan_subwords(name) for name in self._sets}
        self._scored = [name for name in self._sets if name == "valid" or (params.evaluation.test and name != "train")]
        self.runs = [self._run(system, seed) for seed in params.seeds for system in config.systems]
        self.jobs = with_ancestors([job for run in self.runs for job in (run.train, run.score)])

    def _plan_subwords(self, name: str) -> Job:
        inputs = {"set": self._sets[name], "truecase": Output(self._truecase), "bpe": Output(self._bpe)}
        limits = self._params.subwords.model_dump(exclude={"merges"}) if name == "train" else None
        if limits and limits["max_parse_length"]:
            inputs["trees"] = self._trees.trees(PARSED, "source", name)
        return Job("apply_bpe", f"subwords/{name}", {"limits": limits}, inputs)

    def _syntax(self, source: str, side: str, name: str) -> Output:
        inputs = {
            "set": self._sets[name],
            "trees": self._trees.trees(source, side, name),
            "subwords": Output(self._subwords[name]),
            "bpe": Output(self._bpe),
        }
        if name != "train":
            inputs["tables"] = self._syntax(source, side, "train")
        step = "project" if name == "train" else "project_held_out"
        return Output(Job(step, f"syntax/{source}/{side}/{name}", {"side": side}, inputs))

    def _model_inputs(self, system: System, sets: list[str], with_spans: bool) -> dict[str, Input]:
        inputs: dict[str, Input] = {}
        for name in sets:
            inputs[f"{name}.subwords"] = Output(self._subwords[name])
            if set(system.root.method.streams()) != {"words"}:
                inputs[f"{name}.parse"] = self._syntax(system.root.trees, "source", name)
            if with_spans:
                inputs |= {f"{name}.{side}_spans": self._syntax(system.trees, side, name) for side in SIDES}
        return inputs

    def _train(self, system: System, seed: int) -> Job:
        inputs = self._model_inputs(system, ["train", "valid"], system.method.uses_spans)
        inputs["bpe"] = Output(self._bpe)
        if system.parent:
            inputs["parent"] = Output(self._train(system.parent, seed))
        settings = {"system": system.entry(), "network": system.root.entry(), "seed": seed}
        plugins = ((METHODS, system.method_name), (METHODS, system.root.method_name))
        step, accumulate = "finetune" if system.parent else "train", system.method.settings.accumulate
        return Job(step, f"models/{_folder(system, seed)}", settings, inputs, plugins, devices=accumulate)

    def _run(self, system: System, seed: int) -> Run:
        train, folder = self._train(system, seed), _folder(system, seed)
        translate = Job(
            "translate",
            f"translations/{folder}",
            {
                "network": system.root.entry(),
                "sets": self._scored,
                "lang": self._params.data.langs[1],
                "decoding": self._params.decoding.model_dump(),
            },
            {
                "model": Output(train),
                "training_targets": self._sets["train"] / "target.words",
                **self._model_inputs(system, self._scored, with_spans=False),
            },
            ((METHODS, system.root.method_name),),
            devices=1,
        )
        references = {f"{name}.reference": self._sets[name] / "target.txt" for name in self._scored}
        settings = {"sets": self._scored, "lang": self._params.data.langs[1]}
        score = Job("score", f"scores/{folder}", settings, {"translations": Output(translate), **references})
        notes = ["no matching control"] if lacks_control(system, self._systems) else []
        return Run(system.name, seed, notes, train, translate, score)


def _folder(system: System, seed: int) -> str:
    """Any name becomes one visible folder of its own."""
    return f"{re.sub(r'^[.]', '%2E', quote(system.name, safe='='))}/seed{seed}"
