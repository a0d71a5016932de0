"""Which systems each system is compared with."""

import json
from collections.abc import Mapping
from typing import Any, NamedTuple

from synmt.base.errors import SynmtError
from synmt.config.load import Config
from synmt.config.systems import System, settings_groups
from synmt.plugin.registry import find_parser
from synmt.plugin.settings import PARSED


class Controls(NamedTuple):
    """The systems that one system is compared with, by their role."""

    # What a paper would compare it with: its parent, or the plainer method that it extends.
    baseline: System | None
    # The same training without the method's idea.
    control: System | None
    # The same method with trees that hold no syntax.
    on_control_trees: list[System]
    # Whether it is itself a baseline or a control, and so claims nothing.
    is_plain: bool
    lacks_control: bool


def find_controls(system: System, config: Config) -> Controls:
    """The control is the system that the settings name, or else its ablation, or else a plainer method."""
    settings = system.method.settings
    values = _values(system)
    same_size = [other for other in config.unswept if other.size == system.size]
    siblings = [other for other in same_size if other is not system and other.parent is system.parent]
    plainer = []  # the baselines whose method it extends
    if not _is_baseline(system):
        plainer = [other for other in siblings if _is_baseline(other) and isinstance(settings, other.method.Settings)]
    matching = [other for other in plainer if _values(other).items() <= values.items()]

    def same_but(changes: Mapping[str, Any]) -> list[System]:
        wanted = {**values, **changes}
        same_method = [other for other in siblings if other.method_name == system.method_name]
        return [other for other in same_method if wanted != values and _values(other) == wanted]

    ablation = system.method.without_syntax()
    named = [other for other in same_size if other.plain_name == system.control]
    candidates = [*named, *same_but(ablation), *matching]
    control = candidates[0] if candidates else None
    baseline = system.parent or (matching[0] if matching else control)

    on_control_trees = []
    if system.reads_trees and not control_trees(system, config):
        for source in dict.fromkeys(other.trees for other in siblings if control_trees(other, config)):
            on_control_trees += same_but({"trees": source})

    is_ablated = bool(ablation) and ablation.items() <= values.items()
    is_plain = not named and (_is_baseline(system) or is_ablated)
    lacks_control = not is_plain and control is None and bool(system.parent or plainer)
    return Controls(baseline, control, on_control_trees, is_plain, lacks_control)


def methods(config: Config) -> list[System]:
    """The systems that get an answer: those that are no baseline, and no other system's control trees."""
    controls = {system: find_controls(system, config) for system in config.unswept}
    tree_controls: set[System] = set()
    for found in controls.values():
        tree_controls.update(found.on_control_trees)
    return [system for system, found in controls.items() if not found.is_plain and system not in tree_controls]


def check_primaries(config: Config) -> None:
    """Refuses a primary system that could get no answer."""
    judged = methods(config)
    for system in config.unswept:
        if system.plain_name not in (config.params.evaluation.primary or []):
            continue
        if system not in judged:
            raise SynmtError(
                f"evaluation.primary: `{system.plain_name}` is a baseline or a control. List only methods."
            )
        if not find_controls(system, config).control:
            raise SynmtError(
                f"evaluation.primary: `{system.name}` has no control. Add a system with the same settings and "
                "none of the method's, or name one as its `control`."
            )


class Seeds(NamedTuple):
    """How many seeds a system has, and the model that they have in common if one is trained once."""

    system: str
    number: int
    one_model: str | None


def comparable_seeds(first: Seeds, second: Seeds) -> int:
    """On how many seeds two systems are compared. The luck of a model that only one of them has counts as one seed."""
    if first.one_model != second.one_model:
        return 1
    return min((seeds.number for seeds in (first, second) if seeds.system != seeds.one_model), default=1)


def seed_pool(system: System) -> str | None:
    """Systems with the same pool have one kind of network, one schedule and one size, and so like seed noise.
    A fine-tuned system is in none: most of its noise is its parent's."""
    if system.parent:
        return None
    groups = settings_groups(system.method.Settings)
    group, shared = next(iter(groups.items()), (system.method_name, system.method.Settings))
    values = system.method.settings.model_dump(mode="json", include=set(shared.model_fields))
    return json.dumps([group, values, system.size], sort_keys=True)


def control_trees(system: System, config: Config) -> str | None:
    """The name of the trees without syntax that it reads on either side, if it does."""
    if not system.reads_trees:
        return None
    names = [system.trees]
    if system.trees == PARSED:
        langs = config.params.data.langs[: 2 if system.method.uses_spans else 1]
        names = [choice.name for choice in map(config.parser, langs) if choice]
    return next((name for name in names if find_parser(name).is_control), None)


def _is_baseline(system: System) -> bool:
    return vars(type(system.method)).get("is_baseline", False)


def _values(system: System) -> dict[str, Any]:
    """The settings that a control must share. A guard changes nothing until it stops a run, which then has a note."""
    return system.method.settings.model_dump(exclude={"max_bleu_drop"})
