"""The ladder of controls: from no trees, over word classes and tags, to the parser's whole trees."""

from collections.abc import Collection
from itertools import pairwise
from typing import NamedTuple

from synmt.config.ladder import LEXICAL, TAGGED
from synmt.verdicts.controls import StudiedSystem
from synmt.verdicts.evidence import Evidence

Pair = tuple[str, str]  # a system, and the one that it is compared with

WORD_CLASSES = "word classes"
TAGS = "tags"
STRUCTURE = "structure"
ANY_TREES = "any trees"


class Rungs(NamedTuple):
    """The systems that are one method on control trees."""

    tagged: str | None
    lexical: str | None
    # Those on trees that tell the method nothing about the sentence, such as `shuffled`. For a method that sees no
    # tags, that is true of all control trees.
    empty: list[str]


class LadderStep(NamedTuple):
    """What one system knows and the one below it does not. Where a rung is missing, that is several things."""

    adds: tuple[str, ...]
    pair: Pair

    @property
    def name(self) -> str:
        """Such as `tags and structure`."""
        *others, last = self.adds
        return f"{', '.join(others)} and {last}" if others else last


def rungs_of(study: Evidence, method: StudiedSystem) -> Rungs:
    """Sorts a method's systems on control trees by what they know."""
    by_trees = {study.systems[name].control_trees: name for name in method.on_control_trees}
    tagged = by_trees.get(TAGGED) if method.reads_tags else None
    lexical = by_trees.get(LEXICAL) if method.reads_tags else None
    return Rungs(tagged, lexical, [name for name in method.on_control_trees if name not in (tagged, lexical)])


def steps_of(study: Evidence, method: StudiedSystem, compared: Collection[Pair]) -> list[LadderStep]:
    """The steps from its control up to the method, which add up to its gain. Empty if no rung lies between the two."""
    rungs = rungs_of(study, method)
    control = str(method.control)
    if (method.name, control) not in compared:
        return []
    if not method.reads_tags:
        for rung in rungs.empty:
            if (method.name, rung) in compared:
                return [LadderStep((ANY_TREES,), (rung, control)), LadderStep((STRUCTURE,), (method.name, rung))]
        return []
    systems = [control, str(rungs.lexical), str(rungs.tagged), method.name]
    levels = [0, *(level for level in (1, 2) if (method.name, systems[level]) in compared), 3]
    steps = []
    for low, high in pairwise(levels):
        steps.append(LadderStep((WORD_CLASSES, TAGS, STRUCTURE)[low:high], (systems[high], systems[low])))
    return steps if len(steps) > 1 else []
