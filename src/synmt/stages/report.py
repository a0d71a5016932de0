"""The figures of the data, the analyses of finished runs, the page of examples, and the report that joins them."""

import shutil
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import compress, islice
from pathlib import Path
from typing import Annotated, Any

import numpy as np

import synmt
from synmt.base.console import warn_of
from synmt.base.files import (
    CURVE,
    REPORT,
    RESULT_FILES,
    SUMMARY,
    count_lines,
    read_json,
    read_lines,
    read_tokens,
    write_lines,
)
from synmt.config.controls import control_trees, find_controls
from synmt.config.load import Config
from synmt.config.schema import Params
from synmt.config.systems import Sweep, System, show
from synmt.corpus.sets import SIDES, identity, read_set
from synmt.corpus.tokenizers import SAMPLED_LINES
from synmt.corpus.words import is_unsegmented
from synmt.engine import job as engine
from synmt.engine.job import Context, Input, Job, KeyName, Step, library_version, with_ancestors
from synmt.evaluation.metrics import BleuTokenizer, bleu_metric
from synmt.plugin.registry import fingerprint
from synmt.report.sections import ReportSection, write_table
from synmt.report.study import DataReports, FinishedRun, StudiedSweep, StudiedSystem, Study
from synmt.stages import TextSet, file_name
from synmt.stages.evaluate import Translate
from synmt.stages.parse import BuildParser, Merge, Parse
from synmt.stages.subwords import Arrays, kept_marks
from synmt.subwords.segmenters import join_pieces
from synmt.trees.brackets import parse_tree

_POOR_ROUND_TRIP = 90  # below this BLEU, restoring case and spacing is a large share of what the scores measure
_TREES_SAMPLED = 10_000
_SHORT = 4  # words: such a sentence may rightly be a single phrase


@dataclass(frozen=True)
class Run:
    """The jobs of one system with one seed."""

    system: System
    seed: int
    train: Job
    translate: Job
    score: Job
    probe: Job | None
    trees: dict[str, dict[str, Input]]  # as `Trees.read_by` gives them

    @property
    def jobs(self) -> list[Job]:
        """Those that it has."""
        return [job for job in (self.train, self.translate, self.score, self.probe) if job]


class Describe(Step):
    """Measures the data: lengths, flat trees, overlap with the training set, and what preparation costs in BLEU."""

    version = 3
    libraries = ("sacremoses", "sacrebleu")
    slow_imports = ("synmt.corpus.orthography",)

    texts: Annotated[dict[str, Input], KeyName("set")]  # by set, as are the next two
    subwords: dict[str, Input]
    trees: dict[str, dict[str, Input]]
    split_report: Input
    truecase: Input
    lang: str
    lowercase: bool
    bleu_tokenizer: BleuTokenizer
    moses_sides: list[str]

    def run(self, context: Context) -> engine.Report:
        report: engine.Report = {}
        held_out = {}
        for name, text in self.texts.items():
            flat = {trees: _flat_share(file.path) for trees, file in self.trees[name].items()}
            report[name] = {"lengths": {side: self._lengths(name, side) for side in SIDES}, "flat_share": flat}
            if name != "train":
                held_out[name] = [identity(pair) for pair in read_set(text.path) if pair.source]
        trained = compress(read_set(self.texts["train"].path), kept_marks(self.subwords["train"].path))
        seen = set().union(*held_out.values()).intersection(map(identity, trained))
        for name, sources in held_out.items():
            overlap, round_trip = sum(source in seen for source in sources), self._round_trip(name)
            notes = [f"{overlap:,} {name} sources are in the training data"] if overlap else []
            if round_trip < _POOR_ROUND_TRIP:
                notes.append(f"a perfect translation of {name} scores {round_trip:.1f}")
            report[name] |= {"in_training": overlap, "round_trip_bleu": round(round_trip, 2), "notes": warn_of(notes)}
        filters = (self.split_report.path, self.subwords["train"].path / REPORT)
        report["train"]["notes"] = [note for path in filters for note in read_json(path)["notes"]]
        report["train"]["notes"] += warn_of(self._unsegmented())
        return report

    def _unsegmented(self) -> list[str]:
        notes = []
        for side in self.moses_sides:
            if is_unsegmented(list(islice(read_tokens(self.texts["train"].path / f"{side}.words"), SAMPLED_LINES))):
                notes.append(f"Moses took whole clauses of the {side} for words; set `data.tokenizer: auto`")
        return notes

    def _lengths(self, name: str, side: str) -> engine.Report:
        subwords = self.subwords[name].path
        words = compress(read_tokens(self.texts[name].path / f"{side}.words"), kept_marks(subwords))
        return {"words": _spread(map(len, words)), "subwords": _spread(map(len, read_tokens(subwords / f"{side}.txt")))}

    def _round_trip(self, name: str) -> float:
        """The score of a system that writes the reference's own subwords."""
        from synmt.corpus.orthography import open_orthography

        orthography = open_orthography(self.truecase.path, "target", self.lang)
        lines = read_tokens(self.subwords[name].path / "target.txt")
        perfect = [orthography.decode(join_pieces(pieces)).text for pieces in lines]
        references = list(read_lines(self.texts[name].path / "target.txt"))
        return bleu_metric(self.bleu_tokenizer, self.lowercase).corpus_score(perfect, [references]).score


