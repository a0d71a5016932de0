"""The end of a run: `artifacts/` and `results/`."""

import shutil
from pathlib import Path
from typing import Any

from synmt.files import files_in, read_json, replacing, write_json
from synmt.layout import REPORT, RESULT_FILES, SUMMARY
from synmt.pipeline.artifacts import publish, refuse_mixed_lineage
from synmt.pipeline.index import INDEX, index_of
from synmt.pipeline.job import Job, with_ancestors
from synmt.pipeline.plan import Plan
from synmt.pipeline.store import ARTIFACTS, RESULTS, STORE

FORMAT = 1

_RUN = RESULTS / "run.json"


def finish(plan: Plan) -> str:
    """Returns a summary for the terminal."""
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
    figures = {
        job.name: read_json(path) for job in plan.jobs if job.step != "score" and (path := _report(job)).exists()
    }
    write_json(_RUN, {"format": FORMAT, "report": plan.report.id, "files": names, "jobs": figures})
    summary = (report / SUMMARY).read_text(encoding="utf-8")
    if others := sorted(set(files_in(RESULTS, ["tables/*", "figures/*"])).difference(names)):
        summary += f"These files in {RESULTS}/ are not this run's: {', '.join(others)}\n"
    return f"{summary}\nThe tables are in {RESULTS}/, and {RESULTS / 'report.html'} shows them with the figures.\n"


def is_current(plan: Plan) -> bool:
    return _last_run().get("report") == plan.report.id


def show(analysis: Job) -> str:
    """One analysis for the terminal. It leaves `results/` alone, which always holds one whole run."""
    from synmt.report.sections import Section
    from synmt.report.tables import aligned

    refuse_mixed_lineage(with_ancestors([analysis]), STORE, ARTIFACTS)
    folder = STORE.verified(analysis.id)
    tables = Section.load(folder).tables if analysis.step == "analyze" else []
    return "\n".join([*(line for table in tables for line in ("", *aligned(table))), "", f"Its files are in {folder}."])


def _report(job: Job) -> Path:
    return ARTIFACTS / job.name / REPORT


def _last_run() -> dict[str, Any]:
    try:
        return read_json(_RUN)
    except (FileNotFoundError, ValueError):  # such as the marks of a merge conflict
        return {}
