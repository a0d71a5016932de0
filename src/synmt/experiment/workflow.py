"""The `experiment` of the Snakefile: the plan of the current folder, and the end of its run."""

import os
import subprocess
import sys
from importlib.metadata import PackageNotFoundError, requires, version
from pathlib import Path
from typing import Any

from packaging.requirements import Requirement
from snakemake.exceptions import WorkflowError

from synmt.base.errors import SynmtError
from synmt.config.load import PARAMS_FILE, load_config
from synmt.download.fetch import allowed_sources, mirror_folders
from synmt.engine.rules import Rules, exit_on_error
from synmt.engine.run import Hardware
from synmt.experiment.results import finish, plan_here, show
from synmt.plan import Plan
from synmt.verdicts.forecast import forecast

# No job imports the first two, and the jobs that need eflomal say so when they are planned.
_NOT_ALWAYS_NEEDED = ("dvc", "snakemake-executor-plugin-slurm", "eflomal")
_REPORT_FLAGS = ("--report", "--reporter")


class Experiment(Rules):
    """The experiment in the current folder, as `params.yaml` describes it now."""

    def __init__(self, snakemake: Any) -> None:
        self.analyses: list[str] = []
        # A cluster's node starts Snakemake again for its one job, perhaps days after params.yaml was read.
        if snakemake.remote_exec:
            super().__init__(snakemake, [], Hardware())
            return
        with exit_on_error():
            _refuse_config(snakemake.config_settings)
            check_dependencies()
            if "mirror" in allowed_sources():
                mirror_folders()
            self._plan = plan_here()
        self.analyses = list(self._plan.analyses)
        super().__init__(snakemake, self._plan.jobs, self._plan.config.params.hardware)

    def start(self) -> None:
        """Also checks the GPU, and says what the seeds can detect if any is still to be trained."""
        waiting = list(self._snakemake.dag.needrun_jobs())
        if self._expects_gpu and any(job.is_local and job.resources.get("gpu") for job in waiting):
            with exit_on_error():
                _check_gpu(self._plan.config.params.hardware.device)
        super().start()
        if any(job.rule.name in ("train", "finetune", "trial") for job in waiting):
            for line in forecast(self._plan.config):
                print(line, file=sys.stderr)

    def everything(self, analysis: str | None = None) -> list[str]:
        """What the whole run needs, or one analysis."""
        if analysis:
            return self.wanted([self._plan.analyses[analysis]])
        marks = self.wanted(self._by_name.values())
        if not any(argument.partition("=")[0] in _REPORT_FLAGS for argument in sys.argv):
            return marks
        # It uses Snakemake's internals, and a change in those must not stop an ordinary run.
        from synmt.experiment.snakemake_report import reported_files, show_times

        show_times({self._mark(key): job for key, job in self._by_key.items()})
        with exit_on_error():
            return marks + reported_files(self._plan)

    def show(self, analysis: str) -> None:
        """Prints one analysis."""
        print(show(self._plan.analyses[analysis]), file=sys.stderr)

    def finish(self) -> None:
        """Writes `artifacts/` and `results/`, and prints the summary."""
        # This runs in one of Snakemake's threads, where `sys.exit` would leave it waiting for ever.
        print(finish(self._plan), file=sys.stderr)
        if self._was_edited():
            fault = f"{PARAMS_FILE}, or a file that it names, changed during the run. results/ ignores the change."
            if "DVC_STAGE" in os.environ:  # DVC would now read the settings again, and record them with these results
                raise WorkflowError(f"{fault} DVC has recorded nothing, and finished jobs are kept. Run it again.")
            print(f"Warning: {fault}", file=sys.stderr)

    def _was_edited(self) -> bool:
        try:
            same_jobs = {job.key for job in Plan(self._plan.config).jobs} == self._by_key.keys()
            return not same_jobs or load_config(Path(PARAMS_FILE)).params != self._plan.config.params
        except (SynmtError, SyntaxError):
            return True


def _check_gpu(device: str) -> None:
    """In a process of its own, so that Snakemake's holds neither torch nor the GPU."""
    command = [sys.executable, "-P", "-m", "synmt.device", device]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    if result.returncode:
        raise SynmtError(result.stderr.strip())


def _refuse_config(given: Any) -> None:
    if given.config or given.configfiles:
        raise SynmtError(
            f"--config and --configfile are not read: every setting is in {PARAMS_FILE}, which DVC records. "
            "Edit that file, or try a value with `dvc exp run -S 'seeds=[1,2]'`."
        )


def check_dependencies() -> None:
    """Finds a missing or mismatched package before a run starts, instead of in its last job."""
    faults = []
    for wanted in map(Requirement, requires("synmt") or []):
        if wanted.name in _NOT_ALWAYS_NEEDED or wanted.marker:  # a marker names an extra
            continue
        try:
            if not wanted.specifier.contains(found := version(wanted.name), prereleases=True):
                faults.append(f"  {wanted}, and {found} is installed")
        except PackageNotFoundError:
            faults.append(f"  {wanted}, which is not installed")
    if faults:
        advice = "Install that with pip, or in a checkout run `make install`."
        raise SynmtError("\n".join(["synmt needs", *faults, advice]))
