"""A hash of a plugin's code that comments, docstrings, layout and the Python version do not change."""

import ast
import hashlib
import sys
from functools import cache
from pathlib import Path

from synmt.files import files_in
from synmt.plugin.registry import installed


@cache
def plugin_fingerprint(group: str, name: str) -> str:
    """Covers the module that the entry point names, or all of it if it is a package."""
    point = installed(group)[name]
    point.load()
    path = Path(str(sys.modules[point.module].__file__))
    return fingerprint(path.parent if path.name == "__init__.py" else path)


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
