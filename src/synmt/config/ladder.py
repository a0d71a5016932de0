"""`evaluation.controls`: each primary system again, on each of the listed control trees."""

from collections.abc import Sequence

from synmt.base.errors import SynmtError, suggest
from synmt.config.sizes import Entries
from synmt.config.systems import System
from synmt.plugin.registry import PARSERS, find_parser, installed
from synmt.plugin.settings import PARSED

TAGGED = "tagged"
LEXICAL = "lexical"


def with_control_trees(
    entries: Entries, systems: Sequence[System], primary: Sequence[str] | None, controls: Sequence[str]
) -> Entries:
    """The entries of `systems`, and after them those that are missing of each primary's control trees."""
    for trees in controls:
        if trees not in installed(PARSERS) or not find_parser(trees).is_control:
            known = [name for name in installed(PARSERS) if find_parser(name).is_control]
            raise SynmtError(f"evaluation.controls: {trees!r} is not a kind of control trees. {suggest(trees, known)}")
    everything = dict(entries)
    for system in systems:
        is_primary = primary is None or system.plain_name in primary
        if is_primary and _reads_parsed_trees(system) and not has_parsed_control(system, systems):
            for trees in _missing_trees(system, systems, controls):
                name = f"{system.plain_name}-{trees}"
                if name in everything:
                    raise SynmtError(
                        f"evaluation.controls: this adds a system named `{name}`, and `systems` has one with other "
                        "settings. Rename or remove that system."
                    )
                everything[name] = {**entries[system.plain_name], "trees": trees}
    return everything


def has_parsed_control(system: System, systems: Sequence[System]) -> bool:
    """A ladder leads from no syntax up to the real trees, so there is none above a control that reads those too."""
    return any(other.plain_name == system.control and _reads_parsed_trees(other) for other in systems)


def _reads_parsed_trees(system: System) -> bool:
    return system.reads_trees and system.trees == PARSED


def _missing_trees(system: System, systems: Sequence[System], controls: Sequence[str]) -> list[str]:
    listed = []
    for other in systems:
        is_twin = other.parent is system.parent and other.entry() == system.entry() | {"trees": other.trees}
        if is_twin and other.trees != PARSED and find_parser(other.trees).is_control:
            listed.append(other.trees)
    missing = [trees for trees in dict.fromkeys(controls) if trees not in listed]
    if system.reads_tags:
        return missing
    # Control trees differ mostly in their tags, so a method that sees none needs only one kind.
    return [] if listed else missing[:1]
