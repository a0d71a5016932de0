"""Making an experiment folder."""

import shutil
import subprocess
from pathlib import Path

from synmt.base.errors import SynmtError, suggest
from synmt.base.files import write_lines
from synmt.config.load import PARAMS_FILE
from synmt.experiment.own_data import OwnData, params_for
from synmt.template import TEMPLATE

_COPIED = ("Snakefile", "dvc.yaml", "profiles/default/config.yaml", "profiles/slurm/config.yaml")
_SCRATCH = ["/work/", "/logs/", "/.snakemake/"]
_WRITTEN = {
    ".gitignore": [*_SCRATCH, "/artifacts", "__pycache__/"],
    ".dvcignore": _SCRATCH,
    ".dvc/.gitignore": ["/config.local", "/tmp", "/cache"],
    ".dvc/config": ["[core]", "    analytics = false", "    check_update = false"],
}


def presets() -> dict[str, Path]:
    """The settings files that `synmt init` can start from, by name."""
    return {path.stem: path for path in sorted((TEMPLATE / "workflow" / "presets").glob("*.yaml"))}


def create_experiment(folder: Path, preset: str | None = None, corpus: OwnData | None = None) -> bool:
    """Returns whether it made the first commit, for which git has to know the user's name."""
    if preset is not None and preset not in presets():
        raise SynmtError(f"There is no preset {preset!r}. {suggest(preset, presets())}")
    if not shutil.which("git"):
        raise SynmtError("git is not installed, and DVC needs it.")
    if folder.exists() and not folder.is_dir():
        raise SynmtError(f"{folder} is a file. Name a folder.")
    names = [*_COPIED, PARAMS_FILE, *_WRITTEN]
    if taken := [name for name in (*names, ".git") if (folder / name).exists()]:
        raise SynmtError(f"{folder} already has {', '.join(taken)}. Name a new folder; nothing was changed.")
    template = presets()[preset] if preset else TEMPLATE / ("workflow/own-data.yaml" if corpus else PARAMS_FILE)
    params = params_for(corpus, template, folder, resize=not preset) if corpus else template.read_text(encoding="utf-8")

    for name in _COPIED:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(TEMPLATE / name, folder / name)
    for name, lines in (_WRITTEN | {PARAMS_FILE: [params.removesuffix("\n")]}).items():
        write_lines(folder / name, lines)
    for arguments in (["init"], ["add", "--", *names]):
        result = _git(folder, *arguments)
        if result.returncode:
            raise SynmtError(f"`git {arguments[0]}` failed in {folder}: {result.stderr.strip()}")
    return _git(folder, "commit", "-m", "Start a synmt experiment").returncode == 0


def _git(folder: Path, *arguments: str) -> subprocess.CompletedProcess[str]:
    return subprocess.run(["git", *arguments], cwd=folder, capture_output=True, text=True, check=False)
