"""Finding methods and parsers through entry points."""

from functools import cache
from importlib.metadata import EntryPoint, entry_points
from typing import Any

from synmt.errors import SynmtError, suggest
from synmt.plugin.method import Method
from synmt.plugin.parser import Parser

METHODS, PARSERS = "synmt.methods", "synmt.parsers"


@cache
def installed(group: str) -> dict[str, EntryPoint]:
    return {point.name: point for point in entry_points(group=group)}


def _find(group: str, name: str, where: str) -> Any:
    if name not in installed(group):
        raise SynmtError(f"{where}: {name!r} is not a valid value. {suggest(name, installed(group))}")
    return installed(group)[name].load()


def find_method(name: str, where: str = "method") -> type[Method[Any]]:
    return _find(METHODS, name, where)


def find_parser(name: str, where: str = "parser") -> type[Parser[Any]]:
    return _find(PARSERS, name, where)
