"""`artifacts/index.json`: where each trained system's parts are. With it a finished run can translate, align and
export with no plan, so also without its corpus, and after an upgrade has changed the keys."""

import logging
from collections.abc import Sequence
from contextlib import chdir
from pathlib import Path
from typing import Any

from synmt.base.errors import SynmtError, check_format
from synmt.base.files import REPORT, read_json
from synmt.config.load import PARAMS_FILE, load_config
from synmt.config.systems import System
from synmt.corpus.sets import SIDES
from synmt.download.catalog import terms
from synmt.engine.job import Input, Job, with_ancestors
from synmt.engine.store import ARTIFACTS, STORE, Store
from synmt.experiment import migrations
from synmt.plan import Plan
from synmt.stages.download import Download
from synmt.stages.parse import Parse, TreeSource
from synmt.stages.report import Run

log = logging.getLogger(__name__)

INDEX = "index.json"
FORMAT = 3

_DATA_KEYS = {"langs", "corpus", "max_words", "max_ratio", "tokenizer", "lowercase", "plain_apostrophes"}


def find_index(experiment: Path, system: str, seed: int | None, all_seeds: bool) -> dict[str, Any]:
    """That of the last finished run. The present settings' finished models come first while a run is going on, and
    where the last run lacks the system."""
    path = experiment / ARTIFACTS / INDEX
    stored = read_json(path) if path.exists() else None
    if stored:
        check_format(path, stored["format"], FORMAT)
    has_it = stored and any(run["system"] == system and seed in (None, run["seed"]) for run in stored["runs"])
    is_running = Store(experiment / STORE.root).is_claimed()
    has_jobs = (experiment / STORE.root / "translate").exists() and (experiment / PARAMS_FILE).exists()
    if has_jobs and (is_running or not has_it) and (found := _unfinished_index(experiment, system, seed, all_seeds)):
        return found
    if not stored:
        raise SynmtError(
            f"`{system}` is not an exported folder, and {experiment} holds no finished run and no finished model of "
            "that name. In an experiment folder, run `snakemake --cores all` or `dvc pull` first."
        )
    if is_running:
        log.warning("The run in progress has not finished `%s`, so this uses the last finished run.", system)
    return migrations.index(stored)


def _unfinished_index(experiment: Path, system: str, seed: int | None, all_seeds: bool) -> dict[str, Any] | None:
    """For one system of the present settings, if the wanted models have been trained and scored."""
    with chdir(experiment):
        plan = Plan(load_config(Path(PARAMS_FILE)))
        wanted = [run for run in plan.runs if run.system.name == system and seed in (None, run.seed)]
        finished = []
        for run in wanted:
            if all(STORE.is_finished(job.id) for job in (plan.describe, run.train, run.translate, run.score)):
                finished.append(run)
        if not finished or (all_seeds and finished != wanted):
            return None
        seeds = ", ".join(str(run.seed) for run in (finished if all_seeds else finished[:1]))
        log.warning("Using `%s` with seed %s, from a run that has not finished.", system, seeds)
        return index_of(plan, finished) | {"is_unfinished": True}


def index_of(plan: Plan, runs: Sequence[Run]) -> dict[str, Any]:
    """The index of these finished runs."""
    params, arrays = plan.config.params, plan.arrays
    files = {"kept": _place(arrays.subwords("train") / REPORT), "describe": _place(plan.describe / REPORT)}
    if arrays.codec.casing and arrays.codec.bpe:
        files |= {"casing": _place(arrays.codec.casing), "bpe": _place(arrays.codec.bpe)}
    return {
        "format": FORMAT,
        "data": params.data.model_dump(include=_DATA_KEYS),
        "tokenizers": params.data.tokenizers,
        "subwords": params.subwords.model_dump(),
        "decoding": params.decoding.model_dump(),
        "trained_on_leaves": plan.parsers.tokenizes("source"),
        "target_had_leaves": plan.parsers.tokenizes("target"),
        "files": files,
        "runs": [_run(plan, run) for run in runs],
    }


def _place(source: Input) -> dict[str, str]:
    if source.user_file:
        return {"file": str(source.user_file), "path": source.member, "sha256": source.origin}
    return {"folder": source.job.name, "path": source.member, "id": source.origin}


def _run(plan: Plan, run: Run) -> dict[str, Any]:
    def parser(source: TreeSource, side: str) -> dict[str, Any]:
        choice, files = plan.trees.parser(source, side, "train")
        return {"parser": choice.entry(), "files": {role: _place(file) for role, file in files.items()}}

    def trees(reader: System, side: str) -> dict[str, Any]:
        arrays = plan.arrays_of(reader)
        source = arrays.tree_source(reader, side)
        return parser(source, side) | {
            "tagger": parser(source.real, side) if plan.parsers.choice(side, source).parser.reads_tags else None,
            "noise": reader.tree_settings.tree_noise,
            "binarize": reader.tree_settings.binarize,
            "tables": _place(arrays.syntax(reader, side, "train")),
        }

    system = run.system
    return {
        "system": system.name,
        "seed": run.seed,
        "lineage": {stage.name: _tuned_entry(plan, stage) for stage in system.lineage},
        "streams": system.reader.method.streams(),
        "trees": {set_name: list(read) for set_name, read in run.trees.items()},
        "parses": trees(system.reader, "source") if system.reader.reads_parses else None,
        "spans": {side: trees(system, side) for side in SIDES} if system.method.aligns_spans else None,
        "files": {
            "training": _place(run.train.output),
            "translate": _place(run.translate / REPORT),
            "score": _place(run.score / REPORT),
        },
        "sources": _sources(run.train),
    }


def _tuned_entry(plan: Plan, system: System) -> dict[str, Any]:
    """The settings that it was trained with."""
    choice = plan.tuner.choice(system)
    return system.entry() | (choice.values(STORE.verified(choice.report.origin, REPORT)) if choice else {})


def _sources(train: Job) -> dict[str, str | None]:
    """The data and models that went into it, with their terms where we know them."""
    found: dict[str, str | None] = {}
    for job in with_ancestors([train]):
        if isinstance(job.step, Download):
            name = job.step.resource or job.step.file or f"{job.step.repository} at {job.step.revision}"
            found[name] = terms(job.step.resource) if job.step.resource else None
        for source in job.step.inputs().values():
            if source.user_file:
                found[source.user_file.name] = None
    for job in with_ancestors([train]):
        if isinstance(job.step, Parse):
            found |= _parser_terms(job.step)
    return found


def _parser_terms(step: Parse) -> dict[str, str]:
    """What a parser's own files say of their terms, by the name of each."""
    paths = {}
    for role, file in step.files.items():
        paths[role] = (file.user_file or STORE.folder(file.origin)) / file.member
    terms = step.choice.parser.terms(paths)
    return {path.name: terms for path in paths.values() if terms}
