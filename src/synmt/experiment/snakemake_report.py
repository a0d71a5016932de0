"""What `snakemake --report` shows: the files of `results/`, and the time that each job took."""

from collections.abc import Mapping

from snakemake.io import report
from snakemake.persistence import RECORD_FORMAT_VERSION, MetadataRecord, PersistenceBase

from synmt.base.errors import SynmtError
from synmt.engine.job import Job
from synmt.engine.store import MANIFEST, STORE
from synmt.experiment.results import RESULTS, is_reported
from synmt.plan import Plan

_CATEGORIES = {"Answers": ("report.html", "answers.json"), "Figures": ("figures/*.svg",), "Tables": ("tables/*.tsv",)}


def reported_files(plan: Plan) -> list[str]:
    """Those of `results/`, flagged for the report."""
    if not is_reported(plan):
        raise SynmtError("results/ does not match the current settings. Run `snakemake --cores all` before `--report`.")
    files = []
    for category, patterns in _CATEGORIES.items():
        for pattern in patterns:
            for path in sorted(RESULTS.glob(pattern)):
                files.append(report(str(path), category=category, labels={"name": path.stem}))
    return files


def show_times(jobs: Mapping[str, Job]) -> None:
    """Gives Snakemake each job's time from its manifest. `jobs` are by their mark.

    Snakemake's own records are not kept, and would lack the jobs that `dvc pull` has brought.
    """

    def metadata(_persistence: object, mark: str) -> MetadataRecord | None:
        job = jobs.get(str(mark))
        if not job or not STORE.is_finished(job.id):
            return None
        end = (STORE.folder(job.id) / MANIFEST).stat().st_mtime
        start = end - max(STORE.manifest(job.id)["seconds"], 0.05)  # a zero would break its logarithmic axis
        return MetadataRecord(
            record_format_version=RECORD_FORMAT_VERSION,
            rule=job.step.rule,
            job_hash=int(job.key, 16),
            starttime=start,
            endtime=end,
        )

    PersistenceBase.metadata = metadata
