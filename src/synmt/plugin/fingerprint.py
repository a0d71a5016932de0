"""A hash of a plugin's code that comments, docstrings, layout and the Python version do not change."""

import ast
import hashlib
import sys
from functools import cache
from pathlib import Path

from synmt.files import files_in
from synmt.plugin.method import Method
from synmt.plugin.parser import Parser
from synmt.plugin.registry import LOCAL, find


def plugin_fingerprint(group: str, name: str) -> str:
    return _class_fingerprint(find(group, name, name))


@cache
def _class_fingerprint(plugin: type) -> str:
    """Covers the module of the class, all of it if it is a package, and the same for the plugins that it extends."""
    modules = dict.fromkeys(base.__module__ for base in plugin.__mro__ if issubclass(base, Method | Parser))
    paths = [_source(module) for module in modules if not module.startswith("synmt.")]
    return (
        fingerprint(paths[0])
        if len(paths) == 1
        else hashlib.sha256(ascii([*map(fingerprint, paths)]).encode()).hexdigest()
    )


def _source(module: str) -> Path:
    if module.startswith(LOCAL):  # a dropped folder counts as a whole
        module = module.partition(".")[0]
    path = Path(str(sys.modules[module].__file__))
    return path.parent if path.name == "__init__.py" else path


def fingerprint(path: Path) -> str:
    names = files_in(path, ["**/*.py"]) if path.is_dir() else [""]
    code = [(name, _canonical(ast.parse((path / name).read_bytes()))) for name in names]
    return hashlib.sha256(ascii(code).encode()).hexdigest()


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
