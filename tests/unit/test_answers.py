"""Each answer of the ladder, from made-up scores."""

import numpy as np
import pytest

from synmt.config.load import read_config
from synmt.plugin.metric import Metric, Scoring
from synmt.verdicts.answers import answer
from synmt.verdicts.comparisons import compare, planned_comparisons
from synmt.verdicts.controls import study_systems
from synmt.verdicts.evidence import Evidence
from synmt.verdicts.ladder import steps_of


class MadeUp(Evidence):
    """Every sentence of a run has that run's score."""

    gains: dict[str, float]
    deviation: float

    @property
    def metric(self):
        return Metric(self.scoring)

    def scores(self, system, set_name, given="normal", metric=""):
        trees = self.systems[system].control_trees or ("parsed" if self.systems[system].reads_trees else "none")
        return [30 + self.gains.get(trees, 0) + self.deviation * step for step in (-1, 0, 1)]

    def statistics(self, system, set_name):
        return np.array([[[score, 1]] * 100 for score in self.scores(system, set_name)])

    def documents_of(self, set_name):
        return None

    def trainings(self, system):
        return [{"curve": []}]

    def faults(self, system, sets):
        return []


def study(gains, methods=("features",), deviation=0.05):
    systems = {name: {"method": name} for name in ("transformer", *methods)}
    rungs = [trees for trees in gains if trees != "parsed"]
    params = {"data": {"corpus": "toy", "langs": ["en", "de"]}, "systems": systems, "seeds": [1, 2, 3]}
    studied = list(study_systems(read_config(params | {"evaluation": {"controls": rungs}})).values())
    settings = {"seeds": [1, 2, 3], "sets": ["valid"], "metrics": ["bleu"], "scoring": Scoring("de", "13a", False)}
    return MadeUp(studied=studied, margin=0.5, gains=gains, deviation=deviation, **settings)


def answered(gains, method="features", deviation=0.05):
    made = study(gains, [method], deviation)
    return answer(made, made.systems[method], method, compare(made, "valid"))


@pytest.mark.parametrize(
    ("gains", "expected"),
    [
        ({"parsed": 3, "tagged": 2, "lexical": 1}, "structure helped"),
        ({"parsed": 3, "tagged": 0}, "structure helped"),
        ({"parsed": 2, "tagged": 2, "lexical": 1}, "tags helped"),
        ({"parsed": 2, "tagged": 2, "lexical": 2}, "word classes helped"),
        ({"parsed": 2, "tagged": 2, "lexical": 2, "shuffled": -1}, "word classes helped"),
        ({"parsed": 2, "tagged": 2, "lexical": 2, "shuffled": 2}, "something else helped"),
        ({"parsed": 2, "tagged": 0, "lexical": 2}, "word classes helped"),
        ({"parsed": 6, "lexical": 1}, "it helped"),
        ({"parsed": 2, "tagged": 2}, "it helped"),
        ({"parsed": 2, "shuffled": -1}, "it helped"),
        ({"parsed": 2}, "it helped"),
        ({"parsed": 0, "tagged": -2, "lexical": -4}, "it made no difference"),
        ({"parsed": -1, "tagged": -2}, "it hurt"),
    ],
)
def test_the_answer_names_the_highest_step_that_was_shown(gains, expected):
    assert answered(gains).word == expected


def test_for_a_method_that_sees_no_tags_any_control_trees_test_the_structure():
    assert answered({"parsed": 2, "chain": 0}, "pascal").word == "structure helped"
    assert answered({"parsed": 2, "tagged": 2, "lexical": 0}, "pascal").word == "something else helped"


def test_a_higher_step_is_ruled_out_only_by_an_equivalence():
    ruled_out = answered({"parsed": 2, "tagged": 2, "lexical": 0})
    assert "Any further gain from structure is under 0.5." in ruled_out.headline
    assert "features-tagged is all that you need" in ruled_out.headline
    still_open = answered({"parsed": 4.5, "tagged": 4, "lexical": 0}, deviation=0.5)
    assert still_open.word == "tags helped"
    assert "Adding structure changed the score by +0.50 (95% interval -0.63 to +1.63)" in still_open.headline
    assert "all that you need" not in still_open.headline


def test_it_says_when_no_parser_is_needed_and_what_would_find_the_cause():
    assert "it translates without a parser" in answered({"parsed": 2, "tagged": 2, "lexical": 2}).headline
    small_steps = answered({"parsed": 1.5, "tagged": 1, "lexical": 0.5}, deviation=0.5)
    assert small_steps.word == "it helped"
    assert "The cause is not known. Finding it needs about" in small_steps.headline


def test_it_asks_for_a_missing_rung_only_if_that_would_divide_a_gain():
    assert "set `evaluation.controls: [tagged, lexical]`" in answered({"parsed": 2, "tagged": 2}).headline
    assert "Finding it needs about" in answered({"parsed": 1.5, "tagged": 0.75}, deviation=0.5).headline


def test_a_missing_rung_joins_two_steps_and_each_step_is_corrected_across_the_primaries():
    made = study({"parsed": 2, "lexical": 1}, ["features", "multitask"])
    steps = steps_of(made, made.systems["features"], compare(made, "valid"))
    assert [step.name for step in steps] == ["word classes", "tags and structure"]
    families = planned_comparisons(made)
    assert families["features-lexical", "transformer"] == families["multitask-lexical", "transformer"]
    assert len(set(families.values())) == 3


def test_there_is_no_ladder_above_a_control_that_reads_real_trees():
    systems = {name: {"method": name} for name in ("transformer", "features")}
    systems["large"] = {"method": "features", "parser": "spacy", "control": "features"}
    params = {"data": {"corpus": "toy", "langs": ["en", "de"]}, "systems": systems}
    studied = study_systems(read_config(params | {"evaluation": {"controls": ["tagged"]}})).values()
    assert {system.name: system.on_control_trees for system in studied if system.is_method} == {
        "features": ["features-tagged"],
        "large": [],
    }
