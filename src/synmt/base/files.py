"""The files that synmt itself makes: their names, and reading, writing, locking and checksumming them."""

import fcntl
import hashlib
import json
import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import Any, TextIO

LOG = "log.txt"
REPORT = "report.json"
TIMES = "times.json"  # like the log, it differs from run to run, and is no part of a job's result
TREES = "trees.txt"
CODES = "codes.txt"
SENTENCEPIECE = "sentencepiece.model"
VOCABULARY = "words.vocab"
LABELS = "labels.vocab"
CASING = "casing.json"
REFERENCES = "references.json"
KEPT = "kept.txt"
SCORED = "scored.json"  # for each line of a set, whether it counts towards the scores
LINKS = "links.txt"
PHRASES = "phrases.json"
MODEL = "model.pt"
CTRANSLATE2 = "ctranslate2"  # in an export: the folder with the converted model
PUBLISHED = "transformers"  # the folder that stands for `MODEL` in a system that starts from a published model
PERFECT = "perfect.txt"  # the references after encoding and decoding
WORDS = "words.txt"
AUXILIARY = "auxiliary.pt"
TRAINING = "training.json"  # beside a model's translations: the copy of its training's report
CURVE = "curve.json"
CHOICES = "span_choices.json"
EXAMPLE = "example.json"
MEASURES = "measures.json"  # a number, a label or a list for each sentence of a set
SECTION = "section.json"
SUMMARY = "summary.txt"
RESULT_FILES = "results"  # the folder of an analysis or of the report whose files go to results/


def output_name(set_name: str, given: str) -> str:
    """The stem of a set's translations, where the model was `given` its normal input or a stand-in for parses."""
    return set_name if given == "normal" else f"{set_name}.{given}"


def statistics_name(stem: str, metric: str) -> str:
    """The file with a metric's statistics for each sentence of those translations."""
    return f"{stem}.npy" if metric == "bleu" else f"{stem}.{metric}.npy"


def read_lines(path: Path, only: range | None = None) -> Iterator[str]:
    """Streams UTF-8 lines without their ends, or `only` those with these numbers, from 0. Only LF ends a line."""
    with path.open(encoding="utf-8", newline="\n") as file:
        for line in file if only is None else islice(file, only.start, only.stop):
            yield line.removesuffix("\n")


def read_tokens(path: Path, only: range | None = None) -> Iterator[list[str]]:
    """Streams each of those lines split at white space."""
    return (line.split() for line in read_lines(path, only))


def count_lines(path: Path) -> int:
    """Counts LF bytes, as `wc -l` does."""
    with path.open("rb") as file:
        return sum(block.count(b"\n") for block in iter(lambda: file.read(1 << 20), b""))


def create(path: Path) -> TextIO:
    """Opens the file to write UTF-8 with LF line ends, making its folder if need be."""
    path.parent.mkdir(parents=True, exist_ok=True)
    return path.open("w", encoding="utf-8", newline="\n")


def write_lines(path: Path, lines: Iterable[str]) -> None:
    """Ends each line with LF. The write is not atomic; see `replacing`."""
    with create(path) as file:
        file.writelines(f"{line}\n" for line in lines)


def read_json(path: Path) -> Any:
    return json.loads(path.read_text(encoding="utf-8"))


def write_json(path: Path, value: object, indent: int | None = 2) -> None:
    """Atomic: a reader finds the old file or the whole new one."""
    with replacing(path) as temporary:
        write_lines(temporary, [json.dumps(value, indent=indent, ensure_ascii=False)])


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A temporary name that takes the place of `path` if the block ends well."""
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_name(f".{path.name}.{os.getpid()}")
    remove(temporary)
    try:
        yield temporary
        if temporary.is_dir():
            remove(path)
        else:
            with temporary.open("rb") as file:  # a node that loses power must not leave the new name empty
                os.fsync(file.fileno())
        temporary.replace(path)
    finally:
        remove(temporary)


def remove(path: Path) -> None:
    """Deletes a file, a link or a whole folder, if it is there."""
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Waits for the lock file. The system releases it even when the process is killed."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("ab") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        yield


def is_locked(path: Path) -> bool:
    """Whether a process is inside `locked(path)` now. It does not wait."""
    try:
        with path.open("rb") as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except FileNotFoundError:
        return False
    except BlockingIOError:
        return True
    return False


def files_in(folder: Path, patterns: Iterable[str] = ("**/*",)) -> list[str]:
    """The sorted relative names of the files that match."""
    found = {path for pattern in patterns for path in folder.glob(pattern) if path.is_file()}
    return sorted(path.relative_to(folder).as_posix() for path in found)


def copy_files(source: Path, destination: Path, patterns: Iterable[str] = ("**/*",)) -> None:
    """A file, or a folder's files that match: their content, and no link or permission."""
    for name in files_in(source, patterns) if source.is_dir() else [""]:
        (destination / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source / name, destination / name)


def checksum(path: Path, patterns: Iterable[str] = ("**/*",)) -> str:
    """SHA-256 of a file; of a folder, SHA-256 of what `sha256sum` prints for its sorted files."""
    if path.is_dir():
        listing = "".join(f"{checksum(path / name)}  {name}\n" for name in files_in(path, patterns))
        return hashlib.sha256(listing.encode()).hexdigest()
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
