"""`synmt status` and `synmt prune`: what `work/` holds, against what the settings need."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Literal, NamedTuple, get_args

from synmt.base.files import LOG, is_locked, read_lines
from synmt.cli.streams import print_lines
from synmt.config.load import PARAMS_FILE
from synmt.engine.job import Job, rule_names
from synmt.engine.run import JobSpec
from synmt.engine.store import ARTIFACTS, STORE, Store, published
from synmt.experiment.results import plan_here, state_of_results
from synmt.plan import Plan
from synmt.report.sections import Table, aligned
from synmt.stages.train import Train
from synmt.verdicts.forecast import forecast

State = Literal["done", "running", "interrupted", "to do"]
_STATES = get_args(State)


def print_status() -> None:
    """A table of jobs by step and state, the jobs that are of interest, and the state of `results/`."""
    plan = plan_here()
    counts: Counter[tuple[str, str]] = Counter()
    listed, seen = [], set()
    for job in _needed(plan):
        if job.id not in seen:  # equal jobs under two names count once
            seen.add(job.id)
            found = state(job, STORE)
            counts[job.step.rule, found] += 1
            if found in ("running", "interrupted") or (found == "to do" and isinstance(job.step, Train)):
                listed.append(f"{found}: {job.name}  {last_words(job, STORE)}".rstrip())
    rules = dict.fromkeys(rule for rule, _ in counts)
    rows = [[rule, *(str(counts[rule, name] or "") for name in _STATES)] for rule in rules]
    title = f"{sum(counts[rule, 'done'] for rule in rules):,} of {len(seen):,} jobs are done."
    outlook = [] if all(STORE.is_finished(run.train.id) for run in plan.runs) else forecast(plan.config)
    table = aligned(Table("status", title, ["step", *_STATES], rows))
    print_lines([*table, "", *listed, *outlook, state_of_results(plan)])


def _needed(plan: Plan) -> list[Job]:
    """The plan's jobs, less the temporary ones that are gone and that no missing job reads."""
    names = {job.name for job in plan.kept}
    for job in reversed(plan.jobs):
        if job.name in names and not STORE.is_finished(job.id):
            names.update(parent.name for parent in job.parents)
    return [job for job in plan.jobs if job.name in names or STORE.is_finished(job.id)]


def prune(delete: bool) -> None:
    """Lists the folders of `work/` that nothing needs, and deletes them if told to."""
    plan = plan_here()
    with STORE.claim():
        found = list(leftovers(plan, STORE, ARTIFACTS))
        if not found:
            print_lines(["Nothing to prune: work/ holds only what the settings or the last finished run need."])
            return
        rows = [[str(old.path), f"{JobSpec.name_of(STORE, old.job_id)} ({old.what})", _size(old.size)] for old in found]
        title = f"The current {PARAMS_FILE} does not need these folders:"
        print_lines(aligned(Table("prune", title, ["folder", "was", "frees"], rows, text_columns=2)))
        total = f"{len(found):,} folder(s), {_size(sum(old.size for old in found))}"
        if not delete:
            print_lines([f"Nothing was deleted. `synmt prune --yes` deletes these {total}."])
            return
        for old in found:
            STORE.discard(old.path)
        print_lines([f"Deleted {total}."])


def _size(size: int) -> str:
    return f"{size / 1e9:,.1f} GB" if size >= 1e9 else f"{size / 1e6:.1f} MB"


def state(job: Job, store: Store) -> State:
    """From the job's folder, lock and scratch folder."""
    if store.is_finished(job.id):
        return "done"
    if is_locked(store.aside("locks", job.id)):
        return "running"
    return "interrupted" if store.aside("scratch", job.id).exists() else "to do"


def last_words(job: Job, store: Store) -> str:
    """The last line of an unfinished job's log that gives its time left, or else its last line."""
    log = store.aside("scratch", job.id) / LOG
    lines = list(read_lines(log)) if log.exists() else []
    return next((line for line in reversed(lines) if line.endswith(" left")), lines[-1] if lines else "")


class Leftover(NamedTuple):
    """A folder that `synmt prune` offers to delete."""

    path: Path
    job_id: str
    what: str
    size: int  # the bytes that deleting it frees


def leftovers(plan: Plan, store: Store, artifacts: Path) -> Iterator[Leftover]:
    """Folders that the plan does not name. Those that `artifacts` still shows are the last finished run's,
    and stay until another run takes its place."""
    planned = {job.id for job in plan.jobs}
    shown = {job_id for _, job_id in published(artifacts)}
    places = {
        "finished": (store.root, planned | shown),
        "unfinished": (store.aside("scratch", ""), planned),
        "set aside": (store.aside("stale", ""), set()),
    }
    for what, (root, needed) in places.items():
        for path in sorted(path for step in rule_names() for path in root.glob(f"{step}/[0-9a-f]*") if path.is_dir()):
            job_id = path.relative_to(root).as_posix()
            if job_id not in needed and not is_locked(store.aside("locks", job_id)):
                files = [file.lstat() for file in path.rglob("*") if file.is_file()]
                yield Leftover(path, job_id, what, sum(file.st_size for file in files if file.st_nlink == 1))
