"""Which comparisons a study makes, and which of them share a correction."""

from dataclasses import replace
from statistics import fmean

import numpy as np
from numpy.typing import NDArray

from synmt.verdicts.controls import comparable_seeds, is_paired
from synmt.verdicts.evidence import Evidence
from synmt.verdicts.ladder import Pair, rungs_of
from synmt.verdicts.notes import AUXILIARY_LOSS_ROSE, AUXILIARY_LOSS_STUCK, is_still_learning, is_too_weak
from synmt.verdicts.seed_tests import SeedNoise, SeedTest, pooled_noise
from synmt.verdicts.significance import Comparison, Contrast, Rule, compare_systems, difference_of

Found = dict[Pair, Comparison]
Mask = NDArray[np.bool_]  # for each sentence of a set


def compare(study: Evidence, set_name: str) -> Found:
    """Each method against its control and its control trees, and the rungs of its ladder against each other."""
    family_of = planned_comparisons(study)
    families: dict[object, list[Pair]] = {}
    for pair, family in family_of.items():
        if not any(unfit(study, name, set_name) for name in pair):
            families.setdefault(family or pair, []).append(pair)
    found: Found = {}
    for pairs in families.values():
        contrasts = [_contrast(study, *pair, set_name) for pair in pairs]
        found |= dict(zip(pairs, compare_systems(contrasts, _rule(study)), strict=True))
    for pair, result in found.items():
        if result.verdict != "not distinguishable" and doubt(study, pair, result, set_name):
            found[pair] = replace(result, verdict="no verdict")
    return {pair: found[pair] for pair in family_of if pair in found}


def planned_comparisons(study: Evidence) -> dict[Pair, object]:
    """Each comparison with its family, or with None if it is exploratory and stands alone.

    A family holds one kind of comparison, for all primary systems of one size. An answer needs all of its comparisons,
    so the families need no correction between them.
    """
    family_of: dict[Pair, object] = {}
    for method in study.methods:
        tagged, lexical, empty = rungs_of(study, method)
        wanted: list[tuple[str | None, str | None, str | None]] = [(method.name, method.control, "control")]
        wanted += [(method.name, tagged, "structure"), (tagged, method.control, "tagged"), (tagged, lexical, "tags")]
        wanted += [(method.name, lexical, "over lexical"), (lexical, method.control, "lexical")]
        for rung in empty:
            wanted.append((method.name, rung, "over empty trees" if method.reads_tags else "structure"))
            wanted += [(lexical, rung, "word classes"), (rung, method.control, None)]
        for system, other, kind in wanted:
            if system and other:
                family_of[system, other] = (kind, method.size) if kind and method.primary else None
    return family_of


def difference_within(study: Evidence, pair: Pair, set_name: str, inside: Mask) -> tuple[float, SeedTest | None]:
    """The difference on some of a set's sentences, and its test over seeds and those sentences."""
    whole = _contrast(study, *pair, set_name)
    # Without documents each sentence is one, so that the interval allows for a small number of them.
    documents = np.arange(len(inside)) if whole.documents is None else whole.documents
    part = Contrast(whole.control[:, inside], whole.system[:, inside], whole.paired, documents=documents[inside])
    return difference_of(part, _rule(study))


def _rule(study: Evidence) -> Rule:
    return Rule(study.metric.score, study.metric.higher_is_better, study.margin)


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
    return Contrast(statistics[0], statistics[1], is_paired(ours, theirs), pool, study.documents_of(set_name))


def _pool(study: Evidence, pool: str, set_name: str) -> SeedNoise:
    scores = {}  # without repeats, since two names for the same settings are the same runs
    for name, system in study.systems.items():
        if system.seed_pool == pool and not system.swept and not unfit(study, name, set_name):
            scores[study.statistics(name, set_name).tobytes()] = study.scores(name, set_name)
    return pooled_noise(list(scores.values()))
