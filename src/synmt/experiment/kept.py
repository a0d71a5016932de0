"""`statistics.zip`: all that the analyses read of a run, so that its report can be made with no model and no corpus.

It has a folder for each job, under the job's name in `artifacts/`, and a list of those jobs. It quotes no corpus.
"""

import json
import logging
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from zipfile import ZIP_DEFLATED, BadZipFile, ZipFile, ZipInfo

from synmt.base.errors import SynmtError, check_format
from synmt.base.files import (
    CURVE,
    EXAMPLE,
    MEASURES,
    REPORT,
    TIMES,
    TRAINING,
    read_json,
    replacing,
    statistics_name,
    write_json,
)
from synmt.config.load import PARAMS_FILE, Config, read_config
from synmt.config.schema import Params
from synmt.config.systems import method_from_entry
from synmt.engine.job import Input, Job, library_versions, with_ancestors
from synmt.engine.run import JobSpec, execute
from synmt.engine.store import ARTIFACTS, STORE, Store, refuse_mixed_lineage, write_manifest
from synmt.experiment import migrations
from synmt.experiment.results import write_results
from synmt.plan import Plan
from synmt.stages.download import ABSENT
from synmt.stages.evaluate import Score, Translate
from synmt.stages.report import Report
from synmt.stages.train import Train

log = logging.getLogger(__name__)

KEPT = Path("statistics.zip")
FORMAT = 2

_CONTENTS = "contents.json"
_SYSTEMS = "values of the systems"
_FILES = "content of your files"
_FREE: Any = {"hardware": True, "evaluation": {"primary", "margin"}, "parsing": {"shards"}}  # these may change


def keep(plan: Plan) -> str:
    """Writes the file. A job that is not finished here stays in it, if the file has that job with the same key."""
    refuse_mixed_lineage(plan.jobs, STORE, ARTIFACTS)
    earlier, earlier_files = _read() if KEPT.exists() else ({"jobs": {}}, {})
    jobs, files, unfinished = {}, {}, []
    for job in _before_the_analyses(plan):
        paths = {name: f"{job.name}/{name}" for name in _shareable_files(job, plan)}
        if STORE.is_finished(job.id):
            jobs[job.name] = _entry(job)
            for name, path in paths.items():
                if (file := STORE.verified(job.id, name)).exists():
                    files[path] = file.read_bytes()
        elif job.name not in earlier["jobs"]:
            unfinished.append(job.name)
        elif earlier["jobs"][job.name]["id"] == job.id:
            jobs[job.name] = earlier["jobs"][job.name]
            files |= {path: earlier_files[path] for path in paths.values() if path in earlier_files}
        else:
            raise SynmtError(
                f"{KEPT} has {job.name} from other settings or code, and that job is not finished here. "
                "Finish the run first, or move the file away. Nothing was changed."
            )

    _refuse_two_copies(jobs)
    assert isinstance(plan.report.step, Report)
    contents = {"format": FORMAT, "libraries": library_versions(plan.jobs), "versions": plan.report.step.versions}
    files[_CONTENTS] = json.dumps(contents | {"settings": _settings(plan), "jobs": jobs}).encode()
    with replacing(KEPT) as temporary, ZipFile(temporary, "w") as archive:
        for path, content in sorted(files.items()):
            archive.writestr(ZipInfo(path), content, ZIP_DEFLATED)  # with no date, so that one run gives one file
    lacking = f" It lacks {len(unfinished):,} unfinished job(s), such as {unfinished[0]}." if unfinished else ""
    return f"{KEPT} has the statistics of {len(jobs):,} jobs, in {KEPT.stat().st_size / 1e6:.1f} MB.{lacking}"


def report_from_kept(config: Config) -> str:
    """Makes `results/` from that file alone. Jobs are found by name, since an upgrade may have changed their keys."""
    contents, files = _read()
    if contents["format"] == 1:
        plan, then = _as_in_format_1(config, contents["settings"])
    else:
        plan, then = Plan(config, needs_files=False), _with_later_keys(contents["settings"])
    now = _settings(plan)
    if ABSENT in now[_FILES] and {*now[_FILES]} <= {*then[_FILES], ABSENT}:  # those that are here are unchanged
        now[_FILES] = then[_FILES]
    if changed := [name for name in then | now if then.get(name) != now.get(name)]:
        raise SynmtError(
            f"{KEPT} is from a run with another `{changed[0]}`. "
            f"In {PARAMS_FILE}, only `evaluation.primary`, `evaluation.margin`, `parsing.shards` and `hardware` may "
            "change."
        )
    # The page names the libraries that made the figures, and not those that are installed now.
    update = {"versions": contents["versions"], "analyses": _possible_analyses(plan, contents["jobs"])}
    report = replace(plan.report, step=plan.report.step.model_copy(update=update))
    needed = {parent.name for analysis in report.parents for parent in analysis.parents}
    if lacking := sorted(needed - contents["jobs"].keys()):
        raise SynmtError(f"{KEPT} lacks {lacking[0]}. Finish the run, and then run `synmt keep` again.")

    with TemporaryDirectory() as temporary:
        store = Store(Path(temporary))
        for job in _before_the_analyses(plan):
            # One job may have several names, as a published model has for each seed.
            if job.name in contents["jobs"] and not store.is_finished(job.id):
                folder = store.folder(job.id)
                folder.mkdir(parents=True, exist_ok=True)
                for name in _shareable_files(job, plan):
                    if content := files.get(f"{job.name}/{name}"):
                        (folder / name).write_bytes(content)
                if isinstance(job.step, Translate) and contents["format"] == 1:
                    _migrate_reports(folder, job.step)
                write_manifest(folder, job.id, job.recipe, {}, contents["jobs"][job.name]["seconds"])
        for job in (*report.parents, report):
            execute(JobSpec.of(job, plan.config.params.hardware), store)
        return write_results(plan, report, store, contents["libraries"])


