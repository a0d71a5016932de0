"""The price of a gain: each system's training time, and the speed of its search and of its parser."""

from pathlib import Path
from statistics import fmean

from synmt.base.files import TIMES, read_json
from synmt.report.sections import ReportSection, Table, spread
from synmt.report.study import Study
from synmt.verdicts.answers import NONE

_COLUMNS = ["system", "device", "training minutes", "model, sentences/s", "parser, sentences/s", "both, sentences/s"]
_CAPTION = (
    "Times are by the clock, while other jobs may have been running, so they are only a rough guide. Training includes "
    "validation, but not a parent's training or tuning. Speeds are on {set_name}, without loading. Trees from files "
    "are not timed."
)


def analyze_costs(study: Study, folder: Path) -> ReportSection:
    """It has no table if an earlier release made the runs."""
    set_name = study.main_set
    rows = []
    for name, system in study.systems.items():
        times = [run.times for run in study.runs[name]]
        if not all(times):
            continue
        minutes = spread([seed["training"] / 60 for seed in times], digits=1)
        sentences = times[0]["sentences"][set_name]
        searching = fmean(seed["search"][set_name] for seed in times)
        parser = both = NONE
        if jobs := study.by_system[name][set_name]:
            parsing = sum(read_json(job.path / TIMES)["parsing"] for job in jobs)
            parser, both = _speed(sentences, parsing), _speed(sentences, parsing + searching)
        elif system.streams == ["words"]:
            both = _speed(sentences, searching)
        devices = ", ".join(sorted({seed["device"] for seed in times}))
        rows.append([study.label(name), devices, minutes, _speed(sentences, searching), parser, both])
    table = Table("costs", "Time and speed", _COLUMNS, rows, _CAPTION.format(set_name=set_name), text_columns=2)
    return ReportSection("Costs", tables=[table] if rows else [])


def _speed(sentences: int, seconds: float) -> str:
    speed = sentences / seconds
    return f"{speed:,.0f}" if speed >= 10 else f"{speed:.1f}"