def _spread(lengths: Iterable[int]) -> engine.Report:
    counts = Counter(lengths)
    ascending, total = sorted(counts), sum(length * count for length, count in counts.items())
    reached = np.cumsum([counts[length] for length in ascending])
    median, p95 = (ascending[reached.searchsorted(share * counts.total())] for share in (0.5, 0.95))
    mean = round(total / counts.total(), 2)
    return {"total": total, "mean": mean, "median": median, "p95": p95, "max": ascending[-1]}


def _flat_share(path: Path) -> float:
    """The share of trees with no phrase below the whole sentence, whether the parser failed or gave them so."""
    every = count_lines(path) // _TREES_SAMPLED + 1
    trees = [parse_tree(line) for line in islice(read_lines(path), 0, None, every) if line]
    flat = sum(tree.is_flat or (len(tree.words) > _SHORT and len(tree.spans()) < 2) for tree in trees)
    return round(flat / max(len(trees), 1), 4)


def report_code() -> dict[str, str]:
    """The `Job.code` of the steps below. They are quick and change often, so their version never has to."""
    package, parts = Path(synmt.__file__).parent, ("report", "evaluation", "stages/report.py")
    return {"synmt's report": " ".join(fingerprint(package / part) for part in parts)}


class _ReportStep(Step):
    version = 1
    slow_imports = ("synmt.report.analyses", "synmt.report.pages")

    def fingerprint(self, name: str) -> str:
        return report_code()[name]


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
        from synmt.report import pages

        write_lines(context.output / "examples.html", [pages.examples(self, [folder.path for folder in self.analyses])])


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
        write_lines(context.output / SUMMARY, pages.summary(verdicts=sections[0], scores=sections[1]))


def plan_describe(arrays: Arrays, scored: Sequence[str], runs: Sequence[Run], params: Params) -> Job:
    """The figures of the training set, the scored sets, and the trees that any system reads of them."""
    trees: dict[str, dict[str, Input]] = {name: {} for name in ("train", *scored)}
    for run in runs:
        for name, read in run.trees.items():
            trees[name] |= read
    step = Describe(
        texts={name: arrays.sets[name].folder for name in trees},
        subwords={name: arrays.subwords(name) for name in trees},
        trees=trees,
        split_report=arrays.sets["train"].folder.job / REPORT,
        truecase=arrays.casing,
        lang=params.data.langs[1],
        lowercase=params.data.lowercase,
        bleu_tokenizer=params.bleu_tokenizer,
        moses_sides=[side for side, kind in zip(SIDES, params.data.tokenizers, strict=True) if kind == "moses"],
    )
    return Job(step, "describe")


