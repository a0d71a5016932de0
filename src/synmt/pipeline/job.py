"""A job, and the key that says everything its result depends on."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Any

from synmt.errors import SynmtError
from synmt.plugin.fingerprint import plugin_fingerprint
from synmt.steps.table import STEPS


@dataclass(frozen=True)
class Output:
    """A path inside another job's folder."""

    job: "Job"
    path: str = ""

    def __truediv__(self, name: str) -> "Output":
        return Output(self.job, f"{self.path}/{name}".strip("/"))

    @property
    def identity(self) -> str:
        return f"{self.job.id}/{self.path}"


@dataclass(frozen=True)
class UserFile:
    """A file or folder of the user's. Its content counts, and its name and age do not."""

    path: Path
    sha256: str
    member: str = ""  # if it is an archive

    @property
    def identity(self) -> str:
        return f"{self.sha256}/{self.member}".rstrip("/")


Input = Output | UserFile


@dataclass(frozen=True, eq=False)
class Job:
    step: str
    name: str  # its place in artifacts/, which the key ignores
    settings: Mapping[str, Any] = field(default_factory=dict)
    inputs: Mapping[str, Input] = field(default_factory=dict)
    plugins: tuple[tuple[str, str], ...] = ()  # entry-point group and name
    libraries: tuple[str, ...] = ()  # beyond the step's own
    # How many devices it can keep busy with a model. Like its name, this is no part of its key.
    devices: int = 0
    # More settings for its step, which cannot change the result and are no part of the key either.
    hints: Mapping[str, Any] = field(default_factory=dict)
    # For the scheduler alone: the slow modules that it needs beyond its step's, and about how many tokens it trains on.
    preloads: tuple[str, ...] = ()
    tokens: int = 0

    def __truediv__(self, name: str) -> Output:
        return Output(self, name)

    @cached_property
    def recipe(self) -> dict[str, Any]:
        step = STEPS[self.step]
        return {
            "step": self.step,
            "version": step.version,
            "settings": self.settings,
            "inputs": {role: source.identity for role, source in self.inputs.items()},
            "code": {f"{group}:{name}": plugin_fingerprint(group, name) for group, name in self.plugins},
            "libraries": {name: library_version(name) for name in (*step.libraries, *self.libraries)},
        }

    @cached_property
    def id(self) -> str:
        """`step/key`."""
        key = hashlib.sha256(json.dumps(self.recipe, sort_keys=True).encode()).hexdigest()[:20]
        return f"{self.step}/{key}"

    def parents(self) -> list["Job"]:
        return list(
            {source.job.id: source.job for source in self.inputs.values() if isinstance(source, Output)}.values()
        )


def library_version(name: str) -> str:
    try:
        return version(name)
    except PackageNotFoundError:
        raise SynmtError(f"The package {name} is not installed, and this run needs it.") from None


def with_ancestors(jobs: list[Job]) -> list[Job]:
    """The jobs and all that they need, each after what it needs. Equal jobs under two names both stay."""
    ordered: dict[str, Job] = {}

    def visit(job: Job) -> None:
        if job.name not in ordered:
            for source in job.inputs.values():
                if isinstance(source, Output):
                    visit(source.job)
            ordered[job.name] = job

    for job in jobs:
        visit(job)
    return list(ordered.values())
