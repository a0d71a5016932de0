"""A parser with its validated settings."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from synmt.errors import SynmtError
from synmt.plugin.parser import Parser
from synmt.plugin.registry import PARSERS, find_parser, installed
from synmt.section import validate


@dataclass(frozen=True)
class ParserChoice:
    name: str
    parser: Parser[Any]
    where: str  # the path of its settings, for messages

    @classmethod
    def read(cls, entry: Mapping[str, Any], lang: str, where: str) -> "ParserChoice":
        if "parser" not in entry:
            raise SynmtError(f"{where}.parser: this key is required. Parsers: {', '.join(installed(PARSERS))}.")
        name = str(entry["parser"])
        kind = find_parser(name, f"{where}.parser")
        settings = validate(kind.Settings, {key: entry[key] for key in entry if key != "parser"}, where)
        return cls(name, kind(settings, lang), where)

    def entry(self) -> dict[str, Any]:
        return {"parser": self.name, **self.parser.settings.model_dump(mode="json")}
