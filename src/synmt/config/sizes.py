"""`training_sizes`: every system once for each size, with the settings that are given by size."""

from collections.abc import Mapping
from typing import Any, Literal

from synmt.base.errors import SynmtError

Size = int | Literal["all"]  # a number of training pairs
Entries = Mapping[str, Mapping[str, Any]]


def sized_name(name: str, size: Size | None) -> str:
    """What a system is called at one size."""
    return name if size is None else f"{name}@pairs={size}"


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
