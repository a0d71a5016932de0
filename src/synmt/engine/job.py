"""Steps, jobs, and the key that holds everything that a job's result depends on."""

import hashlib
import json
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from importlib.metadata import PackageNotFoundError, distributions, version
from pathlib import Path
from typing import Any, ClassVar, get_args

from pydantic import BaseModel, ConfigDict, Field
from pydantic.alias_generators import to_snake
from pydantic_core import to_jsonable_python

from synmt.base.errors import SynmtError

# Counts and figures for `results/run.json`, which goes into git: never a sentence or a path.
Report = dict[str, Any]


class Input(BaseModel):
    """A file or folder that a job reads: part of another job's folder, or of a file of the user's."""

    origin: str  # the job's id, or the SHA-256 of the user's file, whose name and age do not count
    member: str = ""  # the path inside that folder or archive
    user_file: Path | None = None
    job: Any = Field(default=None, exclude=True, repr=False)  # the `Job` that makes it, known while planning
    folder: Path | None = None  # that job's, known while running

    def __truediv__(self, name: str) -> "Input":
        return self.model_copy(update={"member": f"{self.member}/{name}".strip("/")})

    @property
    def path(self) -> Path:
        """Where a running job finds it."""
        root = self.user_file or self.folder
        assert root, "a job's output has no path until the job that reads it runs"
        return root / self.member

    @property
    def given_path(self) -> Path:
        """The end of its path, which is known while planning."""
        return (self.user_file or Path()) / self.member

    @property
    def identity(self) -> str:
        """What stands for it in a key."""
        return self.origin if self.user_file and not self.member else f"{self.origin}/{self.member}"


class Record(BaseModel):
    """Typed fields that travel from the plan to a job's process."""

    model_config = ConfigDict(frozen=True, extra="forbid")


@dataclass(frozen=True)
class Context:
    """Where and on what a job runs."""

    output: Path
    scratch: Path  # kept when the job fails or is killed
    device: str
    processes: int = 1  # each on a device of its own
    board: Path | None = None  # for curves that TensorBoard shows while the job runs


class Step(Record):
    """A kind of job. Its fields that hold an `Input` are what it reads, and the others are its settings."""

    # Raise it with any change to the step's output: old results are reused otherwise.
    version: ClassVar[int]
    libraries: ClassVar[tuple[str, ...]] = ()  # distributions whose version decides the result
    # Slow modules that `run` imports. Planning must not, and the fork server imports them once for all jobs.
    slow_imports: ClassVar[tuple[str, ...]] = ()

    @property
    def rule(self) -> str:
        """The Snakemake rule that runs it, and its folder in the store: `learn_bpe` for the class `LearnBpe`."""
        return to_snake(type(self).__name__)

    def run(self, context: Context) -> Report | None:
        """Writes its files into `context.output`. What it returns becomes `report.json` there."""
        raise NotImplementedError

    def inputs(self) -> dict[str, Input]:
        """Every input, under the name that it has in the key."""
        return dict(_named_inputs("", self))

    def keyed_inputs(self) -> dict[str, Input]:
        """Those that are in the key."""
        return self.inputs()

    def keyed_settings(self) -> dict[str, Any]:
        """Every field that holds no input, defaults included."""
        settings = {}
        for name, info in type(self).model_fields.items():
            if not _holds_inputs(info.annotation):
                settings[name] = to_jsonable_python(getattr(self, name))
        return settings

    def settled(self) -> "Step | None":
        """For a step that is slow enough to be worth it: itself, with the settings that earlier jobs chose written out.

        A job then takes the result of any finished job that had those settings and inputs of the same content.
        """
        return None

    def load_code(self) -> None:
        """Makes the code that is named in `Job.code` available in a new process."""

    def fingerprint(self, name: str) -> str:
        """The hash that an entry of `Job.code` has now."""
        raise NotImplementedError


def rule_names(step: type[Step] = Step) -> set[str]:
    """The rules of all steps that have been imported. A mere base class has no `run`."""
    own = set() if step.run is Step.run else {to_snake(step.__name__)}
    return own.union(*map(rule_names, step.__subclasses__()))


