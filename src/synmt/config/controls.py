"""Which systems each system is compared with."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from synmt.config.systems import System
from synmt.plugin.settings import PARSED, FineTuning, WithTrees


@dataclass(frozen=True)
class Controls:
    # What a paper would compare it with: its parent, or the plainer method that it extends.
    baseline: System | None
    # The same training without the method's idea.
    control: System | None
    # The same method on control trees.
    twins: list[System]
    # Whether it is itself a baseline or a control, and so claims nothing.
    is_plain: bool

    @property
    def lacks_control(self) -> bool:
        return not self.is_plain and self.control is None and self.baseline is not None


def find_controls(system: System, systems: Sequence[System]) -> Controls:
    settings = system.method.settings
    values = settings.model_dump()
    siblings = [other for other in systems if other is not system and other.parent is system.parent]
    plainer = [other for other in siblings if type(other.method.settings) in type(settings).__mro__[1:]]
    if system.parent:
        plainer = [other for other in plainer if type(other.method.settings) is FineTuning]
    matching = [other for other in plainer if other.method.settings.model_dump().items() <= values.items()]

    def same_but(changes: Mapping[str, Any]) -> list[System]:
        own = [other for other in siblings if other.method_name == system.method_name]
        return [other for other in own if other.method.settings.model_dump() == {**values, **changes} != values]

    ablation = system.method.without_syntax()
    named = [other for other in systems if other.name == system.control]
    control = next(iter([*named, *same_but(ablation), *matching]), None)
    twins = []
    if isinstance(settings, WithTrees) and settings.trees == PARSED:
        twins = [
            twin for source in dict.fromkeys(other.trees for other in siblings) for twin in same_but({"trees": source})
        ]
    is_own_control = bool(ablation) and ablation.items() <= values.items()
    extends = system.parent is not None or plainer or isinstance(settings, WithTrees)
    is_plain = not named and (type(settings) is FineTuning or is_own_control or not extends)
    return Controls(system.parent or next(iter([*matching, *plainer]), control), control, twins, is_plain)
