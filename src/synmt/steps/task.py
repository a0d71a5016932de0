"""What a step is given."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

# Counts and figures for `results/run.json`, which goes into git: never a sentence or a path.
Report = dict[str, Any]


@dataclass(frozen=True)
class Task:
    settings: Mapping[str, Any]
    inputs: Mapping[str, Path]
    output: Path
    scratch: Path  # kept when the job fails or is killed
    device: str
    processes: int = 1  # each on a device of its own

    def under(self, prefix: str) -> dict[str, Path]:
        """The inputs whose role is `prefix.NAME`, by name."""
        start = f"{prefix}."
        return {role.removeprefix(start): path for role, path in self.inputs.items() if role.startswith(start)}
