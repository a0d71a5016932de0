"""Which systems each system is compared with."""

import json
from collections.abc import Mapping
from typing import Any, NamedTuple

from pydantic import Field

from synmt.base.errors import SynmtError
from synmt.config.ladder import has_parsed_control
from synmt.config.load import Config
from synmt.config.sizes import Size
from synmt.config.systems import System, settings_groups
from synmt.engine.job import Record
from synmt.plugin.method import is_baseline
from synmt.plugin.registry import find_parser
from synmt.plugin.settings import PARSED, Optimization


class Controls(NamedTuple):
    """The systems that one system is compared with, by their role."""

    # What a paper would compare it with: its parent, or the plainer method that it extends.
    baseline: System | None
    # The same training without the method's idea.
    control: System | None
    # The same method on control trees.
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
    baselines = [other for other in (system, *siblings) if is_baseline(type(other.method))]
    plainer = []  # the baselines whose method it extends
    if system not in baselines:
        plainer = [other for other in baselines if isinstance(settings, other.method.Settings)]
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
    if system.reads_trees and not control_trees(system, config) and not has_parsed_control(system, same_size):
        for source in dict.fromkeys(other.trees for other in siblings if control_trees(other, config)):
            on_control_trees += same_but({"trees": source})

    is_ablated = bool(ablation) and ablation.items() <= values.items()
    is_plain = not named and (system in baselines or is_ablated)
    lacks_control = not is_plain and control is None and bool(system.parent or plainer)
    return Controls(baseline, control, on_control_trees, is_plain, lacks_control)


class StudiedSystem(Record):
    """What the settings say about a system, and which others it is compared with."""

    name: str
    plain_name: str  # without its size
    size: Size | None
    number: int  # its place in params.yaml
    root: str  # the ancestor that was trained from random weights, or itself
    seed_pool: str | None
    family: str  # its architecture
    streams: list[str]
    reads_trees: bool
    reads_tags: bool
    control_trees: str | None  # their name, if they are control trees
    trees: dict[str, list[str]] = Field(default_factory=dict)  # those that it reads, by set
    seeds: int  # how many it has
    is_fixed: bool  # whether it is the same model for every seed
    fine_tuned: bool
    one_model: str | None  # itself or the ancestor that is trained once, if any is
    swept: bool
    curves: dict[str, str]
    baseline: str | None
    control: str | None
    on_control_trees: list[str]  # the systems that differ from it only in that
    is_method: bool  # whether it gets an answer
    primary: bool
    lacks_control: bool
    tuned_as: str | None = None  # the system whose tuned settings it takes: itself, if it has trials of its own


def study_systems(config: Config) -> dict[System, StudiedSystem]:
    """A system gets an answer unless it is a baseline, another system's control trees, or part of a sweep."""
    controls = {system: find_controls(system, config) for system in config.systems}
    tree_controls = {other for system in config.unswept for other in controls[system].on_control_trees}
    plain_names = list(dict.fromkeys(system.plain_name for system in config.systems))
    primary = config.params.evaluation.primary
    methods = [system for system in config.unswept if not controls[system].is_plain and system not in tree_controls]
    primaries = [system for system in methods if primary is None or system.plain_name in primary]
    tuned = _tuned_as(config, controls, primaries) if config.params.tuning.trials else {}
    studied = {}
    for system, found in controls.items():
        tuned_as = tuned[system].name if system in tuned else None
        studied[system] = StudiedSystem(
            name=system.name,
            plain_name=system.plain_name,
            size=system.size,
            number=plain_names.index(system.plain_name),
            root=system.root.name,
            seed_pool=seed_pool(system, tuned_as),
            family=system.root.method.architecture or system.root.method_name,
            streams=system.sources,
            reads_trees=system.reads_trees,
            reads_tags=system.reads_tags,
            control_trees=control_trees(system, config),
            seeds=len(config.seeds(system)),
            is_fixed=system.train_once or not system.is_trained,
            fine_tuned=system.parent is not None,
            one_model=system.one_model.plain_name if system.one_model else None,
            swept=config.is_swept(system),
            curves=dict(system.method.curves),
            baseline=found.baseline.name if found.baseline else None,
            control=found.control.name if found.control else None,
            on_control_trees=[other.name for other in found.on_control_trees],
            is_method=system in methods,
            primary=system in primaries,
            lacks_control=found.lacks_control,
            tuned_as=tuned_as,
        )
    return studied


