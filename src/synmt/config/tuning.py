"""The `tuning` section: a search space, and the quasi-random trials that every tuned system gets from it."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Annotated, Any, NamedTuple, Self

from pydantic import Discriminator, Field, Tag, field_validator, model_validator

from synmt.base.errors import SynmtError, prefixed, suggest
from synmt.base.settings import Section, validate
from synmt.config.sizes import Size
from synmt.config.systems import System

_EDGE = 1 / 8  # of a range, at each of its ends
_FACTOR = 3  # by which the default space varies these two keys, in both directions
_SCALED_KEYS = ("learning_rate", "weight_decay")
_DROPOUT_KEYS = ("dropout", "source_word_dropout", "target_word_dropout")
_MOST_DROPOUT = 0.9


class Range(Section):
    #: The lowest value.
    low: float
    #: The highest value. Values are rounded to three digits, or to whole numbers for a key that needs those.
    high: float
    #: Whether the values are spread evenly on a logarithmic scale.
    log: bool = False

    @model_validator(mode="after")
    def _is_not_empty(self) -> Self:
        if self.low >= self.high:
            raise ValueError(f"`low` ({self.low:g}) must be below `high` ({self.high:g}).")
        if self.log and self.low <= 0:
            raise ValueError(f"with `log: true`, `low` must be above 0, found {self.low:g}.")
        return self

    def at(self, place: float) -> float:
        """The value at a place from 0 to 1."""
        if self.log:
            return self.low * math.pow(self.high / self.low, place)
        return self.low + place * (self.high - self.low)


def _range_or_list(value: Any) -> str | None:
    if not isinstance(value, list | dict | Range):
        return None
    return "[list]" if isinstance(value, list) else "[range]"


Dimension = Annotated[
    Annotated[Range, Tag("[range]")] | Annotated[list[Any], Tag("[list]")],
    Discriminator(
        _range_or_list, custom_error_type="dimension", custom_error_message="give a range `{low, high}` or a list"
    ),
]


class Tuning(Section):
    """Chooses settings on validation data, with the same effort for each primary system and for its controls."""

    #: The number of trials for each tuned system, at each training size. 0 turns tuning off.
    trials: Annotated[int, Field(ge=0, le=1000)] = 0
    #: For each key to tune, a range `{low, high, log}` or a list of values. If unset, the space is centred on each
    #: system's own learning rate, weight decay and dropout rates.
    space: dict[str, Dimension] | None = None
    #: Tunes only at these of the run's `training_sizes`. At the other sizes, systems keep their own settings.
    training_sizes: Annotated[list[Size], Field(min_length=1)] | None = None

    @field_validator("space")
    @classmethod
    def _has_values(cls, space: dict[str, Any] | None) -> dict[str, Any] | None:
        if space == {}:
            raise ValueError("it has no keys. Name a key to tune, or remove `space` to use the default one.")
        for key, dimension in (space or {}).items():
            if dimension == []:
                raise ValueError(f"the list of `{key}` is empty. Give it at least one value.")
        return space

    def covers(self, system: System) -> bool:
        """Whether the systems of this one's training size are tuned."""
        return self.training_sizes is None or system.size in self.training_sizes

    def space_of(self, system: System) -> dict[str, Range | list[Any]]:
        """The keys that are tuned for this system."""
        values = system.entry()
        if self.space:
            return {key: dimension for key, dimension in self.space.items() if key in values}
        space: dict[str, Range | list[Any]] = {}
        for key in (*_SCALED_KEYS, *_DROPOUT_KEYS):
            if not (value := values.get(key)):  # what is turned off stays off
                continue
            if key in _SCALED_KEYS:
                space[key] = Range(low=value / _FACTOR, high=value * _FACTOR, log=True)
            else:
                space[key] = Range(low=0, high=min(2 * value, _MOST_DROPOUT))
        return space


class Point(NamedTuple):
    """The settings of one trial."""

    system: System  # with `values` among its settings
    values: dict[str, Any]
    at_edge: list[str]  # the keys whose value lies at an end of its range or list


def check_space(tuning: Tuning, tuned: Iterable[System]) -> None:
    """Refuses a tuning that has nothing to tune, and a key that no tuned system has."""
    keys = {key for system in tuned for key in system.method.Settings.model_fields}
    if not keys:
        raise SynmtError("tuning: this run has no system to tune. Add a trained system, or set `trials: 0`.")
    for key in tuning.space or {}:
        if key not in keys:
            raise SynmtError(f"tuning.space.{key}: no tuned system has this key. {suggest(key, keys)}")


def trials_of(tuning: Tuning, system: System) -> list[Point]:
    """The first points of Sobol's sequence, so more trials start with the same ones. The first is the centre."""
    from scipy.stats import qmc

    space = tuning.space_of(system)
    if not space:
        raise SynmtError(
            f"tuning.space: {system.plain_name} has none of these keys, so it would be tuned less than the others. "
            "Add a key that it has, such as `learning_rate`."
        )
    axes = sorted(tuning.space) if tuning.space else [*_SCALED_KEYS, *_DROPOUT_KEYS]  # the same for every system
    corner_and_points = qmc.Sobol(len(axes), scramble=False).random_base2(tuning.trials.bit_length())
    trials = []
    for number, point in enumerate(corner_and_points[1 : tuning.trials + 1].tolist(), 1):
        values, at_edge = {}, []
        for key, place in zip(axes, point, strict=True):
            if key in space:
                values[key] = _value(space[key], place, system, key)
                if _is_at_edge(space[key], place):
                    at_edge.append(key)
        with prefixed(f"tuning.space, trial {number} of {system.plain_name}"):
            trials.append(Point(_with_values(system, values), values, at_edge))
    return trials


def _value(dimension: Range | list[Any], place: float, system: System, key: str) -> Any:
    if isinstance(dimension, list):
        return dimension[int(place * len(dimension))]
    schema = system.method.Settings.model_json_schema()["properties"][key]
    is_whole = any(option.get("type") == "integer" for option in schema.get("anyOf", [schema]))
    return round(dimension.at(place)) if is_whole else float(f"{dimension.at(place):.3g}")


def _is_at_edge(dimension: Range | list[Any], place: float) -> bool:
    """Whether a wider space might hold a better value. Nothing lies below zero, or beyond a list of names."""
    if isinstance(dimension, Range):
        return place >= 1 - _EDGE or (place <= _EDGE and dimension.low != 0)
    if len(dimension) < 3 or not all(type(value) in (int, float) for value in dimension):
        return False
    value = dimension[int(place * len(dimension))]
    return value != 0 and value in (min(dimension), max(dimension))


def _with_values(system: System, values: Mapping[str, Any]) -> System:
    settings = validate(system.method.Settings, system.method.settings.model_dump() | dict(values))
    changed = replace(system, method=type(system.method)(settings))
    if _needs(changed) != _needs(system):
        raise SynmtError(
            f"{', '.join(values)}: one of these changes which data or how many devices the system uses, and such a "
            "key cannot be tuned. Compare its values with a sweep."
        )
    return changed


def _needs(system: System) -> tuple[object, ...]:
    """What the plan must know before the choice is made."""
    method = system.method
    streams = (method.streams(), method.training_streams(), method.uses_span_pairs(), method.uses_word_numbers())
    return (*streams, system.tree_settings, method.settings.accumulate)
