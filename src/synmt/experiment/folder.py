"""Making an experiment folder, with git and DVC, from a preset or for the user's own corpus."""

import json
import logging
import shutil
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path

from synmt.base.errors import SynmtError, suggest
from synmt.base.files import write_lines
from synmt.config.load import PARAMS_FILE
from synmt.corpus.archives import split_archive_path
from synmt.experiment.own_data import OwnData, Wishes, params_for
from synmt.template import TEMPLATE

log = logging.getLogger(__name__)

_CORPUS = Path("data")
_COPIED = ("Snakefile", "dvc.yaml", "profiles/default/config.yaml", "profiles/slurm/config.yaml")
_PLOTS = (".dvc/plots/curves.json", ".dvc/plots/gains.json")
_SCRATCH = ["/work/", "/logs/", "/.snakemake/"]
_WRITTEN = {
    ".gitignore": [*_SCRATCH, "/artifacts", "/dvc_plots/", "__pycache__/"],
    ".dvcignore": _SCRATCH,
    ".dvc/.gitignore": ["/config.local", "/tmp", "/cache"],
    ".dvc/config": ["[core]", "    analytics = false", "    check_update = false"],
}


def presets() -> dict[str, Path]:
    """The settings files that `synmt init` can start from, by name."""
    return {path.stem: path for path in sorted((TEMPLATE / "workflow" / "presets").glob("*.yaml"))}


def create_experiment(
    folder: Path, preset: str | None = None, corpus: OwnData | None = None, wishes: Wishes | None = None
) -> bool:
    """Returns whether it made the first commit, for which git has to know the user's name."""
    if preset is not None and preset not in presets():
        raise SynmtError(f"There is no preset {preset!r}. {suggest(preset, presets())}")
    if not shutil.which("git"):
        raise SynmtError("git is not installed, and DVC needs it.")
    if folder.exists() and not folder.is_dir():
        raise SynmtError(f"{folder} is a file. Name a folder.")
    names = [*_COPIED, *_PLOTS, PARAMS_FILE, *_WRITTEN]
    if taken := [name for name in (*names, ".git") if (folder / name).exists()]:
        raise SynmtError(f"{folder} already has {', '.join(taken)}. Name a new folder; nothing was changed.")
    template = presets()[preset] if preset else TEMPLATE / ("workflow/own-data.yaml" if corpus else PARAMS_FILE)
    if corpus:
        places, corpus_names = _corpus_places(corpus, folder)
        params = params_for(corpus, corpus_names, template, None if preset else wishes or Wishes())
    else:
        places, params = {}, template.read_text(encoding="utf-8")

    for name in (*_COPIED, *_PLOTS):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(TEMPLATE / name, folder / name)
    for name, lines in (_WRITTEN | {PARAMS_FILE: [params.removesuffix("\n")]}).items():
        write_lines(folder / name, lines)
    _must_run(folder, "git", "init")
    if places:
        names += _version_corpus(places, folder)
    _must_run(folder, "git", "add", "--", *names)
    return _run(folder, "git", "commit", "-m", "Start a synmt experiment").returncode == 0


def _corpus_places(corpus: OwnData, folder: Path) -> tuple[dict[Path, Path], dict[Path, str]]:
    """Each file's place in the folder, and the name there of each given path, which may run into an archive."""
    places: dict[Path, Path] = {}
    names = {}
    for path in (path for paths in corpus.files.values() for path in paths):
        file, member = split_archive_path(path.expanduser())
        file = file.parent.resolve() / file.name  # a link keeps its name, which says how it is read
        if file not in places and file.is_relative_to(folder.resolve()) and not file.is_symlink():
            places[file] = file.relative_to(folder.resolve())
        number = 1
        while file not in places:
            place = _CORPUS / (str(number) if number > 1 else "") / file.name
            if place not in places.values() and not (folder / place).exists():
                places[file] = place
            number += 1
        names[path] = (places[file] / member).as_posix()
    return places, names


def _version_corpus(places: Mapping[Path, Path], folder: Path) -> list[str]:
    """Copies the files into the folder and gives them to DVC. Returns what git must then hold."""
    for file, place in places.items():
        if not (folder / place).exists():
            (folder / place).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file, folder / place)
    names = [place.as_posix() for place in places.values()]
    _must_run(folder, sys.executable, "-m", "dvc", "add", "--", *names)
    # As the stage's dependencies, the files are recorded again by `dvc repro` whenever they have changed.
    with (folder / "dvc.yaml").open("a", encoding="utf-8") as stage:
        stage.write(f"    deps: {json.dumps(names, ensure_ascii=False)}\n")
    log.warning("The corpus is in the folder, where DVC versions it: %s", ", ".join(names))
    return [*(f"{name}.dvc" for name in names), *{str(place.parent / ".gitignore") for place in places.values()}]


def _must_run(folder: Path, *command: str) -> None:
    result = _run(folder, *command)
    if result.returncode:
        raise SynmtError(f"`{' '.join(command)}` failed in {folder}: {result.stderr.strip()}")


def _run(folder: Path, *command: str) -> subprocess.CompletedProcess[str]:
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
