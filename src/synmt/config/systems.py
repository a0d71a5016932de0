"""The `systems`, `defaults` and `sweeps` sections: each system's method, settings and parent."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from synmt.base.errors import SynmtError, prefixed, suggest
from synmt.base.settings import validate
from synmt.config.parsers import check_needs_no_settings
from synmt.config.sizes import OWN_SIZES, Entries, Size, sized_name
from synmt.plugin.method import Method
from synmt.plugin.registry import METHODS, PARSERS, find_method, installed
from synmt.plugin.settings import PARSED, FineTuning, Optimization, WithTrees, tree_settings
from synmt.subwords.streams import ANNOTATIONS, PARSES

# An entry's keys that are not settings of its method.
_SYSTEM_KEYS = ("method", "from", "control", "max_seeds", "train_once", OWN_SIZES)


@dataclass(frozen=True, eq=False)
class System:
    """One entry of `systems`: a method with its settings, and the system that it fine-tunes, if any."""

    plain_name: str  # as the settings call it
    size: Size | None  # one of `training_sizes`, if those are set
    method_name: str
    method: Method[Any]
    parent: "System | None"
    control: str | None  # the plain name, where the settings give one
    max_seeds: int | None  # its own limit
    train_once: bool  # whether it has only the first seed, from which all seeds of its fine-tunings start

    @property
    def name(self) -> str:
        """With its size, if it has one."""
        return sized_name(self.plain_name, self.size)

    @property
    def root(self) -> "System":
        """The ancestor that defines the network."""
        return self.parent.root if self.parent else self

    @property
    def reader(self) -> "System":
        """Itself or the ancestor whose streams its network reads: the root, unless a fine-tuning added some."""
        return self.parent.reader if self.parent and not self.reads_parses else self

    @property
    def is_trained(self) -> bool:
        """Whether the experiment trains it. A model that is taken as it was published has its own tokeniser."""
        return isinstance(self.method.settings, Optimization)

    @property
    def lineage(self) -> list["System"]:
        """From the root to itself."""
        return [*self.parent.lineage, self] if self.parent else [self]

    @property
    def one_model(self) -> "System | None":
        """Itself or its nearest ancestor that is trained once: the model that all of its seeds have in common."""
        return next((stage for stage in reversed(self.lineage) if stage.train_once), None)

    @property
    def tree_settings(self) -> WithTrees:
        """Its settings about trees, or the defaults if its method has none."""
        return tree_settings(self.method.settings)

    @property
    def trees(self) -> str:
        """Where its trees come from: `parsed`, or the name of a parser such as `shuffled`."""
        return self.tree_settings.trees

    @property
    def reads_parses(self) -> bool:
        """Whether its own method has the network read the source's tree, and so needs a parser to translate."""
        return set(self.method.streams()) != {"words"}

    @property
    def reads_trees(self) -> bool:
        """Whether it needs trees at all, if only in training."""
        return self.method.uses_spans or self.reads_parses or bool(self.method.training_streams())

    @property
    def reads_tags(self) -> bool:
        """Whether its method sees anything of a tree but the brackets and heads."""
        return not {"tags", "roles", *PARSES}.isdisjoint((*self.method.streams(), *self.method.training_streams()))

    @property
    def reads_heads(self) -> bool:
        """Whether its trees must have dependency heads."""
        return "heads" in (*self.method.streams(), *self.method.training_streams())

    @property
    def sources(self) -> list[str]:
        """The streams that its network reads, with all annotations as one, named `tree`."""
        streams = self.reader.method.streams()
        sources: list[str] = [stream for stream in streams if stream not in ANNOTATIONS]
        return sources if len(sources) == len(streams) else [*sources, "tree"]

    def entry(self) -> dict[str, Any]:
        """The method's name and all of its settings, as JSON values."""
        return {"method": self.method_name, **self.method.settings.model_dump(mode="json")}


class Sweep(NamedTuple):
    """One key of one system, tried with several values."""

    system: str
    key: str
    values: list[Any]
    members: list[str]  # the name of each value's system


def read_sweeps(
    sweeps: Mapping[str, Mapping[str, Sequence[Any]]], entries: Entries, defaults: Entries, size: Size | None
) -> tuple[list[System], list[Sweep]]:
    """The systems of `entries`, which are those of one training size, followed by those of the sweeps."""
    everything, found = dict(entries), []
    for system, keys in sweeps.items():
        for key, values in keys.items():
            members = {f"{system}@{key}={show(value)}": {**entries[system], key: value} for value in values}
            with prefixed(f"sweeps.{system}.{key}"):
                if len(members) < len(values) or not members.keys().isdisjoint(everything):
                    raise SynmtError("a value is listed twice, or the new system's name is already in use.")
                read_systems({**entries, **members}, defaults)
            everything |= members
            names = [sized_name(member, size) for member in members]
            found.append(Sweep(sized_name(system, size), key, list(values), names))
    return read_systems(everything, defaults, size), found


