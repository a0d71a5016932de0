"""Which comparisons a study makes, and which of them share a correction."""

from dataclasses import replace
from statistics import fmean

import numpy as np

from synmt.verdicts.controls import comparable_seeds, is_paired
from synmt.verdicts.evidence import Evidence
from synmt.verdicts.notes import AUXILIARY_LOSS_ROSE, AUXILIARY_LOSS_STUCK, is_still_learning, is_too_weak
from synmt.verdicts.seed_tests import SeedNoise, pooled_noise
from synmt.verdicts.significance import Comparison, Contrast, Rule, compare_systems

Pair = tuple[str, str]  # a system, and the one that it is compared with
Found = dict[Pair, Comparison]


def compare(study: Evidence, set_name: str) -> Found:
    """Each method against its control and its control trees, and those trees against the control.

    At each size, the primaries' controls are one family and their control trees another. "Syntax helped" needs
    both, so the two need no correction between them. Every other comparison is exploratory, and stands alone.
    """
    family_of: dict[Pair, object] = {}
    for method in study.methods:
        if method.control:
            pair = (method.name, method.control)
            family_of[pair] = ("control", method.size) if method.primary else pair
        for tree_control in method.on_control_trees:
            pair = (method.name, tree_control)
            family_of[pair] = ("trees", method.size) if method.primary else pair
            if method.control:
                family_of[tree_control, method.control] = (tree_control, method.control)

    families: dict[object, list[Pair]] = {}
    for pair, family in family_of.items():
        if not any(unfit(study, name, set_name) for name in pair):
            families.setdefault(family, []).append(pair)
    rule = Rule(study.metric.score, study.metric.higher_is_better, study.margin)
    found: Found = {}
    for pairs in families.values():
        contrasts = [_contrast(study, *pair, set_name) for pair in pairs]
        found |= dict(zip(pairs, compare_systems(contrasts, rule), strict=True))
    for pair, result in found.items():
        if result.verdict != "not distinguishable" and doubt(study, pair, result, set_name):
            found[pair] = replace(result, verdict="no verdict")
    return {pair: found[pair] for pair in family_of if pair in found}


def doubt(study: Evidence, pair: Pair, result: Comparison, set_name: str) -> str | None:
    """Why the two systems' scores cannot say which method is better, whatever the tests find."""

    def mean_score(name: str, metric: str) -> float:
        return fmean(study.scores(name, set_name, metric=metric))

    if all(is_too_weak(mean_score(name, "bleu"), mean_score(name, "chrf")) for name in pair):
        best = max(mean_score(name, "bleu") for name in pair)
        return f"The models are too weak to compare: the better one has {best:.1f} BLEU. Train longer, or on more data."
    if result.verdict == "equivalent":
        return None
    system_leads = (result.difference > 0) == study.metric.higher_is_better
    ahead, behind = pair if system_leads else pair[::-1]
    curves = [training["curve"] for training in study.trainings(behind)]
    if study.systems[behind].fine_tuned or not all(curves):  # a published model has none
        return None
    if is_still_learning(curves, mean_score(behind, "bleu")):
        return (
            f"{study.systems[ahead].plain_name} may only learn faster: the validation loss of "
            f"{study.systems[behind].plain_name} was still falling when its training ended. Give both more `updates`."
        )
    return None


def unfit(study: Evidence, name: str, set_name: str) -> list[str]:
    """The notes that keep a system from being compared. On control trees, an auxiliary loss need not fall."""
    system, notes = study.systems[name], study.faults(name, [set_name])
    if system.control_trees and not system.is_method:
        return [note for note in notes if note not in (AUXILIARY_LOSS_STUCK, AUXILIARY_LOSS_ROSE)]
    return notes


def _contrast(study: Evidence, system: str, control: str, set_name: str) -> Contrast:
    """On the seeds that can be compared. A parent that is trained once stands beside each of them."""
    ours = study.systems[system]
    theirs = study.systems[control]
    seeds = comparable_seeds(ours, theirs)
    statistics = []
    for name in (control, system):
        found = study.statistics(name, set_name)[:seeds]
        statistics.append(np.broadcast_to(found, (seeds, *found.shape[1:])))
    pool = _pool(study, ours.seed_pool, set_name) if ours.seed_pool and ours.seed_pool == theirs.seed_pool else None
    return Contrast(statistics[0], statistics[1], is_paired(ours, theirs), pool)


def _pool(study: Evidence, pool: str, set_name: str) -> SeedNoise:
    scores = {}  # without repeats, since two names for the same settings are the same runs
    for name, system in study.systems.items():
        if system.seed_pool == pool and not system.swept and not unfit(study, name, set_name):
            scores[study.statistics(name, set_name).tobytes()] = study.scores(name, set_name)
    return pooled_noise(list(scores.values()))