def _possible_analyses(plan: Plan, stored_jobs: Collection[str]) -> list[Input]:
    """The report's analyses, without those that are newer than the file and so lack their figures."""
    assert isinstance(plan.report.step, Report)
    possible = []
    for analysis in plan.report.step.analyses:
        lacks_figures = any(parent.name not in stored_jobs for parent in analysis.job.parents)
        if lacks_figures and analysis.job.labels["analysis"] in migrations.ANALYSES_SINCE_0_2:
            log.warning("%s has no figures for %s, so the report leaves that out.", KEPT, analysis.job.name)
        else:
            possible.append(analysis)
    return possible


def _with_later_keys(stored: dict[str, Any]) -> dict[str, Any]:
    """The stored settings, with its default for each key that was added after they were written."""
    written = {key: value for key, value in stored.items() if key not in (_SYSTEMS, _FILES)}
    settings = Params.model_validate(written).model_dump(mode="json", exclude=_FREE)
    systems = {}
    for name, entry in stored[_SYSTEMS].items():
        systems[name] = entry | method_from_entry(entry).settings.model_dump(mode="json")
    return settings | {_SYSTEMS: systems, _FILES: stored[_FILES]}


def _as_in_format_1(config: Config, stored: dict[str, Any]) -> tuple[Plan, dict[str, Any]]:
    """The plan and the stored settings, with that release's default for each key that they leave out."""
    written = config.params.model_dump(exclude_unset=True)
    plan = Plan(read_config(migrations.with_defaults_of_0_2(written)), needs_files=False)
    files = stored.pop(_FILES, [])
    params = Params.model_validate(migrations.with_defaults_of_0_2(stored))
    # That format has no list of each system's values, which follow from the rest.
    return plan, _settings(plan) | params.model_dump(mode="json", exclude=_FREE) | {_FILES: files}


def _migrate_reports(folder: Path, step: Translate) -> None:
    write_json(folder / TRAINING, migrations.training_report(read_json(folder / TRAINING), kept_pairs=0))
    write_json(folder / REPORT, migrations.translation_report(read_json(folder / REPORT), step.decoding.penalty))


def _before_the_analyses(plan: Plan) -> list[Job]:
    """The jobs that the report comes from, but for its own analyses."""
    read = [parent for analysis in plan.report.parents for parent in analysis.parents]
    return [job for job in with_ancestors(read) if not job.is_temporary]


def _entry(job: Job) -> dict[str, Any]:
    """What the list of contents says of a finished job. `models` has the checksum of each model that it read."""
    manifest, models = STORE.manifest(job.id), {}
    for parent in job.parents:
        if isinstance(parent.step, Train):
            models[parent.name] = manifest["made_from"][parent.id]
    return {"id": job.id, "seconds": manifest["seconds"], "models": models}


def _refuse_two_copies(jobs: dict[str, Any]) -> None:
    """Two machines train other weights under one key, and a method and its control must share their parent's."""
    copies: dict[str, str] = {}
    for entry in jobs.values():
        for model, content in entry["models"].items():
            if copies.setdefault(model, content) != content:
                raise SynmtError(
                    f"{KEPT} has statistics from a different copy of {model} than the one here. Run all jobs that "
                    "depend on one model on the same machine. Nothing was changed."
                )


def _shareable_files(job: Job, plan: Plan) -> list[str]:
    """Those that an analysis may read of a job. Only the example has words, and those are from the settings."""
    names = [REPORT, TIMES, TRAINING, CURVE, MEASURES]
    if plan.config.params.analysis.example:
        names.append(EXAMPLE)
    if isinstance(job.step, Score):  # the tests are on the first metric
        names += [statistics_name(name, plan.config.metrics[0]) for name in job.step.texts]
    return names


def _settings(plan: Plan) -> dict[str, Any]:
    """All that decides the kept figures. It has every value, so that a later release may change a default."""
    settings = plan.config.params.model_dump(mode="json", exclude=_FREE)
    settings[_SYSTEMS] = {system.name: system.entry() for system in plan.config.systems}
    inputs = [source for job in plan.jobs for source in job.step.inputs().values()]
    settings[_FILES] = sorted({source.origin for source in inputs if source.user_file})
    return settings


def _read() -> tuple[dict[str, Any], dict[str, bytes]]:
    """The list of contents, and every file by its path."""
    try:
        with ZipFile(KEPT) as archive:
            files = {path: archive.read(path) for path in archive.namelist()}
        contents = json.loads(files[_CONTENTS])
    except FileNotFoundError:
        raise SynmtError(f"There is no {KEPT} here. `synmt keep` writes it after a run.") from None
    except (BadZipFile, KeyError):
        raise SynmtError(f"{KEPT} is damaged, or was not written by `synmt keep`.") from None
    check_format(KEPT, contents["format"], FORMAT)
    return contents, files
