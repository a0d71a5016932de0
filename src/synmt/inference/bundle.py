"""All that one system needs to translate raw text, and the exported folder that holds it."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from synmt.base.errors import SynmtError, check_format
from synmt.base.files import checksum, copy_files, files_in, read_json, write_json

SETTINGS = "synmt.json"
FORMAT = 1
CTRANSLATE2 = "ctranslate2"


@dataclass(frozen=True)
class Bundle:
    """`settings` has `langs`, `network`, `streams`, `decoding`, `plain_apostrophes`, `trained_on_leaves`, `binarize`
    and `parser`. `files` has each file or folder by its place in an export, the parser's under `parser/ROLE`."""

    settings: Mapping[str, Any]
    files: Mapping[str, Path]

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
        return cls(saved["settings"], {name: folder / name for name in saved["files"]})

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
