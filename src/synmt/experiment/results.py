"""The start and the end of a run: what is there already, and `artifacts/` and `results/`."""

import shutil
from pathlib import Path
from typing import Any

from synmt.base.errors import SynmtError
from synmt.base.files import (
    REPORT,
    RESULT_FILES,
    SUMMARY,
    TRAINING,
    checksum,
    files_in,
    read_json,
    replacing,
    write_json,
)
from synmt.config.load import PARAMS_FILE, load_config
from synmt.engine.job import Job, library_version, library_versions, with_ancestors
from synmt.engine.run import JobSpec, execute
from synmt.engine.store import ARTIFACTS, STORE, Store, publish, publish_one, refuse_mixed_lineage, restore
from synmt.experiment.index import INDEX, index_of
from synmt.plan import Plan
from synmt.report.sections import ReportSection, aligned
from synmt.stages.evaluate import Score
from synmt.stages.reading import check_pairs
from synmt.stages.report import Analyze

FORMAT = 1

RESULTS = Path("results")
_RUN = RESULTS / "run.json"


def plan_here() -> Plan:
    """The plan of the current folder. What `dvc pull` or `dvc checkout` has brought counts as finished."""
    plan = Plan(load_config(Path(PARAMS_FILE)))
    restore(STORE, ARTIFACTS)
    _check_sizes(plan)
    return plan


def _check_sizes(plan: Plan) -> None:
    """`data.sizes` is in no key, so a job may have finished before it was set."""
    data = plan.config.params.data
    expected = {f"tokenize/{name}": size for name, size in data.sizes.items() if name not in data.excerpts}
    for job in plan.kept:
        if job.name in expected and STORE.is_finished(job.id):
            check_pairs(job.name, read_json(STORE.verified(job.id, REPORT))["pairs"], expected[job.name])


def finish(plan: Plan) -> str:
    """Links the finished plan into `artifacts/`, writes `results/`, and returns a summary for the terminal."""
    _check_sizes(plan)
    publish(plan.jobs, STORE, ARTIFACTS)
    write_json(ARTIFACTS / INDEX, index_of(plan, plan.runs))
    return write_results(plan, plan.report, STORE, library_versions(plan.jobs))


def report_again(plan: Plan) -> str:
    """Makes the scores, the analyses and `results/` in this process, from stored translations. It runs no model."""
    to_make: dict[str, Job] = {}

    def want(job: Job) -> None:
        if STORE.is_finished(job.id) or job.id in to_make:
            return
        if job.devices:
            raise SynmtError(
                f"{ARTIFACTS / job.name} is missing or does not match the current settings, and making it needs a "
                "model. `dvc pull` may have it, and `snakemake --cores all` makes it."
            )
        for parent in job.parents:
            want(parent)
        to_make[job.id] = job

    for job in (*plan.analyses.values(), plan.report):
        want(job)
    with STORE.claim():
        for job in to_make.values():
            execute(JobSpec.of(job, plan.config.params.hardware), STORE)
        if all(STORE.is_finished(job.id) for job in plan.kept):
            return finish(plan)
        for job in (*to_make.values(), *plan.analyses.values(), plan.report):
            if not job.is_temporary:
                publish_one(job, STORE, ARTIFACTS)
        return write_results(plan, plan.report, STORE, library_versions(plan.jobs))


def write_results(plan: Plan, report: Job, store: Store, libraries: dict[str, str]) -> str:
    """Copies a finished report to `results/`, and returns its summary. `libraries` are those that made its figures."""
    made = store.verified(report.id)
    names = files_in(made / RESULT_FILES)
    # Only what an earlier run wrote is removed: the folder may hold files of the user's too.
    for name in set(_last_run().get("files", [])).intersection(files_in(RESULTS)).difference(names):
        (RESULTS / name).unlink()
    for name in names:
        with replacing(RESULTS / name) as temporary:
            shutil.copyfile(made / RESULT_FILES / name, temporary)
    write_json(_RUN, _record(plan, report, store, libraries))
    summary = (made / SUMMARY).read_text(encoding="utf-8")
    if others := sorted(set(files_in(RESULTS, ["tables/*", "figures/*"])).difference(names)):
        summary += f"These files in {RESULTS}/ are not from this run: {', '.join(others)}\n"
    return f"{summary}\nThe tables are in {RESULTS}/, and {RESULTS / 'report.html'} shows them with the figures.\n"


def _record(plan: Plan, report: Job, store: Store, libraries: dict[str, str]) -> dict[str, Any]:
    """What `run.json` holds. It comes from the stored jobs, so a clone that pulls them writes the same."""
    figures, seconds = {}, {}
    copies = {run.train.name: store.folder(run.translate.id) / TRAINING for run in plan.runs}  # the model may be gone
    for job in plan.kept:
        file = copies.get(job.name, store.folder(job.id) / REPORT)
        if file.exists() and not isinstance(job.step, Score):
            figures[job.name] = read_json(file)
        if store.is_finished(job.id):
            seconds[job.name] = store.manifest(job.id)["seconds"]
    torch = ", ".join(sorted({figures[run.train.name]["torch"] for run in plan.runs}))
    return {
        "format": FORMAT,
        "version": library_version("synmt"),
        "libraries": dict(sorted((libraries | {"torch": torch}).items())),
        "report": report.id,
        "files": files_in(store.folder(report.id) / RESULT_FILES),
        "jobs": figures,
        "seconds": seconds,
    }


def _last_run() -> dict[str, Any]:
    try:
        return read_json(_RUN)
    except (FileNotFoundError, ValueError):  # such as the marks of a merge conflict
        return {}


def is_reported(plan: Plan) -> bool:
    """Whether the last run that wrote `results/` had this plan."""
    return _last_run().get("report") == plan.report.id


def state_of_results(plan: Plan) -> str:
    """Whether `results/` holds what the present settings made, file by file."""
    if not is_reported(plan):
        return "results/ does not match the current settings yet. `snakemake --cores all` updates it."
    if not all(STORE.is_finished(job.id) for job in plan.kept):
        return "results/ cannot be checked, since not all of the jobs that made it are here. `dvc pull` may have them."
    made = STORE.verified(plan.report.id, RESULT_FILES)
    changed = [] if _last_run() == _record(plan, plan.report, STORE, library_versions(plan.jobs)) else [_RUN.name]
    for name in files_in(made):
        if not (RESULTS / name).is_file() or checksum(RESULTS / name) != checksum(made / name):
            changed.append(name)
    if changed:
        return f"results/ differs from this run in {', '.join(changed)}. `snakemake --cores all` writes it again."
    return "results/ matches the current settings."


def show(analysis: Job) -> str:
    """One analysis for the terminal. It leaves `results/` alone, which always holds one whole run."""
    refuse_mixed_lineage(with_ancestors([analysis]), STORE, ARTIFACTS)
    folder, lines = STORE.verified(analysis.id), []
    if isinstance(analysis.step, Analyze):
        for table in ReportSection.load(folder).tables:
            lines += ["", *aligned(table)]
    return "\n".join([*lines, "", f"Its files are in {folder}."])
