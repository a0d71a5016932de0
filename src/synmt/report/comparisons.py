"""Which comparisons a study makes, and which of them share a correction."""

from synmt.evaluation.notes import SECOND_LOSS_STUCK
from synmt.evaluation.seed_tests import SeedNoise, pooled_noise
from synmt.evaluation.significance import Comparison, Contrast, Rule, compare_systems
from synmt.report.study import Study

Pair = tuple[str, str]  # a system, and the one that it is compared with
Found = dict[Pair, Comparison]


def compare(study: Study, set_name: str) -> Found:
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
    return {pair: found[pair] for pair in family_of if pair in found}


def unfit(study: Study, name: str, set_name: str) -> list[str]:
    """The notes that keep a system from being compared. On control trees, a second loss may rightly stay put."""
    system, notes = study.systems[name], study.faults(name, [set_name])
    if system.control_trees and not system.is_method:
        return [note for note in notes if note != SECOND_LOSS_STUCK]
    return notes


def _contrast(study: Study, system: str, control: str, set_name: str) -> Contrast:
    ours, theirs = study.systems[system], study.systems[control]
    pool = _pool(study, ours.seed_pool, set_name) if ours.seed_pool and ours.seed_pool == theirs.seed_pool else None
    # Against a model that is the same for every seed, each seed's difference has the other system's noise alone.
    one_is_fixed = any(len({run.score.identity for run in study.runs[name]}) == 1 for name in (system, control))
    paired = ours.root == theirs.root or one_is_fixed
    return Contrast(*study.paired_statistics(control, system, set_name), paired, pool)


def _pool(study: Study, pool: str, set_name: str) -> SeedNoise:
    scores = {}
    for name, system in study.systems.items():
        if system.seed_pool == pool and not unfit(study, name, set_name):
            # By the job, since two names for the same settings are the same runs.
            scores[tuple(run.score.identity for run in study.runs[name])] = study.scores(name, set_name)
    return pooled_noise(list(scores.values()))
