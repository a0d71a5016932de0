"""The analyses of finished runs, the page of examples, and the report that joins them."""

import shutil
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import synmt
from synmt.base.files import REPORT, RESULT_FILES, SUMMARY, TREES, write_lines
from synmt.config.load import Config
from synmt.config.systems import Sweep, System, show
from synmt.corpus.languages import language_of
from synmt.engine.job import Context, Input, Job, library_version, library_versions, with_ancestors
from synmt.plugin.registry import METRICS, fingerprint
from synmt.report.sections import ReportSection, write_table
from synmt.report.study import DataReports, FinishedRun, StudiedSweep, Study
from synmt.stages import PluginStep, file_name, plugin_code
from synmt.stages.arrays import Arrays
from synmt.stages.evaluate import Translate
from synmt.stages.measures import plan_constructions, plan_measure
from synmt.stages.parse import BuildParser, Merge, Parse
from synmt.verdicts.controls import find_controls, study_systems
from synmt.verdicts.evidence import main_set_of


@dataclass(frozen=True)
class Run:
    """The jobs of one system with one seed."""

    system: System
    seed: int
    train: Job
    translate: Job
    score: Job
    probe: Job | None
    contrasts: dict[str, Job]  # by contrastive set
    trees: dict[str, dict[str, Input]]  # as `Arrays.trees_read_by` gives them

    @property
    def jobs(self) -> list[Job]:
        """Those that it has."""
        return [job for job in (self.train, self.translate, self.score, self.probe, *self.contrasts.values()) if job]


class ScoredSet(NamedTuple):
    """What the analyses read of a scored set. The last three are there only if the run has them."""

    text: Input
    references: Input
    source_trees: Input | None  # the folder of the real ones
    labels: Input | None
    documents: Input | None


def report_code() -> dict[str, str]:
    """The `Job.code` of the steps below. They are quick and change often, so their version never has to."""
    package, parts = Path(synmt.__file__).parent, ("report", "verdicts", "evaluation", "stages/report.py")
    return {"synmt's report": " ".join(fingerprint(package / part) for part in parts)}


class _ReportStep(PluginStep):
    version = 1
    slow_imports = ("synmt.report.analyses", "synmt.report.examples")

    def fingerprint(self, name: str) -> str:
        return report_code().get(name) or super().fingerprint(name)


class Analyze(_ReportStep, Study):
    """Writes one section of the report, with its tables and figures."""

    kind: str

    def run(self, context: Context) -> None:
        from synmt.report.analyses import ANALYSES

        folder = context.output / RESULT_FILES
        folder.mkdir()
        section = ANALYSES[self.kind](self, folder)
        section.save(context.output)
        for table in section.tables:
            write_table(table, folder / "tables")


class Examples(_ReportStep, Study):
    """Writes the page of sentences on which systems differ most. It quotes the corpus, and stays out of git."""

    analyses: list[Input]  # those that quote the corpus too

    def run(self, context: Context) -> None:
        from synmt.report.examples import examples_page

        write_lines(context.output / "examples.html", [examples_page(self, [folder.path for folder in self.analyses])])


class Report(_ReportStep):
    """Joins the analyses into the files of `results/`."""

    analyses: list[Input]
    params: dict[str, Any]  # as the page shows them
    versions: dict[str, str]

    def run(self, context: Context) -> None:
        from synmt.report import pages

        results, folders = context.output / RESULT_FILES, [analysis.path for analysis in self.analyses]
        for folder in folders:
            if (folder / RESULT_FILES).exists():
                shutil.copytree(folder / RESULT_FILES, results, dirs_exist_ok=True, copy_function=shutil.copyfile)
        sections = [ReportSection.load(folder) for folder in folders]
        page = pages.html("report.html", folders, params=self.params, versions=self.versions)
        write_lines(results / "report.html", [page])
        write_lines(results / "tables.md", pages.markdown_page(sections))
        write_lines(context.output / SUMMARY, pages.summary(answers=sections[0], scores=sections[1]))


