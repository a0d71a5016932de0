"""`training_sizes`: each system once for each of its sizes, with the settings that are given by size."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal

from synmt.base.errors import SynmtError

Size = int | Literal["all"]  # a number of training pairs
Entries = Mapping[str, Mapping[str, Any]]

OWN_SIZES = "training_sizes"  # as a key of one system


def sized_name(name: str, size: Size | None) -> str:
    """What a system is called at one size."""
    return name if size is None else f"{name}@pairs={size}"


def check_own_sizes(systems: Entries, training_sizes: Sequence[Size]) -> None:
    """Refuses a system's own size that the run lacks, or that its parent or its named control lacks."""
    for name, entry in systems.items():
        own = entry.get(OWN_SIZES)
        if OWN_SIZES in entry and not (isinstance(own, list) and own and all(size in training_sizes for size in own)):
            raise SynmtError(f"systems.{name}.{OWN_SIZES}: should be a list of some of the run's sizes, found {own!r}.")
    for size in training_sizes:
        trained = trained_at(systems, size)
        if not trained:
            raise SynmtError(f"training_sizes: no system has the size {size} among its own `{OWN_SIZES}`.")
        for name, entry in at_size(trained, size, "systems").items():
            for key in ("from", "control"):
                if (other := str(entry.get(key))) in systems and other not in trained:
                    raise SynmtError(
                        f"systems.{name}.{key}: {other} lacks the size {size}. Give both the same `{OWN_SIZES}`."
                    )


def trained_at(systems: Entries, size: Size | None) -> Entries:
    """The systems that list this size, and those that list none."""
    return {name: entry for name, entry in systems.items() if size in entry.get(OWN_SIZES, [size])}


def at_size(entries: Entries, size: Size | None, where: str) -> Entries:
    """The entries, with this size's value for each setting such as `updates: {5000: 2000, all: 9000}`."""
    chosen = {}
    for name, entry in entries.items():
        chosen[name] = {key: _value_at(value, size, f"{where}.{name}.{key}") for key, value in entry.items()}
    return chosen


def _value_at(value: Any, size: Size | None, where: str) -> Any:
    if not isinstance(value, Mapping) or not value or not all(type(key) is int or key == "all" for key in value):
        return value
    if size is None:
        raise SynmtError(f"{where}: this gives a value for each training size, and `training_sizes` is not set.")
    if size not in value:
        raise SynmtError(f"{where}: this has no value for the training size {size}. Give one for each size.")
    return value[size]
