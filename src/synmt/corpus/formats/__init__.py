"""One reader for each format that users bring their corpus in."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

from synmt.corpus.archives import has_archive_name

T = TypeVar("T")
Columns = Sequence[str | int]  # header names, or numbers from 1; the source's comes first


@dataclass(frozen=True)
class Reading:
    """What the user has said about the files. `encoding`, `columns` and `header` may be given for each file."""

    langs: Sequence[str]
    encoding: str | Mapping[str, str] = "utf-8"
    columns: Columns | Mapping[str, Columns] | None = None
    header: bool | Mapping[str, bool] | None = None
    # By the name of a file of WMT's XML, the translators whose references count. Otherwise all do.
    translators: Mapping[str, Sequence[str]] = field(default_factory=dict)

    def encoding_of(self, path: Path) -> str:
        return for_file(self.encoding, path) or "utf-8"

    def columns_of(self, path: Path) -> Columns | None:
        return for_file(self.columns, path)

    def header_of(self, path: Path) -> bool | None:
        return for_file(self.header, path)


def for_file(setting: T | Mapping[str, T], path: Path) -> T | None:
    """The setting's one value, or else that of the first name or pattern that matches the file or its archive."""
    if not isinstance(setting, Mapping):
        return setting
    for pattern, value in setting.items():
        if path.match(pattern) or any(has_archive_name(parent) and parent.match(pattern) for parent in path.parents):
            return value
    return None
