"""The `systems` and `defaults` sections: each system's method, settings and parent."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from synmt.errors import SynmtError, suggest
from synmt.plugin.method import Method
from synmt.plugin.registry import METHODS, PARSERS, find_method, installed
from synmt.plugin.settings import PARSED, FineTuning, Optimization, WithTrees
from synmt.section import validate

Entries = Mapping[str, Mapping[str, Any]]


@dataclass(frozen=True)
class System:
    name: str
    method_name: str
    method: Method[Any]
    parent: "System | None"

    @property
    def root(self) -> "System":
        """The ancestor that defines the network."""
        return self.parent.root if self.parent else self

    @property
    def trees(self) -> str:
        settings = self.method.settings
        return settings.trees if isinstance(settings, WithTrees) else PARSED

    def entry(self) -> dict[str, Any]:
        return {"method": self.method_name, **self.method.settings.model_dump(mode="json")}


def method_from_entry(entry: Mapping[str, Any]) -> Method[Any]:
    """The inverse of `System.entry`."""
    return _method(entry, {}, "system")


def read_systems(entries: Entries, defaults: Entries) -> list[System]:
    _check_defaults(defaults)
    systems: dict[str, System] = {}

    def read(name: str, descendants: tuple[str, ...]) -> System:
        where, entry = f"systems.{name}", entries[name]
        if name in descendants:
            raise SynmtError(f"{where}.from: these systems start from each other: {', '.join(descendants)}.")
        if not name.strip() or not name.isprintable() or len(name.encode()) > 80:
            raise SynmtError(f"systems: {name!r} cannot name a system; use 1 to 80 printable characters.")
        if name not in systems:
            method, parent_name = _method(entry, defaults, where), entry.get("from")
            if parent_name is not None and str(parent_name) not in entries:
                raise SynmtError(f"{where}.from: no system is named {parent_name!r}. {suggest(parent_name, entries)}")
            parent = None if parent_name is None else read(str(parent_name), (*descendants, name))
            systems[name] = System(name, entry["method"], method, parent)
            _check_system(systems[name], where)
        return systems[name]

    return [read(name, ()) for name in entries]


def lacks_control(system: System, systems: Sequence[System]) -> bool:
    """Whether a fine-tuning method has no plain fine-tuning beside it with the same parent and schedule."""
    if not system.parent:
        return False
    plain = FineTuning(**system.method.settings.model_dump(include=set(FineTuning.model_fields)))
    return not any(other.parent is system.parent and other.method.settings == plain for other in systems)


def _groups(settings: type[Optimization]) -> dict[str, type[Optimization]]:
    """The groups of `defaults` that a method draws on, the most general first."""
    return {vars(base)["group"]: base for base in reversed(settings.__mro__) if vars(base).get("group")}


def _check_defaults(defaults: Entries) -> None:
    groups: dict[str, type[Optimization]] = {}
    for name in installed(METHODS):
        groups |= _groups(find_method(name).Settings)
    for group, values in defaults.items():
        if group not in groups:
            raise SynmtError(f"defaults.{group}: unknown key. {suggest(group, groups)}")
        validate(groups[group], values, f"defaults.{group}")


def _method(entry: Mapping[str, Any], defaults: Entries, where: str) -> Method[Any]:
    if "method" not in entry:
        raise SynmtError(f"{where}.method: this key is required. Methods: {', '.join(installed(METHODS))}.")
    kind = find_method(str(entry["method"]), f"{where}.method")
    keys = ["method", "from", *kind.Settings.model_fields]
    for key in entry:
        if key not in keys:
            raise SynmtError(f"{where}.{key}: unknown key. {suggest(key, keys)}")
    values: dict[str, Any] = {}
    for group in _groups(kind.Settings):
        values |= defaults.get(group, {})
    values |= {key: entry[key] for key in entry if key not in ("method", "from")}
    return kind(validate(kind.Settings, values, where))


def _check_system(system: System, where: str) -> None:
    method, name = system.method, system.method_name
    if isinstance(method.settings, FineTuning) and not system.parent:
        raise SynmtError(f"{where}.from: this key is required, since `{name}` fine-tunes another system.")
    if system.parent and not isinstance(method.settings, FineTuning):
        raise SynmtError(f"{where}.from: `{name}` trains from scratch. To train a system further, use `continued`.")
    if method.architecture not in (None, system.root.method.architecture):
        raise SynmtError(f"{where}.from: `{name}` needs a {method.architecture}, and {system.root.name} is not one.")
    sources = [PARSED, *installed(PARSERS)]
    if system.trees not in sources:
        raise SynmtError(f"{where}.trees: {system.trees!r} is not a valid value. {suggest(system.trees, sources)}")
