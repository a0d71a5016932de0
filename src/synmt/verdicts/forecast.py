"""What the planned seeds can detect, said before any of them is trained."""

import math
from collections import Counter
from collections.abc import Collection

from synmt.config.ladder import TAGGED
from synmt.config.load import Config
from synmt.plugin.registry import metric_title
from synmt.verdicts.controls import StudiedSystem, comparable_seeds, is_paired, study_systems
from synmt.verdicts.seed_tests import MOST_SEEDS, SeedDesign

# Standard deviations over seeds, as docs/statistics.md gives them.
_OF_A_SCORE = 0.4
_OF_A_PAIRED_DIFFERENCE = 0.1


def forecast(config: Config) -> list[str]:
    """A line for each group of primary systems whose comparisons are alike."""
    systems = {system.name: system for system in study_systems(config).values()}
    primaries = [system for system in systems.values() if system.primary and system.control]
    designs = {system.name: _design(system, systems[str(system.control)]) for system in primaries}
    tested = Counter(system.size for system in primaries if designs[system.name])
    alike: dict[str, list[StudiedSystem]] = {}
    for system in primaries:
        design = designs[system.name]
        outlook = _outlook(config, design, tested[system.size]) if design else "one seed is not enough for a verdict."
        alike.setdefault(outlook, []).append(system)
        trees = {systems[name].control_trees for name in system.on_control_trees}
        if system.reads_trees and not (TAGGED in trees if system.reads_tags else trees):
            lack = f"without `{TAGGED}` in `evaluation.controls`, a gain cannot be attributed to structure."
            alike.setdefault(lack, []).append(system)
    lines = [f"  {_names(systems, primaries)}: {outlook}" for outlook, systems in alike.items()]
    if not lines:
        return []
    assumed = f"if scores vary by {_OF_A_SCORE} from seed to seed, and fine-tuning gains by {_OF_A_PAIRED_DIFFERENCE}"
    return [f"What these seeds can show, {assumed}:" if tested else "What these seeds can show:", *lines]


def _names(systems: list[StudiedSystem], primaries: Collection[StudiedSystem]) -> str:
    """A system's size is named only where the line does not hold for all of its sizes."""
    partly = {system.plain_name for system in primaries if system not in systems}
    return ", ".join(dict.fromkeys(s.name if s.plain_name in partly else s.plain_name for s in systems))


def _design(system: StudiedSystem, control: StudiedSystem) -> SeedDesign | None:
    seeds = comparable_seeds(system, control)
    if seeds < 2:
        return None
    if is_paired(system, control):
        return SeedDesign(_OF_A_PAIRED_DIFFERENCE if system.fine_tuned else _OF_A_SCORE, seeds, seeds - 1)
    return SeedDesign(math.sqrt(2) * _OF_A_SCORE, seeds, 2 * (seeds - 1))


def _outlook(config: Config, design: SeedDesign, family: int) -> str:
    margin = config.params.evaluation.margin
    gain = design.detectable(family)
    seeds = design.seeds_to_decide(margin, family)
    found = f"{design.seeds} seeds usually find a difference of {gain:.1f} {metric_title(config.metrics[0])} or more"
    if seeds == design.seeds:
        return f"{found}, and can show that a difference is under {margin:g}."
    roughly = "over" if seeds >= MOST_SEEDS else "about"
    return f"{found}. Showing that a difference is under {margin:g} takes {roughly} {seeds} seeds."