class Analyses:
    """Plans `jobs`, one for each analysis that the run has systems for, and the `report`."""

    def __init__(
        self, config: Config, runs: Sequence[Run], scored: Mapping[str, TextSet], describe: Job, measured: Sequence[Job]
    ) -> None:
        self._config, self._runs, self._scored, self._describe = config, runs, scored, describe
        self._code = report_code()
        self.jobs: dict[str, Job] = {}

        main, example = config.unswept, config.params.analysis.example
        aligners = [run.system for run in runs if run.probe and run.system in main]
        without_parses = [run.system for run in runs if run.system in main and _has_stand_ins(run.translate)]
        self._add("verdicts", main)
        self._add("scores", config.systems)
        self._add("inputs", without_parses)
        self._add("length", main)
        for sweep in config.sweeps:
            self._add_sweep(sweep)
        self._add("alignment", aligners)
        self._add("span_scores", aligners, example_span=example and example.span)
        self._add("curves", main)
        self._add("data", [], data=_data_reports(measured, scored))

        # Without a pair in the settings, the figure of span scores quotes the corpus, and stays out of git.
        private = [self.jobs["span_scores"]] if aligners and not example else []
        self.report = self._plan_report([job.output for job in self.jobs.values() if job not in private])
        examples = Examples(**self._study(main), analyses=[job.output for job in private])
        self.jobs["examples"] = Job(examples, "examples", code=self._code)

    def _add(self, kind: str, systems: Collection[System], name: str = "", **fields: Any) -> None:
        if systems or kind == "data":
            step, name = Analyze(**self._study(systems) | fields, kind=kind), name or kind
            self.jobs[name] = Job(step, f"analyses/{name}", {"analysis": name}, self._code)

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
                studied.append(self._about(system, planned[0]))
                runs[system.name] = list(map(_finished, planned))
        return {
            "studied": studied,
            "runs": runs,
            "seeds": seeds if studied else [],
            "sets": list(self._scored),
            "texts": {name: text.folder for name, text in self._scored.items()},
            "describe": self._describe / REPORT,
        }

    def _about(self, system: System, run: Run) -> StudiedSystem:
        controls = find_controls(system, self._config)
        return StudiedSystem(
            name=system.name,
            number=self._config.systems.index(system),
            family=system.root.method.architecture or system.root.method_name,
            streams=system.sources,
            reads_trees=system.reads_trees,
            control_trees=control_trees(system, self._config),
            trees={name: list(read) for name, read in run.trees.items()},
            fine_tuned=system.parent is not None,
            swept=self._config.is_swept(system),
            curves=dict(system.method.curves),
            baseline=controls.baseline.name if controls.baseline else None,
            control=controls.control.name if controls.control else None,
            on_control_trees=[other.name for other in controls.twins],
            is_plain=controls.is_plain,
            lacks_control=controls.lacks_control,
        )

    def _plan_report(self, analyses: list[Input]) -> Job:
        shown = self._config.params.model_dump(mode="json", exclude={"hardware", "downloads", "defaults", "systems"})
        shown["systems"] = {}
        for system in self._config.unswept:
            parent = system.parent and system.parent.name
            more = {"from": parent, "control": system.control, "max_seeds": system.max_seeds}
            shown["systems"][system.name] = system.entry() | {key: value for key, value in more.items() if value}
        sweeps = self._config.sweeps
        shown["sweeps"] = {f"{sweep.system}.{sweep.key}": list(map(show, sweep.values)) for sweep in sweeps}
        versions: dict[str, str] = {}
        for job in with_ancestors(job for run in self._runs for job in run.jobs):
            versions |= job.recipe["libraries"]
        versions["synmt"] = library_version("synmt")
        return Job(Report(analyses=analyses, params=shown, versions=versions), "report", code=self._code)


def _has_stand_ins(translate: Job) -> bool:
    return isinstance(translate.step, Translate) and len(translate.step.given) > 1


def _finished(run: Run) -> FinishedRun:
    return FinishedRun(
        training_report=run.train / REPORT,
        learning_curve=run.train / CURVE,
        translate=run.translate.output,
        score=run.score.output,
        probe=run.probe.output if run.probe else None,
    )


def _data_reports(jobs: Sequence[Job], scored: Collection[str]) -> DataReports:
    """The reports of the jobs that prepared the data."""
    reports = {job.name: job / REPORT for job in jobs}
    parsers: dict[str, dict[str, Input]] = {}
    trees: dict[str, dict[str, dict[str, Input]]] = {}
    for job in jobs:
        source, side = str(job.labels.get("trees")), str(job.labels.get("side"))
        if isinstance(job.step, BuildParser):
            parsers.setdefault(source, {})[side] = job / REPORT
        elif isinstance(job.step, Merge) or (isinstance(job.step, Parse) and job.step.shards == 1):
            trees.setdefault(source, {}).setdefault(side, {})[str(job.labels["set"])] = job / REPORT
    return DataReports(
        tokenize=reports["tokenize/train"],
        split=reports["split"],
        bpe=reports["bpe"],
        subwords={name: reports[f"subwords/{name}"] for name in ("train", *scored)},
        parsers=parsers,
        trees=trees,
    )
