"""The notes beside a score: a training failed, a method was not really tried, or a filter took much of the data."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

DIVERGED = "training diverged"
LEARNED_NOTHING = "training learned nothing"
BAD_PARENT = "its parent's training failed"
DESTROYED_PARENT = "stopped early, since it was destroying its parent"
AUXILIARY_LOSS_STUCK = "auxiliary loss hardly moved"
AUXILIARY_LOSS_ROSE = "auxiliary loss rose"
AUXILIARY_LOSS_DIVERGED = "auxiliary loss diverged"

_DOUBLED_PERPLEXITY = math.log(2)
_LEAST_CHANGE = 0.02  # of a loss, as a share of where it began
_MOST_GROWTH = 1.5  # of an auxiliary loss, as a multiple of where it began
_UPDATES_TO_BEAT_UNIGRAMS = 200  # a shorter run need only beat random weights
_MOST_FLAT_TREES = 0.2
_MOST_DROPPED = 0.2
_LEAST_BLEU = 5
_LEAST_CHRF = 30
_LOW_BLEU = 10
# Of the validation loss over the last quarter of a training: about 1% and 10% of the perplexity.
_SLOW_FALL = 0.01
_FAST_FALL = 0.1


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


def auxiliary_loss_notes(first: float, last: float) -> list[str]:
    """From a method's auxiliary loss on validation data, before the first update and after the last.
    One that is zero both times, such as a loss that needs dropout, cannot be judged there."""
    if last > _MOST_GROWTH * first > 0:
        return [AUXILIARY_LOSS_DIVERGED]
    least_change = _LEAST_CHANGE * abs(first)
    if first == last == 0 or last < first - least_change:
        return []
    return [AUXILIARY_LOSS_ROSE] if last > first + least_change else [AUXILIARY_LOSS_STUCK]


def is_too_weak(bleu: float, chrf: float) -> bool:
    """Whether a system hardly translates. In a language with long words, only chrF may show that it does."""
    return bleu < _LEAST_BLEU and chrf < _LEAST_CHRF


def is_still_learning(curves: Sequence[Sequence[Mapping[str, float]]], bleu: float) -> bool:
    """Whether a system that was trained from random weights stopped well short of its best, by its seeds' curves.

    Nearly every validation loss falls a little to the end. That is a doubt only while the system's BLEU is low.
    """
    falls = []
    for curve in curves:
        updates = [record["update"] for record in curve[1:]]
        losses = [record["valid_loss"] for record in curve[1:]]
        falls.append(np.interp(0.75 * updates[-1], updates, losses) - losses[-1])
    return bool(np.mean(falls) > (_SLOW_FALL if bleu < _LOW_BLEU else _FAST_FALL))


def flat_tree_notes(described: Mapping[str, Any], trees: Mapping[str, Sequence[str]]) -> list[str]:
    """`described` is the data's report. `trees` names those that a system reads, such as `parsed/source`, by set."""
    notes = []
    for set_name, names in trees.items():
        share = max((described[set_name]["flat_share"][name] for name in names), default=0)
        notes += flat_share_notes(share, set_name)
    return notes


def flat_share_notes(share: float, set_name: str) -> list[str]:
    """A note if this share of a set's trees is too large."""
    return [f"{share:.0%} flat trees in {set_name}"] if share > _MOST_FLAT_TREES else []


def filter_notes(dropped: Mapping[str, int], pairs: int) -> list[str]:
    """`dropped` counts by their reason the pairs that were dropped, out of so many."""
    notes = []
    for reason, count in dropped.items():
        if count > _MOST_DROPPED * pairs:
            notes.append(f"{count / pairs:.0%} of the training pairs were dropped ({reason})")
    return notes
