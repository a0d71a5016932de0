"""`artifacts/index.json`: where each trained system's parts are. With it a finished run can translate, align and
export with no plan, so also without its corpus, and after an upgrade has changed the keys."""

from pathlib import Path
from typing import Any

from synmt.config.systems import System
from synmt.corpus.sets import SIDES
from synmt.download.catalog import terms
from synmt.layout import CODES, MODEL, REPORT, VOCABULARY
from synmt.pipeline.job import Input, Job, Output, UserFile, with_ancestors
from synmt.pipeline.plan import Plan
from synmt.pipeline.plan_runs import Run

INDEX = "index.json"
FORMAT = 1


def index_of(plan: Plan) -> dict[str, Any]:
    params, arrays, place = plan.config.params, plan.arrays, _Places(plan)
    systems = {system.name: system for system in plan.config.systems}
    return {
        "format": FORMAT,
        "data": params.data.model_dump(
            include={"langs", "corpus", "max_words", "max_ratio", "lowercase", "plain_apostrophes"}
        ),
        "subwords": params.subwords.model_dump(),
        "decoding": params.decoding.model_dump(),
        "trained_on_leaves": plan.parsers.tokenizes("source"),
        "files": {
            "casing": place(arrays.truecase),
            "kept": place(arrays.subwords("train") / REPORT),
            "describe": place(plan.describe / REPORT),
            **{name: place(arrays.bpe / name) for name in (CODES, VOCABULARY)},
        },
        "runs": [_run(plan, systems[run.system], run, place) for run in plan.runs],
    }


class _Places:
    def __init__(self, plan: Plan) -> None:
        self._names = {job.id: job.name for job in plan.jobs}

    def __call__(self, source: Input) -> dict[str, str]:
        if isinstance(source, UserFile):
            return {"file": str(source.path), "path": source.member, "sha256": source.sha256}
        return {"folder": self._names[source.job.id], "path": source.path, "id": source.job.id}


def _run(plan: Plan, system: System, run: Run, place: _Places) -> dict[str, Any]:
    def trees(reader: System, side: str) -> dict[str, Any]:
        choice, files = plan.trees.parser(reader.trees, side, "train")
        return {
            "parser": choice.entry(),
            "files": {role: place(file) for role, file in files.items()},
            "binarize": reader.tree_settings.binarize,
            "tables": place(plan.arrays.syntax(reader.tree_settings, side, "train")),
        }

    return {
        "system": system.name,
        "seed": run.seed,
        "lineage": {stage.name: stage.entry() for stage in system.lineage},
        "streams": system.root.method.streams(),
        "trees": run.trees,
        "parses": trees(system.root, "source") if system.root.reads_parses else None,
        "spans": {side: trees(system, side) for side in SIDES} if system.method.aligns_spans else None,
        "files": {
            MODEL: place(run.train / MODEL),
            "training": place(Output(run.train)),
            "translate": place(run.translate / REPORT),
            "score": place(run.score / REPORT),
        },
        "sources": _sources(run.train),
    }


def _sources(train: Job) -> dict[str, str | None]:
    """The data and models that went into it, with their terms where we know them."""
    found: dict[str, str | None] = {}
    for job in with_ancestors([train]):
        if resource := job.settings.get("resource"):
            found[resource] = terms(resource)
        elif job.step == "download":
            found[job.settings["file"]] = None
        found |= {Path(file.path).name: None for file in job.inputs.values() if isinstance(file, UserFile)}
    return found
