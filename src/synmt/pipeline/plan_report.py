"""The analyses, one job each, and the report that gathers them."""

from collections.abc import Collection, Sequence
from functools import cache
from typing import Any

from synmt.config.controls import control_trees, find_controls
from synmt.config.load import Config
from synmt.config.systems import System, show
from synmt.layout import CURVE, REPORT
from synmt.pipeline.job import Input, Job, Output, library_version, with_ancestors
from synmt.pipeline.plan_arrays import ArrayPlan
from synmt.pipeline.plan_runs import Run, file_name
from synmt.pipeline.report_code import report_code

_code = cache(report_code)


class ReportPlan:
    def __init__(
        self, config: Config, runs: Sequence[Run], sets: Sequence[str], jobs: Sequence[Job], arrays: ArrayPlan
    ) -> None:
        self._config, self._runs, self._sets, self._arrays = config, runs, sets, arrays
        self._describe = next(job for job in jobs if job.step == "describe")
        self._main = config.unswept
        self.analyses: dict[str, Job] = {}

        everything = [system.name for system in config.systems]
        main = {system.name for system in self._main}
        aligners, example = main & {run.system for run in runs if run.probe}, config.params.analysis.example
        varied = {run.system for run in runs if len(run.score.settings["inputs"]) > 1}
        self._add("verdicts", main)
        self._add("scores", everything)
        self._add("inputs", main & varied)
        self._add("length", main)
        for sweep in config.sweeps:
            controls = [
                find_controls(system, config).control for system in config.systems if system.name in sweep.members
            ]
            members = [sweep.system, *sweep.members, *(control.name for control in controls if control)]
            settings = {
                "system": sweep.system,
                "key": sweep.key,
                "values": list(map(show, sweep.values)),
                "numeric": all(type(value) in (int, float) for value in sweep.values),
                "members": sweep.members,
            }
            # Its rows and their controls are compared on the same seeds.
            seeds = min((config.seeds(system) for system in config.systems if system.name in members), key=len)
            self._add("sweep", members, f"sweep-{file_name(sweep.system)}-{sweep.key}", seeds=seeds, **settings)
        self._add("alignment", aligners)
        self._add("span_scores", aligners, example=example and example.model_dump())
        self._add("curves", main)
        counted = {job.name: job / REPORT for job in jobs if _counts_data(job)}
        self.analyses["data"] = self._job("analyze", "analyses/data", {"kind": "data", "sets": sets}, counted)

        # Without a pair in the settings, the figure of span scores quotes the corpus, and stays out of git.
        private = {} if example else {name: job for name, job in self.analyses.items() if name == "span_scores"}
        self.report = self._report({name: job for name, job in self.analyses.items() if name not in private})
        study, inputs = self._study(main)
        inputs |= {f"analysis.{name}": Output(job) for name, job in private.items()}
        self.analyses["examples"] = self._job("examples", "examples", study, inputs)

    def _add(self, kind: str, systems: Collection[str], name: str | None = None, **settings: Any) -> None:
        if systems:
            study, inputs = self._study(systems)
            name = name or kind
            settings = study | settings | {"kind": kind, "name": name}
            self.analyses[name] = self._job("analyze", f"analyses/{name}", settings, inputs)

    def _job(self, step: str, name: str, settings: dict[str, Any], inputs: dict[str, Any]) -> Job:
        return Job(step, name, settings | {"code": _code()}, inputs)

    def _study(self, names: Collection[str]) -> tuple[dict[str, Any], dict[str, Input]]:
        """What `synmt.report.study.Study` opens."""
        systems = [system for system in self._config.systems if system.name in names]
        inputs: dict[str, Input] = {"describe": self._describe / REPORT}
        inputs |= {f"set.{name}": self._arrays.sets[name] for name in self._sets}
        for number, system in enumerate(systems):
            for run in (run for run in self._runs if run.system == system.name):
                files = {"training": run.train / REPORT, "curve": run.train / CURVE, "score": Output(run.score)}
                files |= {"translate": Output(run.translate)} | ({"probe": Output(run.probe)} if run.probe else {})
                inputs |= {f"{number}.{run.seed}.{role}": file for role, file in files.items()}
        settings = {"systems": list(map(self._about, systems)), "seeds": self._config.params.seeds, "sets": self._sets}
        return settings, inputs

    def _about(self, system: System) -> dict[str, Any]:
        controls = find_controls(system, self._config)
        return {
            "name": system.name,
            "number": self._config.systems.index(system),
            "family": system.root.method.architecture or system.root.method_name,
            "streams": system.root.method.streams(),
            "reads_trees": system.reads_trees,
            "control_trees": control_trees(system, self._config),
            "trees": next(run.trees for run in self._runs if run.system == system.name),
            "fine_tuned": system.parent is not None,
            "swept": system not in self._main,
            "curves": dict(system.method.curves),
            "baseline": controls.baseline and controls.baseline.name,
            "control": controls.control and controls.control.name,
            "twins": [twin.name for twin in controls.twins],
            "is_plain": controls.is_plain,
            "lacks_control": controls.lacks_control,
        }

    def _report(self, analyses: dict[str, Job]) -> Job:
        params = self._config.params
        shown = params.model_dump(mode="json", exclude={"hardware", "downloads", "defaults", "systems"})
        shown["systems"] = {
            system.name: system.entry()
            | ({"from": system.parent.name} if system.parent else {})
            | {key: value for key in ("control", "max_seeds") if (value := getattr(system, key))}
            for system in self._main
        }
        shown["sweeps"] = {
            f"{sweep.system}.{sweep.key}": list(map(show, sweep.values)) for sweep in self._config.sweeps
        }
        versions = {name: version for run in self._runs for name, version in _libraries(run).items()}
        versions["synmt"] = library_version("synmt")
        settings = {"order": list(analyses), "params": shown, "versions": versions}
        return self._job("report", "report", settings, {f"analysis.{n}": Output(job) for n, job in analyses.items()})


def _counts_data(job: Job) -> bool:
    steps = ("tokenize", "split", "apply_bpe", "learn_bpe", "build_parser", "describe")
    return job.step in steps or job.name.startswith("trees/")


def _libraries(run: Run) -> dict[str, str]:
    return {name: version for job in with_ancestors(run.jobs) for name, version in job.recipe["libraries"].items()}
