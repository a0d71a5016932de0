"""A trained system's files: in its experiment, or in an exported folder."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from synmt.base.errors import SynmtError, check_format, suggest
from synmt.base.files import checksum, read_json
from synmt.config.parsers import ParserChoice
from synmt.config.systems import method_from_entry
from synmt.engine.store import ARTIFACTS, STORE, damage, read_manifest
from synmt.experiment import migrations
from synmt.experiment.index import find_index
from synmt.inference.preparing import ParserFiles, TreeRecipe
from synmt.models import load_codec, load_ensemble
from synmt.models.codec import Codec
from synmt.plugin.registry import METHODS, PARSERS, PLUGINS, add_plugins, installed
from synmt.stages.evaluate import mean_penalty
from synmt.subwords.streams import load_vocabulary, vocabulary_file
from synmt.subwords.vocabulary import Vocabulary

if TYPE_CHECKING:
    from synmt.models.model import Model

SETTINGS = "synmt.json"
FORMAT = 3


@dataclass(frozen=True)
class Bundle:
    """What translating needs. `Trained.bundle` shows the keys of `settings`."""

    settings: Mapping[str, Any]
    models: Sequence[Path]  # the folders that `load_model` takes; an ensemble has several
    codec: Codec
    tables: Path | None  # the folder with the vocabularies of the streams that come from trees
    trees: TreeRecipe | None  # for a model that reads any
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
        members = saved.get("members", ["."])
        for name in (*saved["files"], *saved["checksums"], *members):
            if Path(name).is_absolute() or ".." in Path(name).parts:
                raise SynmtError(f"{folder / SETTINGS} names {name!r}, which is outside the folder.")
        for name, sha256 in saved["checksums"].items():
            if not (folder / name).is_file() or checksum(folder / name) != sha256:
                raise SynmtError(f"{folder / name} is missing or has changed. Copy or export the folder again.")
        settings = migrations.export_settings(saved["settings"])
        _check_plugins(folder, settings)
        codec = load_codec(folder / members[0], folder, folder, settings["langs"][1])

        def parser(kind: str) -> ParserFiles:
            files = {name.split("/")[1]: folder / name for name in saved["files"] if name.startswith(f"{kind}/")}
            choice = ParserChoice.read(settings[kind], settings["langs"][0], kind)
            return ParserFiles(choice, None if kind in saved.get("left_out", []) else files)

        trees = None
        if settings["parser"]:
            tagger = parser("tagger") if settings["tagger"] else None
            trees = TreeRecipe(parser("parser"), tagger, settings["tree_noise"], settings["binarize"])
        return cls(settings, [folder / member for member in members], codec, folder, trees, is_export=True)

    @cached_property
    def vocabularies(self) -> dict[str, Vocabulary]:
        """Those of the streams that come from trees."""
        streams = [stream for stream in self.settings["streams"] if stream != "words"]
        return {stream: load_vocabulary(self.tables, stream) for stream in streams} if self.tables else {}

    def load_model(self, device: Any = "cpu") -> "Model":
        """With its method's own modules, if it has any."""
        if self.settings["network"]:
            method_from_entry(self.settings["network"]).register()
        return load_ensemble(self.models, device, is_foreign=self.is_export)


def _check_plugins(folder: Path, settings: Mapping[str, Any]) -> None:
    for key, kind, group in (
        ("network", "method", METHODS),
        ("parser", "parser", PARSERS),
        ("tagger", "parser", PARSERS),
    ):
        if settings[key] and settings[key][kind] not in installed(group):
            raise SynmtError(
                f"{folder} needs the {kind} `{settings[key][kind]}`, which is a plugin that is not loaded. Name the "
                "folder that holds it with `--plugins DIR`, or `plugins=` in Python, or install its package."
            )


