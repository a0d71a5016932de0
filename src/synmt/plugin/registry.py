"""Finding methods and parsers: through entry points, and in an experiment's own `plugins/` folder."""

import importlib.util
import inspect
import sys
import traceback
from collections.abc import Callable
from functools import cache
from importlib.metadata import entry_points
from pathlib import Path
from types import ModuleType
from typing import Any

from synmt.base.errors import SynmtError, suggest
from synmt.plugin.method import Method
from synmt.plugin.parser import Parser

METHODS, PARSERS = "synmt.methods", "synmt.parsers"
PLUGINS = "plugins"
LOCAL = "_synmt_local_"

_folders: list[Path] = []


@cache
def installed(group: str) -> dict[str, Callable[[], Any]]:
    """What loads each plugin, by name."""
    return {point.name: point.load for point in entry_points(group=group)}


@cache
def packaged_plugins() -> set[str]:
    """The top-level packages that hold installed plugins."""
    return {point.module.partition(".")[0] for group in (METHODS, PARSERS) for point in entry_points(group=group)}


def add_plugins(folder: Path) -> None:
    """Runs each Python file and package in the folder, and takes its classes that have a `name`."""
    folder = folder.resolve()
    if folder in _folders:
        return
    for path in sorted([*folder.glob("[!.]*.py"), *folder.glob("[!.]*/__init__.py")]):
        name = path.stem if path.parent == folder else path.parent.name
        if name not in packaged_plugins():  # in synmt's own checkout, the folder holds the installed plugins
            _register(_run(name, path), path)
    _folders.append(folder)


def plugin_folders() -> list[Path]:
    """The folders that `add_plugins` has run in this process."""
    return list(_folders)


def _run(name: str, path: Path) -> ModuleType:
    spec = importlib.util.spec_from_file_location(LOCAL + name.replace(".", "_"), path)
    assert spec and spec.loader
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    try:
        spec.loader.exec_module(module)
    except Exception as error:
        frames = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename == str(path)]
        line = f", line {frames[-1].lineno}" if frames else ""
        raise SynmtError(f"{path}{line}: {type(error).__name__}: {error}") from error
    return module


def _register(module: ModuleType, path: Path) -> None:
    local = [value for value in vars(module).values() if inspect.isclass(value) and value.__module__.startswith(LOCAL)]
    found = {plugin for plugin in local if "name" in vars(plugin) and issubclass(plugin, Method | Parser)}
    if not found:
        raise SynmtError(f"{path} has no subclass of Method or Parser with a `name`. Shared code goes in a package.")
    for plugin in found:
        known = installed(METHODS if issubclass(plugin, Method) else PARSERS)
        if plugin.name in known:
            raise SynmtError(f"{path}: another plugin is named `{plugin.name}` already. Choose another name.")
        known[plugin.name] = lambda plugin=plugin: plugin  # type: ignore[misc]


def find(group: str, name: str, where: str) -> Any:
    """The plugin's class. `where` is the setting that names it, for the message if there is none."""
    if name not in installed(group):
        raise SynmtError(f"{where}: {name!r} is not a valid value. {suggest(name, installed(group))}")
    return installed(group)[name]()


def find_method(name: str, where: str = "method") -> type[Method[Any]]:
    return find(METHODS, name, where)


def find_parser(name: str, where: str = "parser") -> type[Parser[Any]]:
    return find(PARSERS, name, where)
