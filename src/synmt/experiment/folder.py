"""Making an experiment folder, from a preset or with settings that suit the user's own corpus."""

import io
import logging
import os
import shutil
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from ruamel.yaml import YAML
from ruamel.yaml.comments import CommentedMap, CommentedSeq

from synmt.base.console import track
from synmt.base.errors import SynmtError, suggest
from synmt.base.files import write_lines
from synmt.base.settings import validate
from synmt.config.load import PARAMS_FILE
from synmt.config.parsers import ParserChoice, no_parser
from synmt.config.schema import Data
from synmt.corpus.formats import Reading
from synmt.corpus.pairs import read_pairs
from synmt.template import TEMPLATE

log = logging.getLogger(__name__)

# The first that has a model for the language is taken.
_PARSERS = ("spacy", "benepar")
_SUBWORDS_A_WORD = 1.4
_FEWEST_PAIRS = 20
_COPIED = ("Snakefile", "dvc.yaml", "profiles/default/config.yaml", "profiles/slurm/config.yaml")
_SCRATCH = ["/work/", "/logs/", "/.snakemake/"]
_WRITTEN = {
    ".gitignore": [*_SCRATCH, "/artifacts", "__pycache__/"],
    ".dvcignore": _SCRATCH,
    ".dvc/.gitignore": ["/config.local", "/tmp", "/cache"],
    ".dvc/config": ["[core]", "    analytics = false", "    check_update = false"],
}


class OwnData(NamedTuple):
    """The user's corpus, as `synmt init` was given it."""

    files: Mapping[str, Sequence[Path]]  # for `train`, and for `valid` and `test` where they are given
    reading: Reading


class _Size(NamedTuple):
    below_words: float
    merges: int
    layers: int
    size: int
    feed_forward: int
    heads: int
    dropout: float
    batch_tokens: int
    accumulate: int
    learning_rate: float
    epochs: int


_SIZES = (
    _Size(60_000, 1000, 2, 128, 256, 4, 0.1, 512, 1, 0.002, 20),
    _Size(500_000, 4000, 2, 128, 256, 4, 0.1, 512, 1, 0.002, 10),
    _Size(2_000_000, 8000, 2, 128, 512, 4, 0.1, 1024, 1, 0.002, 8),
    _Size(20_000_000, 16_000, 4, 256, 1024, 4, 0.2, 4096, 1, 0.001, 30),
    _Size(float("inf"), 32_000, 6, 512, 2048, 8, 0.1, 4096, 4, 0.0007, 15),
)


def params_for(corpus: OwnData, template: Path, folder: Path, resize: bool) -> str:
    """The template's text with its data and parsers replaced. Every file is read, so a fault shows now."""
    yaml = YAML()
    yaml.width = 1000
    params, reading = yaml.load(template), corpus.reading
    data = _data_section(corpus, folder)

    counts = {name: _count(paths, reading) for name, paths in corpus.files.items()}
    pairs, words = counts["train"]
    if pairs < _FEWEST_PAIRS:
        raise SynmtError(f"The training data has {pairs} pair(s) with words on both sides. It needs {_FEWEST_PAIRS}.")
    log.warning("Read %s training pairs, with %s words a side.", f"{pairs:,}", f"{words:,}")
    if not {"valid", "test"} <= corpus.files.keys():
        data["held_out"] = min(pairs // 20, 2000)
    params["data"] = CommentedMap(data)
    params["data"].yaml_add_eol_comment(
        "kept out of training; a test set that you add later retrains nothing", "keep_out", column=0
    )
    for key in ("parsing", "subwords", "systems"):
        params.yaml_set_comment_before_after_key(key, before="\n")
    params["parsing"]["shards"] = min(max(words // 2_000_000, 2), 128)
    params["parsing"]["parsers"].clear()
    for lang in reading.langs:
        if entry := _parser(lang):
            params["parsing"]["parsers"][lang] = entry
    for key in ("downloads", "analysis"):  # a preset's are about its own corpus
        params.pop(key, None)
    if resize:
        _resize(params, words)
    text = io.StringIO()
    yaml.dump(params, text)
    return text.getvalue()


def _data_section(corpus: OwnData, folder: Path) -> dict[str, Any]:
    reading = corpus.reading
    files = {name: _inline([_from(folder, path) for path in paths]) for name, paths in corpus.files.items()}
    data: dict[str, Any] = {"langs": _inline(reading.langs), "train": files["train"]}
    if "valid" in files:
        data["valid"] = files["valid"]
    data |= {"test": {"test": files["test"]} if "test" in files else {}, "keep_out": _inline(["test"])}
    columns = reading.columns and _inline(reading.columns)
    options = {"encoding": reading.encoding, "columns": columns, "header": reading.header}
    data |= {key: value for key, value in options.items() if value not in (None, "utf-8")}
    validate(Data, data, "data")
    return data


def _count(paths: Sequence[Path], reading: Reading) -> tuple[int, int]:
    """The pairs that have both sides, and the words of their longer sides."""
    pairs = words = 0
    for source, target in track(read_pairs(paths, reading), None, "pairs"):
        if source and target:
            pairs += 1
            words += 1 + max(source.count(" "), target.count(" "))
    return pairs, words


def _from(folder: Path, path: Path) -> str:
    """Links are not followed, since a file's name says how it is read."""
    path = Path(os.path.abspath(path.expanduser()))  # noqa: PTH100
    folder = Path(os.path.abspath(folder.expanduser()))  # noqa: PTH100
    return str(path.relative_to(folder) if path.is_relative_to(folder) else path)


def _inline(values: Any) -> Any:
    inline = CommentedMap(values) if isinstance(values, Mapping) else CommentedSeq(values)
    inline.fa.set_flow_style()
    return inline


def _parser(lang: str) -> Any:
    for name in _PARSERS:
        try:
            ParserChoice.read({"parser": name}, lang, name).parser.files()
        except SynmtError:
            continue
        log.warning("Trees for %s will come from %s.", lang, name)
        return _inline({"parser": name})
    log.warning("Before you run, edit params.yaml. %s", no_parser(lang))
    return None


def _resize(params: Any, words: int) -> None:
    size = next(size for size in _SIZES if words < size.below_words)
    hundreds = size.epochs * words * _SUBWORDS_A_WORD / (size.batch_tokens * size.accumulate) / 100
    updates = 100 * max(round(hundreds), 6)
    batch = {"batch_tokens": size.batch_tokens, "accumulate": size.accumulate}
    schedule = {"updates": updates, "warmup": min(updates // 10, 4000), "validate_every": updates // 20}
    shape = {key: getattr(size, key) for key in ("layers", "size", "feed_forward", "heads", "dropout", "learning_rate")}
    tuning = max(updates // 10, 100)
    params["subwords"]["merges"] = size.merges
    defaults = params["defaults"]
    defaults["transformer"].update(shape | batch | schedule)
    defaults["rnn"].update(
        {"size": size.size, "dropout": size.dropout, "learning_rate": 0.512 / size.size} | batch | schedule
    )
    defaults["finetune"].update({"updates": tuning, "warmup": tuning // 10, "validate_every": tuning // 5} | batch)
    defaults["finetune"]["learning_rate"] = round(size.learning_rate / 10, 6)
    log.warning(f"The Transformer has {size.layers}+{size.layers} layers of size {size.size}, and {updates:,} updates.")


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