class Trained:
    """`index` and `run` are as `synmt.experiment.index` writes them."""

    def __init__(self, experiment: Path, name: str, seed: int | None, ensemble: bool = False) -> None:
        self._experiment = experiment.resolve()
        self.index = find_index(self._experiment, name, seed, ensemble)
        runs = {run["seed"]: run for run in self.index["runs"] if run["system"] == name}
        if not runs:
            names = {run["system"] for run in self.index["runs"]}
            if sizes := sorted(other for other in names if other.rpartition("@pairs=")[0] == name):
                raise SynmtError(f"`{name}` was trained for each of `training_sizes`. Name one: {', '.join(sizes)}.")
            raise SynmtError(f"The last finished run has no system named {name!r}. {suggest(name, names)}")
        if seed is not None and seed not in runs:
            raise SynmtError(f"The last finished run has no seed {seed}. Its seeds are {', '.join(map(str, runs))}.")
        self.run = runs[next(iter(runs)) if seed is None else seed]
        self.members = [self.run]  # the runs whose models translate together
        if ensemble:
            self.members = list({run["files"]["training"]["id"]: run for run in runs.values()}.values())
            if seed is not None:
                raise SynmtError("An ensemble has all seeds, so do not name one.")
            if len(self.members) < 2:
                raise SynmtError(f"`{name}` has only one finished model, and an ensemble needs several seeds.")
        lineage = list(self.run["lineage"].values())
        self.network, self.system = lineage[0], lineage[-1]  # the entries of its root and of itself
        add_plugins(experiment / PLUGINS)

    @property
    def decoding(self) -> dict[str, Any]:
        """The run's settings for the search, with the length penalty that was chosen for this model.

        An ensemble has the mean of its members' penalties.
        """
        settings = self.index["decoding"]
        if settings["length_penalty"] != "auto":
            return settings
        reports = [self.path(run["files"]["translate"]) for run in self.members]
        return settings | {"length_penalty": mean_penalty(reports)}

    def file(self, name: str) -> Path:
        """The checked path of a file that the index lists for this run or for the whole experiment."""
        return self.path((self.index["files"] | self.run["files"])[name])

    def path(self, place: Mapping[str, str], inner: Iterable[str] = ()) -> Path:
        """The path of an index entry, checked against what the run read or wrote. Of a large folder, only the
        `inner` files are checked."""
        if "file" in place:
            file = self._experiment / place["file"]
            if not file.exists() or checksum(file) != place["sha256"]:
                raise SynmtError(f"{file} is missing or has changed since the run that used it.")
            return file / place["path"]
        in_store = STORE.folder(place["id"])
        folder = self._experiment / (in_store if self.index.get("is_unfinished") else ARTIFACTS / place["folder"])
        fault = next(filter(None, (damage(folder, name) for name in inner or [place["path"]])), None)
        if not fault and (read_manifest(folder) or {})["id"] != place["id"]:
            fault = "it is another run's"
        if fault:
            raise SynmtError(
                f"{folder} cannot be used: {fault}. `dvc checkout` or `snakemake --cores all` restores it."
            )
        return folder / place["path"]

    def tree_recipe(self, trees: Mapping[str, Any], lang: str) -> TreeRecipe:
        """From the index's entry for one side's trees, with the parsers' files checked."""

        def parser(entry: Mapping[str, Any]) -> ParserFiles:
            files = {role: self.path(place) for role, place in entry["files"].items()}
            return ParserFiles(ParserChoice.read(entry["parser"], lang, "parser"), files)

        return TreeRecipe(parser(trees), trees["tagger"] and parser(trees["tagger"]), trees["noise"], trees["binarize"])

    def codec(self) -> Codec:
        """The one that its model reads and writes."""
        casing, bpe = (self.file(name) if name in self.index["files"] else None for name in ("casing", "bpe"))
        return load_codec(self.file("training"), casing, bpe, self.index["data"]["langs"][1])

    def bundle(self) -> Bundle:
        """With the files left where they are in the experiment."""
        parses = self.run["parses"]
        settings = {
            "langs": self.index["data"]["langs"],
            "tokenizer": self.index["tokenizers"][0],
            "target_tokenizer": self.index["tokenizers"][1],
            "plain_apostrophes": self.index["data"]["plain_apostrophes"],
            "longest_source": read_json(self.file("describe"))["train"]["lengths"]["source"]["words"]["max"],
            "network": self.network,
            "streams": self.run["streams"],
            "decoding": self.decoding,
            "trained_on_leaves": self.index["trained_on_leaves"],
            "target_had_leaves": self.index["target_had_leaves"],
            "parser": parses and parses["parser"],
            "tagger": parses and parses["tagger"] and parses["tagger"]["parser"],
            "tree_noise": parses["noise"] if parses else 0.0,
            "binarize": bool(parses and parses["binarize"]),
        }
        tables = parses and self.path(parses["tables"], table_files(self.run["streams"]))
        trees = parses and self.tree_recipe(parses, settings["langs"][0])
        models = [self.path(run["files"]["training"]) for run in self.members]
        return Bundle(settings, models, self.codec(), tables, trees)


def table_files(streams: Iterable[str]) -> list[str]:
    """The names of the vocabularies of those streams that come from trees."""
    return [name for stream in streams if stream != "words" and (name := vocabulary_file(stream))]
