"""Finding plugins, and hashing their code and data in a way that comments and layout do not change."""

import ast
import hashlib
import importlib.util
import inspect
import os
import sys
import traceback
from collections.abc import Callable, Iterator
from functools import cache
from importlib.metadata import entry_points
from importlib.util import resolve_name
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

from synmt.base.errors import SynmtError, suggest
from synmt.base.files import checksum
from synmt.plugin.method import Method
from synmt.plugin.metric import Metric
from synmt.plugin.parser import Parser

METHODS, PARSERS, METRICS = "synmt.methods", "synmt.parsers", "synmt.metrics"
PLUGINS = "plugins"
LOCAL = "_synmt_local_"

_GROUPS = {Method: METHODS, Parser: PARSERS, Metric: METRICS}
_folders: list[Path] = []


@cache
def installed(group: str) -> dict[str, Callable[[], Any]]:
    """What loads each plugin, by name."""
    return {point.name: point.load for point in entry_points(group=group)}


@cache
def packaged_plugins() -> set[str]:
    """The top-level packages that hold installed plugins."""
    return {point.module.partition(".")[0] for group in _GROUPS.values() for point in entry_points(group=group)}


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
    found = {plugin for plugin in local if "name" in vars(plugin) and issubclass(plugin, tuple(_GROUPS))}
    if not found:
        raise SynmtError(
            f"{path} has no subclass of Method, Parser or Metric with a `name`. Shared code goes in a package."
        )
    for plugin in found:
        name = vars(plugin)["name"]
        known = installed(next(group for base, group in _GROUPS.items() if issubclass(plugin, base)))
        if name in known:
            raise SynmtError(f"{path}: another plugin is named `{name}` already. Choose another name.")
        known[name] = lambda plugin=plugin: plugin  # type: ignore[misc]


def find(group: str, name: str, where: str) -> Any:
    """The plugin's class. `where` is the setting that names it, for the message if there is none."""
    if name not in installed(group):
        raise SynmtError(f"{where}: {name!r} is not a valid value. {suggest(name, installed(group))}")
    return installed(group)[name]()


def find_method(name: str, where: str = "method") -> type[Method[Any]]:
    return find(METHODS, name, where)


def find_parser(name: str, where: str = "parser") -> type[Parser[Any]]:
    return find(PARSERS, name, where)


def find_metric(name: str, where: str = "metric") -> type[Metric]:
    return find(METRICS, name, where)


def metric_title(name: str) -> str:
    """What a metric is called in tables and prose."""
    return find_metric(name).title or name


def plugin_fingerprint(group: str, name: str) -> str:
    """Covers the plugin's file or folder, the plugins that it extends, and what it imports from plugin packages."""
    plugin = find(group, name, name)
    sources: dict[str, Path] = {}
    for base in plugin.__mro__:
        if issubclass(base, tuple(_GROUPS)) and not base.__module__.startswith("synmt."):
            # A folder in an experiment's plugins/ counts as a whole.
            module = base.__module__.partition(".")[0] if base.__module__.startswith(LOCAL) else base.__module__
            file = Path(str(sys.modules[module].__file__))
            sources[module] = file.parent if file.name == "__init__.py" else file
    hashes = [fingerprint(path) for path in _with_imports(sources)]
    if plugin.__module__.startswith(LOCAL):
        hashes += _shared_files(next(iter(sources.values())).parent)
    return hashes[0] if len(hashes) == 1 else _hash(hashes)


def fingerprint(path: Path) -> str:
    """Of a Python file, or of a folder's code and data."""
    contents = []
    for name in _visible_files(path):
        file = path / name
        contents.append((name, file.read_bytes() if file.suffix == ".py" else checksum(file)))
    return _hash_contents(tuple(contents))


@cache
def _hash_contents(contents: tuple[tuple[str, bytes | str], ...]) -> str:
    """`contents` has each file's name, with its code or else its checksum. Every job asks for its hashes twice."""
    parts = []
    for name, content in contents:
        parts.append((name, _read_code(content).canonical if isinstance(content, bytes) else content))
    return _hash(parts)


def _visible_files(path: Path) -> list[str]:
    """Without what Python, editors and file managers leave behind."""
    if not path.is_dir():
        return [""]
    names = []
    for parent, folders, files in os.walk(path, followlinks=True):
        folders[:] = [name for name in folders if not name.startswith(".") and name != "__pycache__"]
        for file in (Path(parent, name) for name in files if not name.startswith(".") and not name.endswith("~")):
            if file.is_file():
                names.append(file.relative_to(path).as_posix())
    return sorted(names)


def _shared_files(folder: Path) -> list[str]:
    """The files of an experiment's plugins/ that belong to no plugin. Any of its plugins may read them."""
    hashes = []
    for name in _visible_files(folder):
        top = folder / Path(name).parts[0]
        if top.suffix not in (".py", ".md") and not (top / "__init__.py").exists():
            hashes.append(f"{name} {checksum(folder / name)}")
    return hashes


def _with_imports(sources: dict[str, Path]) -> list[Path]:
    """These modules' paths, and then the files that they import from plugin packages, at any remove."""
    waiting, paths = list(sources.items()), list(sources.values())
    while waiting:
        for imported in _imports(*waiting.pop(0)):
            file = _packaged_file(imported)
            if file and not any(file.is_relative_to(path) for path in paths):
                paths.append(file)
                waiting.append((imported, file))
    return paths


def _imports(module: str, path: Path) -> Iterator[str]:
    """The full name of all that a module's file or folder imports, inside functions too."""
    for name in _visible_files(path):
        file = path / name
        if file.suffix != ".py":
            continue
        is_package = path.is_dir() or file.name == "__init__.py"
        package = ".".join([module, *Path(name).parts[:-1]]) if is_package else module.rpartition(".")[0]
        for node in _read_code(file.read_bytes()).imports:
            if isinstance(node, ast.Import):
                yield from (alias.name for alias in node.names)
            elif node.level <= (len(package.split(".")) if package else 0):  # or the import would fail
                origin = resolve_name("." * node.level + (node.module or ""), package)
                yield from (origin, *(f"{origin}.{alias.name}" for alias in node.names))


def _packaged_file(module: str) -> Path | None:
    """Found without importing the module, which may need torch."""
    top, *inner = module.split(".")
    if top not in packaged_plugins():
        return None
    for root in getattr(__import__(top), "__path__", []):
        stem = Path(root, *inner)
        for file in (stem.with_suffix(".py"), stem / "__init__.py"):
            if file.is_file():
                return file
    return None


class _Code(NamedTuple):
    canonical: object
    imports: list[ast.Import | ast.ImportFrom]


@cache
def _read_code(text: bytes) -> _Code:
    tree = ast.parse(text)
    return _Code(_canonical(tree), [node for node in ast.walk(tree) if isinstance(node, ast.Import | ast.ImportFrom)])


def _canonical(node: object) -> object:
    if isinstance(node, list):
        return [_canonical(item) for item in node if not _is_docstring(item)]
    if isinstance(node, ast.AST):
        # Newer Pythons add fields, which are empty for code that older ones can read.
        fields = [(name, _canonical(value)) for name, value in ast.iter_fields(node) if value not in (None, [])]
        return (type(node).__name__, fields)
    return node


def _is_docstring(node: object) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)


def _hash(value: object) -> str:
    return hashlib.sha256(ascii(value).encode()).hexdigest()
