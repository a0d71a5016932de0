"""The end of a run: `artifacts/` and `results/`."""

import shutil
from typing import Any

from synmt.config.data import check_size
from synmt.files import checksum, files_in, read_json, replacing, write_json
from synmt.layout import REPORT, RESULT_FILES, SUMMARY
from synmt.pipeline.artifacts import publish, refuse_mixed_lineage, restore
from synmt.pipeline.index import INDEX, index_of
from synmt.pipeline.job import Job, with_ancestors
from synmt.pipeline.plan import Plan
from synmt.pipeline.store import ARTIFACTS, RESULTS, STORE

FORMAT = 1

_RUN = RESULTS / "run.json"


def take_stock(plan: Plan) -> None:
    """Takes in what DVC has brought, and checks finished jobs against `data.sizes`, which is in no key."""
    restore(STORE, ARTIFACTS)
    for job in plan.jobs:
        if job.hints.get("size") and STORE.is_finished(job.id):
            check_size(job.name, read_json(STORE.verified(job.id, REPORT))["pairs"], job.hints["size"])


def finish(plan: Plan) -> str:
    """Returns a summary for the terminal."""
    take_stock(plan)
    publish(plan.jobs, STORE, ARTIFACTS)
    write_json(ARTIFACTS / INDEX, index_of(plan))
    report = ARTIFACTS / plan.report.name
    names = files_in(report / RESULT_FILES)
    # Only what an earlier run wrote is removed: the folder may hold files of the user's too.
    for name in set(_last_run().get("files", [])).intersection(files_in(RESULTS)).difference(names):
        (RESULTS / name).unlink()
    for name in names:
        with replacing(RESULTS / name) as temporary:
            shutil.copyfile(report / RESULT_FILES / name, temporary)
    write_json(_RUN, _record(plan))
    summary = (report / SUMMARY).read_text(encoding="utf-8")
    if others := sorted(set(files_in(RESULTS, ["tables/*", "figures/*"])).difference(names)):
        summary += f"These files in {RESULTS}/ are not this run's: {', '.join(others)}\n"
    return f"{summary}\nThe tables are in {RESULTS}/, and {RESULTS / 'report.html'} shows them with the figures.\n"


def _record(plan: Plan) -> dict[str, Any]:
    """What `run.json` holds."""
    figures = {}
    for job in plan.jobs:
        if job.step != "score" and (path := STORE.folder(job.id) / REPORT).exists():
            figures[job.name] = read_json(path)
    names = files_in(STORE.folder(plan.report.id) / RESULT_FILES)
    return {"format": FORMAT, "report": plan.report.id, "files": names, "jobs": figures}


def state_of_results(plan: Plan) -> str:
    """Whether `results/` holds what the present settings made, file by file."""
    if _last_run().get("report") != plan.report.id:
        return "results/ is not yet that of the present settings. `snakemake --cores all` makes it."
    if not all(STORE.is_finished(job.id) for job in plan.jobs):
        return "results/ cannot be checked, since not all of the jobs that made it are here. `dvc pull` may have them."
    made = STORE.verified(plan.report.id, RESULT_FILES)
    changed = [] if _last_run() == _record(plan) else [_RUN.name]
    for name in files_in(made):
        if not (RESULTS / name).is_file() or checksum(RESULTS / name) != checksum(made / name):
            changed.append(name)
    if changed:
        return f"results/ differs from this run in {', '.join(changed)}. `snakemake --cores all` writes it again."
    return "results/ is that of the present settings."


def show(analysis: Job) -> str:
    """One analysis for the terminal. It leaves `results/` alone, which always holds one whole run."""
    from synmt.report.sections import Section
    from synmt.report.tables import aligned

    refuse_mixed_lineage(with_ancestors([analysis]), STORE, ARTIFACTS)
    folder = STORE.verified(analysis.id)
    tables = Section.load(folder).tables if analysis.step == "analyze" else []
    return "\n".join([*(line for table in tables for line in ("", *aligned(table))), "", f"Its files are in {folder}."])


def _last_run() -> dict[str, Any]:
    try:
        return read_json(_RUN)
    except (FileNotFoundError, ValueError):  # such as the marks of a merge conflict
        return {}
