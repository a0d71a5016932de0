"""Finding a missing or mismatched package before a run starts, instead of in its last job."""

from importlib.metadata import PackageNotFoundError, requires, version

from packaging.requirements import Requirement

from synmt.errors import SynmtError

# No job imports the first two, and the jobs that need eflomal say so when they are planned.
_NOT_ALWAYS_NEEDED = ("dvc", "snakemake-executor-plugin-slurm", "eflomal")


def check_dependencies() -> None:
    faults = []
    for wanted in map(Requirement, requires("synmt") or []):
        if wanted.name in _NOT_ALWAYS_NEEDED:
            continue
        try:
            if not wanted.specifier.contains(found := version(wanted.name), prereleases=True):
                faults.append(f"  {wanted}, and {found} is installed")
        except PackageNotFoundError:
            faults.append(f"  {wanted}, which is not installed")
    if faults:
        raise SynmtError(
            "\n".join(["synmt needs", *faults, "Install that with pip, or in a checkout run `make install`."])
        )
