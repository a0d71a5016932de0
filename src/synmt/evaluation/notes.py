"""The notes that keep a system from a verdict: its training failed, or its method was not really tried."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

DIVERGED = "training diverged"
LEARNED_NOTHING = "training learned nothing"
BAD_PARENT = "its parent's training failed"
SECOND_LOSS_STUCK = "second loss hardly moved"

_DOUBLED_PERPLEXITY = math.log(2)
_LEAST_CHANGE = 0.02  # of a loss, as a share of where it began
_MOST_FLAT_TREES = 0.2


def training_notes(losses: Sequence[float], fine_tuned: bool) -> list[str]:
    """`losses` are on validation data: before the first update, after the last, and of the model that is kept."""
    first, last, kept = losses
    if not all(loss < first + _DOUBLED_PERPLEXITY for loss in (last, kept)):  # also if one is not a number
        return [DIVERGED]
    return [] if fine_tuned or first - kept > _LEAST_CHANGE * first else [LEARNED_NOTHING]


def inherited_notes(parent_notes: Sequence[str]) -> list[str]:
    """Fine-tuning a failed model mends it, which says nothing about a method."""
    return [BAD_PARENT] if {DIVERGED, LEARNED_NOTHING, BAD_PARENT} & set(parent_notes) else []


def second_loss_notes(first: float, last: float) -> list[str]:
    """From a method's auxiliary loss on validation data, before the first update and after the last.
    A loss that rose did act on the model, so that method was tried."""
    return [] if abs(last - first) > _LEAST_CHANGE * abs(first) else [SECOND_LOSS_STUCK]


def flat_tree_notes(described: Mapping[str, Any], trees: Mapping[str, Sequence[str]]) -> list[str]:
    """`described` is the data's report. `trees` names those that a system reads, such as `parsed/source`, by set."""
    notes = []
    for set_name, names in trees.items():
        share = max((described[set_name]["flat_share"][name] for name in names), default=0)
        if share > _MOST_FLAT_TREES:
            notes.append(f"{share:.0%} flat trees in {set_name}")
    return notes
