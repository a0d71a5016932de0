"""`synmt status` and `synmt prune`."""

from collections import Counter

from synmt.base.files import remove
from synmt.cli.streams import print_lines
from synmt.config.load import PARAMS_FILE
from synmt.engine.run import JobSpec
from synmt.engine.store import ARTIFACTS, STORE
from synmt.experiment.inventory import last_words, leftovers, state
from synmt.experiment.results import plan_here, state_of_results
from synmt.report.sections import Table
from synmt.report.tables import aligned
from synmt.stages.train import Train

_STATES = ("done", "running", "interrupted", "to do")


def print_status() -> None:
    """A table of jobs by step and state, the jobs that are of interest, and the state of `results/`."""
    plan = plan_here()
    counts: Counter[tuple[str, str]] = Counter()
    listed, seen = [], set()
    for job in plan.jobs:
        if job.id not in seen:  # equal jobs under two names count once
            seen.add(job.id)
            found = state(job, STORE)
            counts[job.step.rule, found] += 1
            if found in ("running", "interrupted") or (found == "to do" and isinstance(job.step, Train)):
                listed.append(f"{found}: {job.name}  {last_words(job, STORE)}".rstrip())
    rules = dict.fromkeys(rule for rule, _ in counts)
    rows = [[rule, *(str(counts[rule, name] or "") for name in _STATES)] for rule in rules]
    title = f"{sum(counts[rule, 'done'] for rule in rules):,} of {len(seen):,} jobs are done."
    print_lines([*aligned(Table("status", title, ["step", *_STATES], rows)), "", *listed, state_of_results(plan)])


def prune(delete: bool) -> None:
    """Lists the folders of `work/` that nothing needs, and deletes them if told to."""
    plan = plan_here()
    with STORE.claim():
        found = list(leftovers(plan, STORE, ARTIFACTS))
        if not found:
            print_lines(["Nothing to prune: work/ holds only what the settings or the last finished run need."])
            return
        rows = [[str(old.path), f"{JobSpec.name_of(STORE, old.job_id)} ({old.what})", _size(old.size)] for old in found]
        title = f"The present {PARAMS_FILE} does not need these:"
        print_lines(aligned(Table("prune", title, ["folder", "was", "frees"], rows, text_columns=2)))
        total = f"{len(found):,} folder(s), {_size(sum(old.size for old in found))}"
        if not delete:
            print_lines([f"Nothing was deleted. `synmt prune --yes` deletes these {total}."])
            return
        for old in found:
            # Renamed first, so that a folder that is half deleted is never taken for a finished job.
            trash = STORE.aside("trash", "folder")
            remove(trash)
            trash.parent.mkdir(exist_ok=True)
            remove(old.path.replace(trash))
        print_lines([f"Deleted {total}."])


def _size(size: int) -> str:
    return f"{size / 1e9:,.1f} GB" if size >= 1e9 else f"{size / 1e6:.1f} MB"