def read_systems(entries: Entries, defaults: Entries, size: Size | None = None) -> list[System]:
    """The systems in the order of `entries`, each linked to its parent."""
    _check_defaults(defaults)
    systems: dict[str, System] = {}

    def read(name: str, descendants: tuple[str, ...]) -> System:
        where, entry = f"systems.{name}", entries[name]
        if name in descendants:
            raise SynmtError(f"{where}.from: these systems start from each other: {', '.join(descendants)}.")
        if not name.strip() or not name.isprintable() or len(name.encode()) > 80:
            raise SynmtError(f"systems: {name!r} cannot name a system; use 1 to 80 printable characters.")
        if name not in systems:
            entry = _for_parent(entry, where)
            method = _method(entry, defaults, where)
            named = {key: str(entry[key]) for key in ("from", "control") if entry.get(key) is not None}
            for key, other in named.items():
                if other not in entries:
                    raise SynmtError(f"{where}.{key}: no system is named {other!r}. {suggest(other, entries)}")
            if named.get("control") == name:
                raise SynmtError(f"{where}.control: a system cannot be its own control.")
            parent = read(named["from"], (*descendants, name)) if "from" in named else None
            seeds = _max_seeds(entry, where), _train_once(entry, where)
            systems[name] = System(name, size, entry["method"], method, parent, named.get("control"), *seeds)
            _check_system(systems[name], where)
        return systems[name]

    return [read(name, ()) for name in entries]


def method_from_entry(entry: Mapping[str, Any]) -> Method[Any]:
    """The inverse of `System.entry`."""
    return _method(entry, {}, "system")


def show(value: object) -> str:
    """A setting's value as it is written in the name of a sweep's system."""
    return value if isinstance(value, str) else json.dumps(value)


def _for_parent(entry: Mapping[str, Any], where: str) -> Mapping[str, Any]:
    """With `from`, a method that defines a network gives way to its form that fine-tunes one, if it has that."""
    if "method" not in entry or entry.get("from") is None:
        return entry
    return {**entry, "method": find_method(str(entry["method"]), f"{where}.method").fine_tuning or entry["method"]}


def _max_seeds(entry: Mapping[str, Any], where: str) -> int | None:
    most = entry.get("max_seeds")
    if most is not None and (type(most) is not int or most < 1):
        raise SynmtError(f"{where}.max_seeds: should be a number of seeds, 1 or more, found {most!r}.")
    return most


def _train_once(entry: Mapping[str, Any], where: str) -> bool:
    once = entry.get("train_once", False)
    if type(once) is not bool:
        raise SynmtError(f"{where}.train_once: should be true or false, found {once!r}.")
    return once


def settings_groups(settings: type[Optimization]) -> dict[str, type[Optimization]]:
    """The groups of `defaults` that a method draws on, the most general first."""
    return {vars(base)["group"]: base for base in reversed(settings.__mro__) if vars(base).get("group")}


def _check_defaults(defaults: Entries) -> None:
    groups: dict[str, type[Optimization]] = {}
    for name in installed(METHODS):
        groups |= settings_groups(find_method(name).Settings)
    for group, values in defaults.items():
        if group not in groups:
            raise SynmtError(f"defaults.{group}: unknown key. {suggest(group, groups)}")
        validate(groups[group], values, f"defaults.{group}")


def _method(entry: Mapping[str, Any], defaults: Entries, where: str) -> Method[Any]:
    if "method" not in entry:
        raise SynmtError(f"{where}.method: this key is required. Methods: {', '.join(installed(METHODS))}.")
    kind = find_method(str(entry["method"]), f"{where}.method")
    keys = [*_SYSTEM_KEYS, *kind.Settings.model_fields]
    for key in entry:
        if key not in keys:
            raise SynmtError(f"{where}.{key}: unknown key. {suggest(key, keys)}")
    values: dict[str, Any] = {}
    for group in settings_groups(kind.Settings):
        values |= defaults.get(group, {})
    values |= {key: entry[key] for key in entry if key not in _SYSTEM_KEYS}
    return kind(validate(kind.Settings, values, where))


def _check_system(system: System, where: str) -> None:
    method, name = system.method, system.method_name
    if isinstance(method.settings, FineTuning) and not system.parent:
        raise SynmtError(f"{where}.from: this key is required, since `{name}` fine-tunes another system.")
    if system.parent and not isinstance(method.settings, FineTuning):
        raise SynmtError(f"{where}.from: `{name}` does not fine-tune another system. Use `continued` for that.")
    if method.architecture not in (None, system.root.method.architecture):
        raise SynmtError(f"{where}.from: `{name}` needs a {method.architecture}, and {system.root.name} is not one.")
    if system.parent and system.parent.reader is not system.root and (method.architecture or system.reads_parses):
        raise SynmtError(f"{where}.from: `{name}` needs a parent without added features, and this one has them.")
    if system.parent and (method.streams()[0] != "words" or not {*method.streams()[1:]} <= {"tags", "roles"}):
        raise SynmtError(f"{where}: `{name}` fine-tunes, so it can add only the streams `tags` and `roles` to `words`.")
    if not system.root.is_trained and "lex" in method.training_streams():
        raise SynmtError(f"{where}.from: `{name}` reads the stream `lex`, which a published model's subwords lack.")
    streams = ("words", *PARSES, *ANNOTATIONS)
    for stream in (*method.streams(), *method.training_streams()):
        if stream not in streams:
            raise SynmtError(f"{where}: `{name}` asks for an unknown stream {stream!r}. {suggest(stream, streams)}")
    sources = [PARSED, *installed(PARSERS)]
    if system.trees not in sources:
        raise SynmtError(f"{where}.trees: {system.trees!r} is not a valid value. {suggest(system.trees, sources)}")
    if system.trees != PARSED:
        check_needs_no_settings(system.trees, f"{where}.trees")
