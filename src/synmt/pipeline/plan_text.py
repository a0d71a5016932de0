"""The jobs that turn files into tokenised training, validation and test sets."""

from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path

from synmt.config.schema import Data
from synmt.download.catalog import CATALOG, PREFIX, look_up
from synmt.errors import SynmtError
from synmt.files import checksum
from synmt.pipeline.job import Input, Job, Output, UserFile

_MULTI30K_SETS = {
    "train": "train",
    "valid": "val",
    "test2016": "test_2016_flickr",
    "test2017": "test_2017_flickr",
}


@dataclass(frozen=True)
class _Files:
    references: list[str]
    where: str
    layout: str = "parallel"
    encoding: str = "utf-8"


def file_input(reference: str, where: str) -> Input:
    """A user's path, or a `catalog:` name with the job that fetches it."""
    if not reference.startswith(PREFIX):
        path = Path(reference).expanduser()
        if not reference or not path.exists():
            near = get_close_matches(reference, CATALOG, n=1, cutoff=0.8)
            hint = f"Did you mean `{PREFIX}{near[0]}`?" if near else "Paths start from the experiment folder."
            raise SynmtError(f"{where}: {reference!r} does not exist. {hint}")
        return UserFile(path, checksum(path))
    try:
        resource, member = look_up(reference)
    except SynmtError as error:
        raise SynmtError(f"{where}: {error}") from None
    job = Job("download", f"download/{resource.name}", {"resource": resource.name, "sha256": resource.sha256})
    return job / f"{resource.basename}/{member}".rstrip("/")


def plan_sets(data: Data) -> dict[str, Output]:
    """The folder of each set: `train`, `valid`, then the test sets."""
    given = {name: Output(_tokenize(name, files, data)) for name, files in _files(data).items()}
    tests = [name for name in given if name not in ("train", "valid")]
    drawn = [*([] if "valid" in given else ["valid"]), *([] if tests else ["test"])]
    settings = {
        "draw": [[name, data.held_out] for name in drawn],
        "max_words": data.max_words,
        "max_ratio": data.max_ratio,
    }
    split = Job("split", "split", settings, given)
    return {
        name: given[name] if name in given and name != "train" else split / name
        for name in ["train", "valid", *(tests or ["test"])]
    }


def _tokenize(name: str, files: _Files, data: Data) -> Job:
    inputs = {str(number): file_input(file, files.where) for number, file in enumerate(files.references)}
    settings = {"langs": data.langs, "layout": files.layout, "encoding": files.encoding}
    return Job("tokenize", f"tokenize/{name}", settings, inputs)


def _files(data: Data) -> dict[str, _Files]:
    own = {"train": data.train, "valid": data.valid, **data.test}
    return _known_corpus(data) | {
        name: _Files(pair, f"data.test.{name}" if name in data.test else f"data.{name}", encoding=data.encoding)
        for name, pair in own.items()
        if pair
    }


def _known_corpus(data: Data) -> dict[str, _Files]:
    layout = "parallel"
    match data.corpus:
        case None:
            return {}
        case "europarl-sample":
            layout, sets = "europarl-sample", {"train": [f"europarl-sample/{'-'.join(sorted(data.langs))}"]}
            served, offered = sets["train"][0] in CATALOG, "two of de, en and fr"
        case "multi30k":
            sets = {
                name: [f"multi30k/{stem}.{lang}.gz" for lang in data.langs] for name, stem in _MULTI30K_SETS.items()
            }
            served, offered = set(sets["train"]) <= CATALOG.keys(), "de, en and fr"
        case "toy":
            sets = {name: [f"toy/{name}.{lang}" for lang in data.langs] for name in ("train", "valid", "test")}
            served, offered = set(data.langs) <= {"de", "en"}, "de and en"
    if not served:
        raise SynmtError(f"data.langs: the corpus {data.corpus} has {offered}.")
    return {name: _Files([PREFIX + file for file in files], "data.corpus", layout) for name, files in sets.items()}
