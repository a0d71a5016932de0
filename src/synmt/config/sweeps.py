"""The `sweeps` section: one more system for each value of one key."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from synmt.config.systems import Entries, System, read_systems
from synmt.errors import SynmtError, prefixed, suggest


@dataclass(frozen=True)
class Sweep:
    system: str
    key: str
    values: list[Any]
    members: list[str]  # the name of each value's system


def show(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value)


def read_sweeps(
    sweeps: Mapping[str, Mapping[str, Sequence[Any]]], entries: Entries, defaults: Entries
) -> tuple[list[System], list[Sweep]]:
    """The systems of `entries`, followed by those of the sweeps."""
    read_systems(entries, defaults)
    everything, found = dict(entries), []
    for system, keys in sweeps.items():
        if system not in entries:
            raise SynmtError(f"sweeps.{system}: no system has this name. {suggest(system, entries)}")
        for key, values in keys.items():
            members = {f"{system}@{key}={show(value)}": {**entries[system], key: value} for value in values}
            with prefixed(f"sweeps.{system}.{key}"):
                if len(members) < len(values) or not members.keys().isdisjoint(everything):
                    raise SynmtError("a value is listed twice, or a system already has the name that it would get.")
                read_systems({**entries, **members}, defaults)
            everything |= members
            found.append(Sweep(system, key, list(values), list(members)))
    return read_systems(everything, defaults), found
