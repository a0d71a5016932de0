"""`synmt status` and `synmt prune`."""

from collections import Counter
from pathlib import Path

from synmt.cli.streams import print_lines
from synmt.config.load import PARAMS_FILE, load_config
from synmt.experiment.inventory import last_words, leftovers, state
from synmt.files import remove
from synmt.pipeline.order import Order
from synmt.pipeline.plan import Plan
from synmt.pipeline.results import state_of_results, take_stock
from synmt.pipeline.store import ARTIFACTS, STORE
from synmt.report.sections import Table
from synmt.report.tables import aligned

_STATES = ("done", "running", "interrupted", "to do")


def _plan() -> Plan:
    plan = Plan(load_config(Path(PARAMS_FILE)))
    take_stock(plan)
    return plan


def print_status() -> None:
    plan = _plan()
    states = {job: state(job, STORE) for job in {job.id: job for job in reversed(plan.jobs)}.values()}
    counts: Counter[tuple[str, str]] = Counter((job.step, own) for job, own in states.items())
    steps = dict.fromkeys(job.step for job in plan.jobs)
    rows = [[step, *(str(counts[step, own] or "") for own in _STATES)] for step in steps]
    done = sum(own == "done" for own in states.values())
    lines = aligned(Table("status", f"{done:,} of {len(states):,} jobs are done.", ["step", *_STATES], rows))
    lines.append("")
    for job, own in reversed(states.items()):
        if own in ("running", "interrupted") or (own == "to do" and job.step in ("train", "finetune")):
            lines.append(f"{own}: {job.name}  {last_words(job, STORE)}".rstrip())
    lines.append(state_of_results(plan))
    print_lines(lines)


def prune(delete: bool) -> None:
    plan = _plan()
    with STORE.claim():
        found = list(leftovers(plan, STORE, ARTIFACTS))
        if not found:
            print_lines(["Nothing to prune: work/ holds only what the settings or the last finished run need."])
            return
        rows = [[str(own.path), f"{Order.name_of(STORE, own.job_id)} ({own.what})", _size(own.size)] for own in found]
        title = f"The present {PARAMS_FILE} does not need these:"
        print_lines(aligned(Table("prune", title, ["folder", "was", "frees"], rows, text_columns=2)))
        total = f"{len(found):,} folder(s), {_size(sum(own.size for own in found))}"
        if not delete:
            print_lines([f"Nothing was deleted. `synmt prune --yes` deletes these {total}."])
            return
        for own in found:
            # Renamed first, so that a folder that is half deleted is never taken for a finished job.
            trash = STORE.own("trash", "folder")
            remove(trash)
            trash.parent.mkdir(exist_ok=True)
            remove(own.path.replace(trash))
        print_lines([f"Deleted {total}."])


def _size(size: int) -> str:
    return f"{size / 1e9:,.1f} GB" if size >= 1e9 else f"{size / 1e6:.1f} MB"
