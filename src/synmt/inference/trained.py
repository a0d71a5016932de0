"""A trained system's files: in its experiment's last finished run, or in an exported folder."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from synmt.base.errors import SynmtError, check_format, suggest
from synmt.base.files import MODEL, PUBLISHED, VOCABULARY, checksum, copy_files, files_in, read_json, write_json
from synmt.corpus.orthography import orthography_files
from synmt.engine.store import ARTIFACTS, damage, read_manifest
from synmt.experiment import index
from synmt.plugin.registry import PLUGINS, add_plugins
from synmt.subwords.segmenters import segmenter_class
from synmt.subwords.streams import vocabulary_file

SETTINGS = "synmt.json"
FORMAT = 3
CTRANSLATE2 = "ctranslate2"


@dataclass(frozen=True)
class Bundle:
    """`settings` has `langs`, `tokenizer`, `network`, `streams`, `decoding`, `plain_apostrophes`, `trained_on_leaves`,
    `binarize` and `parser`. `files` has each by its place in an export, the parser's under `parser/ROLE`.
    A published model's has only `langs`, `decoding` and `published`, and its files are those of `transformers`.
    """

    settings: Mapping[str, Any]
    files: Mapping[str, Path]
    is_export: bool = False

    @classmethod
    def open(cls, folder: Path) -> "Bundle":
        """Reads an exported folder, and checks every file against its checksum."""
        try:
            saved = read_json(folder / SETTINGS)
            version = saved["format"]
        except (OSError, ValueError, KeyError, TypeError):
            raise SynmtError(
                f"{folder} is not a folder that `synmt export` wrote: it has no readable {SETTINGS}."
            ) from None
        check_format(folder, version, FORMAT)
        for name in (*saved["files"], *saved["checksums"]):
            if Path(name).is_absolute() or ".." in Path(name).parts:
                raise SynmtError(f"{folder / SETTINGS} names {name!r}, which is outside the folder.")
        for name, sha256 in saved["checksums"].items():
            if not (folder / name).is_file() or checksum(folder / name) != sha256:
                raise SynmtError(f"{folder / name} is missing or has changed. Copy or export the folder again.")
        # Format 1 had no other tokeniser, and format 3 is the first with the length.
        settings = {"tokenizer": "moses", "longest_source": 100} | saved["settings"]
        return cls(settings, {name: folder / name for name in saved["files"]}, is_export=True)

    def parser_files(self) -> dict[str, Path]:
        """The parser's files by role, as `Parser.load` takes them."""
        return {name.split("/")[1]: path for name, path in self.files.items() if name.startswith("parser/")}

    def save(self, folder: Path) -> None:
        """Copies the files into the folder, and lists them with their checksums in `synmt.json`."""
        for name, path in self.files.items():
            copy_files(path, folder / name)
        checksums = {name: checksum(folder / name) for name in files_in(folder)}
        saved = {"format": FORMAT, "settings": self.settings, "files": list(self.files), "checksums": checksums}
        write_json(folder / SETTINGS, saved)


def parser_places(files: Mapping[str, Path]) -> dict[str, Path]:
    """A parser's files, which are given by role, by their place in an export."""
    return {f"parser/{role}" if path.is_dir() else f"parser/{role}/{path.name}": path for role, path in files.items()}


