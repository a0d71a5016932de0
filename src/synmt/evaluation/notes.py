"""The notes beside a score: a training failed, a method was not really tried, or a filter took much of the data."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

DIVERGED = "training diverged"
LEARNED_NOTHING = "training learned nothing"
BAD_PARENT = "its parent's training failed"
DESTROYED_PARENT = "stopped early, since it was destroying its parent"
SECOND_LOSS_STUCK = "second loss hardly moved"
SECOND_LOSS_DIVERGED = "second loss diverged"

_DOUBLED_PERPLEXITY = math.log(2)
_LEAST_CHANGE = 0.02  # of a loss, as a share of where it began
_MOST_GROWTH = 1.5  # of a second loss, as a multiple of where it began
_UPDATES_TO_BEAT_UNIGRAMS = 200  # a shorter run need only beat random weights
_MOST_FLAT_TREES = 0.2
_MOST_DROPPED = 0.2


def training_notes(curve: Sequence[Mapping[str, float]], kept_loss: float, unigram_loss: float | None) -> list[str]:
    """`kept_loss` is the validation loss of the model that is kept. `unigram_loss` is the best that word frequencies
    alone can reach there, or None for a fine-tuning, which need not improve on its parent."""
    first, last = curve[0], curve[-1]
    # Written with `not`, so that a loss that is not a number counts.
    if not all(loss < first["valid_loss"] + _DOUBLED_PERPLEXITY for loss in (last["valid_loss"], kept_loss)):
        return [DIVERGED]
    # On the way: overfitting raises the validation loss alone.
    best = {name: min(record[name] for record in curve[1:]) for name in ("valid_loss", "train_loss")}
    if all(last[name] > loss + _DOUBLED_PERPLEXITY for name, loss in best.items()):
        return [DIVERGED]
    if unigram_loss is None:
        return []
    to_beat = unigram_loss if last["update"] >= _UPDATES_TO_BEAT_UNIGRAMS else first["valid_loss"]
    return [] if kept_loss < (1 - _LEAST_CHANGE) * to_beat else [LEARNED_NOTHING]


def inherited_notes(parent_notes: Sequence[str]) -> list[str]:
    """Fine-tuning a failed model mends it, which says nothing about a method."""
    return [BAD_PARENT] if {DIVERGED, LEARNED_NOTHING, DESTROYED_PARENT, BAD_PARENT} & set(parent_notes) else []


def second_loss_notes(first: float, last: float) -> list[str]:
    """From a method's auxiliary loss on validation data, before the first update and after the last.
    One that is zero both times, such as a loss that needs dropout, cannot be judged there."""
    if last > _MOST_GROWTH * first > 0:
        return [SECOND_LOSS_DIVERGED]
    return [] if first == last == 0 or abs(last - first) > _LEAST_CHANGE * abs(first) else [SECOND_LOSS_STUCK]


def flat_tree_notes(described: Mapping[str, Any], trees: Mapping[str, Sequence[str]]) -> list[str]:
    """`described` is the data's report. `trees` names those that a system reads, such as `parsed/source`, by set."""
    notes = []
    for set_name, names in trees.items():
        share = max((described[set_name]["flat_share"][name] for name in names), default=0)
        if share > _MOST_FLAT_TREES:
            notes.append(f"{share:.0%} flat trees in {set_name}")
    return notes


def filter_notes(dropped: Mapping[str, int], pairs: int) -> list[str]:
    """`dropped` counts by their reason the pairs that were dropped, out of so many."""
    notes = []
    for reason, count in dropped.items():
        if count > _MOST_DROPPED * pairs:
            notes.append(f"{count / pairs:.0%} of the training pairs were dropped ({reason})")
    return notes
