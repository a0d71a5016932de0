"""The end of a run: `artifacts/` and `results/`."""

from synmt.files import read_json
from synmt.pipeline.artifacts import publish
from synmt.pipeline.plan import Plan
from synmt.pipeline.store import ARTIFACTS, RESULTS, STORE
from synmt.steps.task import REPORT


def finish(plan: Plan) -> str:
    """Returns a summary for the terminal."""
    from synmt.report.tables import RunResult, write_results

    publish(plan.jobs, STORE, ARTIFACTS)
    reports = {
        job.name: read_json(ARTIFACTS / job.name / REPORT)
        for job in plan.jobs
        if (ARTIFACTS / job.name / REPORT).exists()
    }
    runs = []
    for run in plan.runs:
        training, scores = reports[run.train.name], reports.pop(run.score.name)
        notes = {name: [*run.notes, *training["notes"], *reports[run.translate.name][name]["notes"]] for name in scores}
        runs.append(RunResult(run.system, run.seed, training["parameters"], scores, notes))
    return write_results(runs, reports, RESULTS)