class Trained:
    """`index` and `run` are as `synmt.experiment.index` writes them."""

    def __init__(self, experiment: Path, name: str, seed: int | None) -> None:
        self._experiment, path = experiment.resolve(), experiment.resolve() / ARTIFACTS / index.INDEX
        if not path.exists():
            raise SynmtError(
                f"`{name}` is no exported folder, and {self._experiment} holds no finished run. "
                "In an experiment folder, run `snakemake --cores all` or `dvc pull` first."
            )
        self.index = read_json(path)
        check_format(path, self.index["format"], index.FORMAT)
        # Format 1 had no other tokeniser or subwords.
        self.index.setdefault("tokenizers", ["moses", "moses"])
        self.segmenter = segmenter_class(self.index["subwords"].get("type", "bpe")).file
        runs = {run["seed"]: run for run in self.index["runs"] if run["system"] == name}
        if not runs:
            names = {run["system"] for run in self.index["runs"]}
            if sizes := sorted(other for other in names if other.rpartition("@pairs=")[0] == name):
                raise SynmtError(f"`{name}` was trained for each of `training_sizes`. Name one: {', '.join(sizes)}.")
            raise SynmtError(f"The last finished run has no system named {name!r}. {suggest(name, names)}")
        if seed is not None and seed not in runs:
            raise SynmtError(f"The last finished run has no seed {seed}. Its seeds are {', '.join(map(str, runs))}.")
        self.run = runs[next(iter(runs)) if seed is None else seed]
        lineage = list(self.run["lineage"].values())
        self.network, self.system = lineage[0], lineage[-1]  # the entries of its root and of itself
        add_plugins(experiment / PLUGINS)

    @property
    def is_published(self) -> bool:
        """Whether it is a published model, or starts from one."""
        return PUBLISHED in self.run["files"]

    @property
    def decoding(self) -> dict[str, Any]:
        """The run's settings for the search, with the length penalty that was chosen for this model."""
        settings = self.index["decoding"]
        if settings["length_penalty"] != "auto":
            return settings
        return settings | {"length_penalty": read_json(self.file("translate"))["valid"]["length_penalty"]}

    def file(self, name: str) -> Path:
        """The checked path of a file that the index lists for this run or for the whole experiment."""
        return self.path((self.index["files"] | self.run["files"])[name])

    def path(self, place: Mapping[str, str], inner: str = "") -> Path:
        """The path of an index entry, checked against what the run read or wrote."""
        if "file" in place:
            file = self._experiment / place["file"]
            if not file.exists() or checksum(file) != place["sha256"]:
                raise SynmtError(f"{file} is missing or has changed since the run that used it.")
            return file / place["path"]
        folder, path = self._experiment / ARTIFACTS / place["folder"], place["path"] or inner
        fault = damage(folder, path)
        if not fault and (read_manifest(folder) or {})["id"] != place["id"]:
            fault = "it is another run's"
        if fault:
            raise SynmtError(
                f"{folder} cannot be used: {fault}. `dvc checkout` or `snakemake --cores all` restores it."
            )
        return folder / path

    def parser_files(self, trees: Mapping[str, Any]) -> dict[str, Path]:
        """The checked files of one side's parser, by role."""
        return {role: self.path(place) for role, place in trees["files"].items()}

    def bundle(self) -> Bundle:
        """What translating needs, with the files left where they are in the experiment."""
        longest = read_json(self.file("describe"))["train"]["lengths"]["source"]["words"]["max"]
        if self.is_published:
            folder = self.file(PUBLISHED)
            about = {"langs": self.index["data"]["langs"], "decoding": self.decoding, "published": True}
            about["longest_source"] = longest
            return Bundle(about, {name: folder / name for name in files_in(folder)})
        casing, parses, data = self.file("casing"), self.run["parses"], self.index["data"]
        files = {name: self.file(name) for name in (MODEL, self.segmenter, VOCABULARY)}
        files |= {name: casing / name for name in orthography_files(casing, "source")}
        if parses:
            tables = filter(None, (vocabulary_file(stream) for stream in self.run["streams"] if stream != "words"))
            files |= {name: self.path(parses["tables"], name) for name in tables}
            files |= parser_places(self.parser_files(parses))
        settings = {
            "langs": data["langs"],
            "tokenizer": self.index["tokenizers"][0],
            "longest_source": longest,
            "network": self.network,
            "streams": self.run["streams"],
            "decoding": self.decoding,
            "plain_apostrophes": data["plain_apostrophes"],
            "trained_on_leaves": self.index["trained_on_leaves"],
            "parser": parses and parses["parser"],
            "binarize": bool(parses and parses["binarize"]),
        }
        return Bundle(settings, files)
