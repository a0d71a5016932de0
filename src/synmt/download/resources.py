"""What can be fetched, and the kinds of places it comes from."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from synmt.base.errors import SynmtError, suggest
from synmt.base.files import checksum


@dataclass(frozen=True)
class Url:
    """The file itself, at its upstream address."""

    url: str


@dataclass(frozen=True)
class InZip:
    """A file or folder inside a zip archive at its upstream address."""

    url: str
    path: str


@dataclass(frozen=True)
class CondaPackage:
    """One build on conda-forge, pinned by its checksum."""

    name: str
    version: str
    platform: str
    sha256: str
    wanted: tuple[str, ...]  # name patterns of all the members that synmt may need; one pass unpacks them


@dataclass(frozen=True)
class InConda:
    """A file or folder inside a conda-forge package."""

    package: CondaPackage
    path: str


@dataclass(frozen=True)
class InWheel:
    """A file or folder inside a wheel on the Python package index."""

    requirement: str
    path: str


@dataclass(frozen=True)
class OnHub:
    """A model on Hugging Face."""

    repository: str


@dataclass(frozen=True)
class Generated:
    """Made on the spot, with no network."""

    write: Callable[[Path], None]


Origin = Url | InZip | InConda | InWheel | OnHub | Generated


@dataclass(frozen=True)
class Resource:
    """A file, or with `members` a folder. Whichever origin gives the checksum is as good as another."""

    name: str
    sha256: str | None  # as `synmt.base.files.checksum` gives it; None where upstream publishes none
    origins: tuple[Origin, ...]
    members: tuple[str, ...] = ()  # a folder's files as glob patterns; the first is one plain file name
    size: int | None = None  # a file's bytes, to find it quickly in a mirror under another name
    md5: str | None = None  # where upstream publishes no better checksum

    @property
    def basename(self) -> str:
        """The name that it has on disk: `val.de.gz` for `multi30k/val.de.gz`."""
        return self.name.rpartition("/")[2]

    def mismatch(self, found: Path) -> str | None:
        """How a file or folder differs from the checksum, if there is one and it does."""
        if self.sha256:
            expected, digest = self.sha256, checksum(found, self.members)
        elif self.md5:
            with found.open("rb") as file:
                expected, digest = self.md5, hashlib.file_digest(file, "md5").hexdigest()
        else:
            return None
        return None if digest == expected else f"found checksum {digest}, expected {expected}"


def at_address(url: str, sha256: str | None = None, md5: str | None = None) -> Resource:
    """A single file that is not in the catalog, named after the last part of its address."""
    return Resource(urlsplit(url).path.rpartition("/")[2], sha256, (Url(url),), md5=md5)


def sacrebleu_set(name: str, langs: Sequence[str]) -> tuple[str, str, list[str]]:
    """The archive's address and MD5, and its members for the source and the reference."""
    from sacrebleu.dataset import DATASETS
    from sacrebleu.dataset.fake_sgml import FakeSGMLDataset

    sets: dict[str, Any] = {key: entry for key, entry in DATASETS.items() if type(entry) is FakeSGMLDataset}
    sets = {key: entry for key, entry in sets.items() if len(entry.data) == 1}
    if name not in sets:
        raise SynmtError(f"sacreBLEU has no SGML test set `{name}`. {suggest(name, sets)}")
    entry, direction = sets[name], "-".join(langs)
    if direction not in entry.langpairs:
        raise SynmtError(f"sacreBLEU's `{name}` has no {direction}. It has {', '.join(entry.langpairs)}.")
    return entry.data[0], entry.md5[0], entry.langpairs[direction][:2]
