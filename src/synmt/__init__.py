"""Does syntax help machine translation on your data?"""

import sys
from importlib import import_module
from importlib.machinery import ModuleSpec
from types import ModuleType

# Plugins import these modules under the names that they had in version 0.1.
_MOVED = {
    "synmt.adam": "synmt.device",
    "synmt.errors": "synmt.base.errors",
    "synmt.escaping": "synmt.trees.escaping",
    "synmt.files": "synmt.base.files",
    "synmt.progress": "synmt.base.console",
    "synmt.section": "synmt.base.settings",
}


class _MovedModules:
    """Answers an import of an old name with the module itself, and imports nothing until then."""

    def find_spec(self, name: str, path: object, target: object = None) -> ModuleSpec | None:
        return ModuleSpec(name, self) if name in _MOVED else None  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        pass

    def exec_module(self, module: ModuleType) -> None:
        sys.modules[module.__name__] = import_module(_MOVED[module.__name__])


sys.meta_path.append(_MovedModules())