class Analyses:
    """Plans `jobs`, one for each analysis that the run has systems for, and the `report`.

    `arrays` are those that were described. `links` are the main set's, if the run has them. `aligner_probe` measures
    the word aligner itself.
    """

    def __init__(
        self,
        config: Config,
        runs: Sequence[Run],
        arrays: Arrays,
        scored: Mapping[str, ScoredSet],
        describe: Job,
        measured: Sequence[Job],
        contrastive: Mapping[str, Job],
        choices: Mapping[System, Job],
        ensembles: Mapping[System, Job],
        links: Input | None,
        aligner_probe: Job | None,
    ) -> None:
        self._config, self._runs, self._describe = config, runs, describe
        self._scored = scored
        self._code = report_code() | plugin_code(METRICS, *config.metrics)
        self._studied = study_systems(config)
        for run in runs:
            trees = {name: list(read) for name, read in run.trees.items()}
            self._studied[run.system] = self._studied[run.system].model_copy(update={"trees": trees})
        self.jobs: dict[str, Job] = {}

        main, example = config.unswept, config.params.analysis.example
        aligners = [run.system for run in runs if run.probe and run.system in main]
        without_parses = [run.system for run in runs if run.system in main and _has_stand_ins(run.translate)]
        self._add("verdicts", main)
        self._add("scores", config.systems)
        self._add("ensembles", ensembles, ensembles={system.name: job / REPORT for system, job in ensembles.items()})
        if len(config.sizes) > 1:
            self._add("sizes", main)
        self._add("inputs", without_parses)
        self._add_buckets(links)
        if contrastive:
            texts = {name: job.output for name, job in contrastive.items()}
            self._add("contrastive", main, measures=texts, by_system=self._contrasts(main))
        self._add("costs", main, by_system=self._parsing_jobs(main))
        self._add("tuning", choices, choices={system.name: job / REPORT for system, job in choices.items()})
        for sweep in config.sweeps:
            self._add_sweep(sweep)
        of_aligner = aligner_probe / REPORT if aligner_probe else None
        self._add("alignment", aligners, word_aligner=config.params.word_aligner, aligner_probe=of_aligner)
        self._add("span_scores", aligners, example_span=example and example.span)
        self._add("curves", main)
        self._add("data", [], data=_data_reports(measured, arrays, scored))

        # Without a pair in the settings, the figure of span scores quotes the corpus, and stays out of git.
        private = [self.jobs["span_scores"]] if aligners and not example else []
        self.report = self._plan_report([job.output for job in self.jobs.values() if job not in private])
        quoting = [job.output for job in private]
        files = scored[main_set_of(list(scored))]
        quoted: dict[str, Any] = {"text": files.text, "references": files.references}
        quoted["source_trees"] = files.source_trees / TREES if files.source_trees else None
        examples = Examples(**self._study(main) | quoted, analyses=quoting)
        self.jobs["examples"] = Job(examples, "examples", code=self._code)

    def _add(self, kind: str, systems: Collection[System], name: str = "", **fields: Any) -> None:
        if systems or kind == "data":
            step, name = Analyze(**self._study(systems) | fields, kind=kind), name or kind
            self.jobs[name] = Job(step, f"analyses/{name}", {"analysis": name}, self._code)

    def _add_buckets(self, links: Input | None) -> None:
        """The analyses that score parts of a set."""
        main_set = main_set_of(list(self._scored))
        text, references, trees, _, _ = self._scored[main_set]
        measures = {"length": {main_set: plan_measure("length", text / "source.words", references)}}
        if trees:
            measures["depth"] = {main_set: plan_measure("depth", trees / TREES, references)}
        if links:
            measures["reordering"] = {main_set: plan_measure("reordering", links, references)}
        lang = language_of(self._config.params.data.langs[0])
        for name, files in self._scored.items():
            if files.source_trees and (name == main_set or name != "valid"):
                found = plan_constructions(name, files.source_trees, files.references, lang)
                measures.setdefault("constructions", {})[name] = found
            if files.labels:
                measures.setdefault("labels", {})[name] = files.labels
        for kind, by_set in measures.items():
            self._add(kind, self._config.unswept, measures=by_set)

    def _contrasts(self, systems: Collection[System]) -> dict[str, dict[str, list[Input]]]:
        """For each system and contrastive set, each seed's preferences."""
        found: dict[str, dict[str, list[Input]]] = {system.name: {} for system in systems}
        for run in self._runs:
            for name, job in run.contrasts.items():
                found[run.system.name].setdefault(name, []).append(job.output)
        return found

    def _parsing_jobs(self, systems: Collection[System]) -> dict[str, dict[str, list[Input]]]:
        """For each system, the jobs that parsed the main set for it to translate. Given trees are not timed."""
        main_set = main_set_of(list(self._scored))
        found = {}
        for run in self._runs:
            if run.system in systems:
                jobs = with_ancestors(trees.job for trees in run.trees[main_set].values())
                steps = {job: job.step for job in jobs if isinstance(job.step, Parse) and job.labels["set"] == main_set}
                is_given = any(step.choice.only_looks_up for step in steps.values())
                found[run.system.name] = {main_set: [] if is_given else [job.output for job in steps]}
        return found

    def _add_sweep(self, sweep: Sweep) -> None:
        systems = [system for system in self._config.systems if system.name in (sweep.system, *sweep.members)]
        for member in [system for system in systems if system.name in sweep.members]:
            if control := find_controls(member, self._config).control:
                systems.append(control)
        studied = StudiedSweep(
            name=f"sweep-{file_name(sweep.system)}-{sweep.key}",
            system=sweep.system,
            key=sweep.key,
            values=list(map(show, sweep.values)),
            numeric=all(type(value) in (int, float) for value in sweep.values),
            members=sweep.members,
        )
        seeds = min(map(self._config.seeds, systems), key=len)  # its rows and their controls share their seeds
        self._add("sweep", systems, studied.name, sweep=studied, **self._study(systems, seeds))

    def _study(self, systems: Collection[System], seeds: list[int] | None = None) -> dict[str, Any]:
        """The fields of a `Study` of these systems."""
        seeds = seeds or self._config.params.seeds
        studied, runs = [], {}
        for system in self._config.systems:
            if system in systems:
                planned = [run for run in self._runs if run.system is system and run.seed in seeds]
                studied.append(self._studied[system])
                runs[system.name] = list(map(_finished, planned))
        return {
            "studied": studied,
            "runs": runs,
            "seeds": seeds if studied else [],
            "sets": list(self._scored),
            "documents": {name: files.documents for name, files in self._scored.items() if files.documents},
            "describe": self._describe / REPORT,
            "metrics": self._config.metrics,
            "scoring": self._config.params.scoring,
            "margin": self._config.params.evaluation.margin,
            "trials": self._config.params.tuning.trials,
        }

    def _plan_report(self, analyses: list[Input]) -> Job:
        shown = self._config.params.model_dump(mode="json", exclude={"hardware", "downloads", "defaults", "systems"})
        shown["systems"] = {}
        for system in self._config.unswept:
            parent = system.parent and system.parent.name
            more = {"from": parent, "control": system.control, "max_seeds": system.max_seeds}
            more["train_once"] = system.train_once
            shown["systems"][system.name] = system.entry() | {key: value for key, value in more.items() if value}
        sweeps = self._config.sweeps
        shown["sweeps"] = {f"{sweep.system}.{sweep.key}": list(map(show, sweep.values)) for sweep in sweeps}
        versions = library_versions(with_ancestors(job for run in self._runs for job in run.jobs))
        versions["synmt"] = library_version("synmt")
        return Job(Report(analyses=analyses, params=shown, versions=versions), "report", code=self._code)