def _tuned_as(config: Config, controls: Mapping[System, Controls], primaries: list[System]) -> dict[System, System]:
    """For each system that takes tuned settings, the system whose trials choose them.

    The primary systems, their controls and their baselines have trials of their own. In a run without methods, all
    systems do. Any other system follows the one that it is compared with, so that the two still differ in one thing.
    """
    with_trials = set(primaries or config.unswept)
    for system in primaries:
        with_trials |= {other for other in (controls[system].control, controls[system].baseline) if other}
    follows = {system: found.control for system, found in controls.items()}
    for system in config.unswept:
        follows |= dict.fromkeys(controls[system].on_control_trees, system)
    by_name = {system.name: system for system in config.systems}
    for sweep in config.sweeps:
        follows |= {by_name[member]: by_name[sweep.system] for member in sweep.members}

    tuned = {}
    for system in config.systems:
        chain = [system]
        while chain[-1] not in with_trials and (followed := follows[chain[-1]]) and followed not in chain:
            chain.append(followed)
        leader = chain[-1]
        can_follow = system.is_trained and _group(leader) == _group(system)
        if leader in with_trials and can_follow and config.params.tuning.covers(system):
            tuned[system] = leader
    return tuned


def check_primaries(config: Config) -> None:
    """Refuses a primary system that could get no answer."""
    for system in study_systems(config).values():
        if system.plain_name not in (config.params.evaluation.primary or []):
            continue
        if not system.is_method:
            raise SynmtError(
                f"evaluation.primary: `{system.plain_name}` is a baseline or a control. List only methods."
            )
        if not system.control:
            raise SynmtError(
                f"evaluation.primary: `{system.name}` has no control. Add a system with the same settings but without "
                "the method, or name one as its `control`."
            )


def comparable_seeds(first: StudiedSystem, second: StudiedSystem) -> int:
    """On how many seeds two systems are compared. A model that is trained once for only one of them is one seed."""
    if first.one_model != second.one_model:
        return 1
    return min((system.seeds for system in (first, second) if system.plain_name != system.one_model), default=1)


def is_paired(first: StudiedSystem, second: StudiedSystem) -> bool:
    """Whether the two are compared seed by seed: if they start from one model, or one of them never varies."""
    return first.root == second.root or first.is_fixed or second.is_fixed


def seed_pool(system: System, tuned_as: str | None = None) -> str | None:
    """Systems with the same pool have one kind of network, one schedule and one size, and so like seed noise.
    A fine-tuned system is in none: most of its noise is its parent's."""
    if system.parent:
        return None
    group, shared = _group(system)
    values = system.method.settings.model_dump(mode="json", include=set(shared.model_fields))
    return json.dumps([group, values, system.size, tuned_as], sort_keys=True)


def _group(system: System) -> tuple[str, type[Optimization]]:
    """The most general group of `defaults` that it draws on, such as `transformer`, and that group's settings."""
    groups = settings_groups(system.method.Settings)
    return next(iter(groups.items()), (system.method_name, system.method.Settings))


def control_trees(system: System, config: Config) -> str | None:
    """The name of the control trees that it reads on either side, if it does."""
    if not system.reads_trees:
        return None
    names = [system.trees]
    if system.trees == PARSED:
        target_parser = config.parser(config.params.data.langs[1]) if system.method.uses_spans else None
        names = [choice.name for choice in (config.source_parser(system), target_parser) if choice]
    return next((name for name in names if find_parser(name).is_control), None)


def _values(system: System) -> dict[str, Any]:
    """The settings that a control must share. A guard changes nothing until it stops a run, which then has a note."""
    return system.method.settings.model_dump(exclude={"max_bleu_drop"})