def _holds_inputs(annotation: Any) -> bool:
    if isinstance(annotation, type) and issubclass(annotation, Record):
        return any(_holds_inputs(info.annotation) for info in annotation.model_fields.values())
    return annotation is Input or any(map(_holds_inputs, get_args(annotation)))


def _named_inputs(name: str, value: object) -> Iterator[tuple[str, Input]]:
    """An input's name is the path to it through records, mappings and lists, such as `train.subwords`."""
    parts: Iterable[tuple[object, object]] = []
    if isinstance(value, Input):
        yield name, value
    elif isinstance(value, Record):
        parts = value
    elif isinstance(value, dict | list):
        parts = value.items() if isinstance(value, dict) else enumerate(value)
    for key, part in parts:
        yield from _named_inputs(".".join(filter(None, [name, str(key)])), part)


@dataclass(frozen=True, eq=False)
class Job:
    """One step with its inputs and settings. Only `step`, `code` and `libraries` are in its key."""

    step: Step
    name: str  # its place in artifacts/
    labels: Mapping[str, object] = field(default_factory=dict)  # the wildcards of its rule, but for the key
    code: Mapping[str, str] = field(default_factory=dict)  # the hash of each part of its code that has no version
    libraries: tuple[str, ...] = ()  # beyond the step's
    slow_imports: tuple[str, ...] = ()  # beyond the step's
    devices: int = 0  # how many it can keep busy with a model
    cost: int = 0  # in any unit, if it is long: costly chains of jobs start first
    is_temporary: bool = False  # made only for a job that is missing, and deleted when a run ends

    @cached_property
    def recipe(self) -> dict[str, Any]:
        """All that decides its result."""
        return {
            "step": self.step.rule,
            "version": self.step.version,
            "settings": self.step.keyed_settings(),
            "inputs": {name: source.identity for name, source in self.step.keyed_inputs().items()},
            "code": self.code,
            "libraries": {name: library_version(name) for name in (*self.step.libraries, *self.libraries)},
        }

    @cached_property
    def key(self) -> str:
        """The hash of its recipe."""
        return key_of(self.recipe)

    @property
    def id(self) -> str:
        """Its folder in the store."""
        return f"{self.step.rule}/{self.key}"

    @property
    def output(self) -> Input:
        """Its whole folder, as another job's input. `job / NAME` is one path in it."""
        return Input(origin=self.id, job=self)

    def __truediv__(self, name: str) -> Input:
        return self.output / name

    @cached_property
    def parents(self) -> list["Job"]:
        """The jobs whose output it reads, one for each name."""
        return list({source.job.name: source.job for source in self.step.inputs().values() if source.job}.values())


def key_of(recipe: Mapping[str, Any]) -> str:
    """The hash of all that decides a result."""
    return hashlib.sha256(json.dumps(recipe, sort_keys=True).encode()).hexdigest()[:20]


def library_version(name: str) -> str:
    """The installed version of a distribution that the run needs."""
    try:
        return version(name)
    except PackageNotFoundError:
        raise SynmtError(f"The package {name} is not installed, and this run needs it.") from None


def is_installed(name: str) -> bool:
    """Whether a distribution is there, without importing it."""
    return any(distributions(name=name))


def library_versions(jobs: Iterable[Job]) -> dict[str, str]:
    """The installed version of each library that is in one of these jobs' keys."""
    versions: dict[str, str] = {}
    for job in jobs:
        versions |= job.recipe["libraries"]
    return versions


def with_ancestors(jobs: Iterable[Job]) -> list[Job]:
    """The jobs and all that they need, each after what it needs. Equal jobs under two names both stay."""
    ordered: dict[str, Job] = {}

    def visit(job: Job) -> None:
        if job.name not in ordered:
            for parent in job.parents:
                visit(parent)
            ordered[job.name] = job

    for job in jobs:
        visit(job)
    return list(ordered.values())