def _has_stand_ins(translate: Job) -> bool:
    return isinstance(translate.step, Translate) and len(translate.step.given) > 1


def _finished(run: Run) -> FinishedRun:
    probe = run.probe.output if run.probe else None
    return FinishedRun(translate=run.translate.output, score=run.score.output, probe=probe)


def _data_reports(jobs: Sequence[Job], arrays: Arrays, scored: Collection[str]) -> DataReports:
    """The reports of the jobs that prepared the data."""
    reports = {job.name: job / REPORT for job in jobs}
    parsers: dict[str, dict[str, Input]] = {}
    trees: dict[str, dict[str, dict[str, Input]]] = {}
    for job in jobs:
        source, side = str(job.labels.get("trees")), str(job.labels.get("side"))
        if isinstance(job.step, BuildParser):
            parsers.setdefault(source, {})[side] = job / REPORT
        elif isinstance(job.step, Merge) or (isinstance(job.step, Parse) and not job.is_temporary):
            trees.setdefault(source, {}).setdefault(side, {})[str(job.labels["set"])] = job / REPORT
    return DataReports(
        tokenize=reports["tokenize/train"],
        split=reports["split"],
        bpe=arrays.codec.bpe / REPORT if arrays.codec.bpe else None,
        subwords={name: arrays.subwords(name) / REPORT for name in ("train", *scored)},
        parsers=parsers,
        trees=trees,
    )
