"""One plain answer for each method, and the sentences that support it."""

from collections.abc import Sequence
from dataclasses import dataclass

from synmt.verdicts.comparisons import Found, doubt, unfit
from synmt.verdicts.controls import StudiedSystem
from synmt.verdicts.evidence import Evidence
from synmt.verdicts.notes import AUXILIARY_LOSS_ROSE, AUXILIARY_LOSS_STUCK
from synmt.verdicts.seed_tests import LEVEL, MOST_SEEDS
from synmt.verdicts.significance import GAINS, LOSSES, OPEN, Comparison, needs

NONE = "–"  # in place of a figure that was not measured
SYNTAX_HELPED = "syntax helped"
SOMETHING_ELSE_HELPED = "something else helped"
NO_DIFFERENCE = "it made no difference"
HURT = "it hurt"
UNDECIDED = "undecided"
NO_VERDICT = "no verdict"

_BY_VERDICT = {
    "slightly worse": HURT,
    "worse": HURT,
    "equivalent": NO_DIFFERENCE,
    "not distinguishable": UNDECIDED,
    "no verdict": NO_VERDICT,
}
_RELATION = {
    "better": "did better than",
    "slightly better": "did slightly better than",
    "slightly worse": "did slightly worse than",
    "worse": "did worse than",
    "equivalent": "did as well as",
    "not distinguishable": "could not be distinguished from",
    "no verdict": "got no verdict against",
}


@dataclass(frozen=True)
class Answer:
    """What the experiment says of one method."""

    system: str
    word: str  # such as `syntax helped`
    headline: str
    details: str
    exploratory: bool

    @property
    def title(self) -> str:
        """The system and the word."""
        return f"{self.system}: {self.word}" + (" (exploratory)" if self.exploratory else "")


def answer(study: Evidence, system: StudiedSystem, name: str, found: Found) -> Answer:
    """`name` is what the report calls the system, and `found` has the comparisons on the main set."""
    if why_not := _why_no_verdict(study, system):
        return Answer(name, NO_VERDICT, why_not[0], " ".join(why_not[1:]), not system.primary)
    control = study.systems[str(system.control)]
    result = found[system.name, control.name]
    against_trees = [found[system.name, other] for other in system.on_control_trees if (system.name, other) in found]
    word = _word(system, result, against_trees)

    headline = f"{signed(result.difference)} {study.metric_title} against {control.plain_name}."
    if result.verdict.startswith("slightly"):
        headline += f" It is {result.verdict}: the difference is real, but under the margin of {study.margin:g}."
    elif result.verdict == "better" and word == UNDECIDED:
        headline += " It is better."
    if word in (UNDECIDED, NO_VERDICT):
        headline += f" {_what_is_missing(study, system, found)}"

    sentences = [_certainty(result, study.margin)]
    for tree_control in system.on_control_trees:
        sentences.append(_about_control_trees(study, system, tree_control, found))
    if system.control_trees:
        sentences.append(f"It ran on {system.control_trees} trees, which contain no syntax.")
    elif not system.reads_trees:
        sentences.append("It reads no trees.")
    elif not against_trees and word == UNDECIDED:
        sentences.append("No control trees were compared, so this cannot show that syntax is the cause.")
    sentences.append(_about_tuning(study, system, control))
    return Answer(name, word, headline, " ".join(sentences), not system.primary)


def _about_tuning(study: Evidence, system: StudiedSystem, control: StudiedSystem) -> str:
    trials = "one trial" if study.trials == 1 else f"{study.trials} trials"
    if (system.tuned_as, control.tuned_as) == (system.name, control.name):
        return f"It and its control were each tuned with {trials}."
    if not (system.tuned_as or control.tuned_as):
        return "synmt tuned neither it nor its control."
    if system.tuned_as == control.tuned_as:
        return f"It uses the settings that {trials} chose for {study.systems[str(system.tuned_as)].plain_name}."
    return f"Only {(system if system.tuned_as else control).plain_name} was tuned, with {trials}."


def _what_is_missing(study: Evidence, system: StudiedSystem, found: Found) -> str:
    """Why a method that was compared has no answer yet."""
    is_better = found[system.name, str(system.control)].verdict in GAINS
    others = system.on_control_trees if is_better else [str(system.control)]
    compared = {other: found[system.name, other] for other in others if (system.name, other) in found}
    sentences = []
    for other, result in compared.items():
        if result.verdict in OPEN and (why_not := doubt(study, (system.name, other), result, study.main_set)):
            sentences.append(why_not)
    subject = "To show that syntax is the cause, it" if is_better else "It"
    if undecided := [result for result in compared.values() if result.verdict == "not distinguishable"]:
        sentences.append(f"{subject} needs {to_decide(undecided, study.margin)}.")
    elif not compared:
        sentences.append(f"{subject} needs control trees.")
    return " ".join(sentences)


def _word(system: StudiedSystem, result: Comparison, against_trees: Sequence[Comparison]) -> str:
    if result.verdict not in GAINS:
        return _BY_VERDICT[result.verdict]
    verdicts = {comparison.verdict for comparison in against_trees}
    if system.control_trees or not system.reads_trees or verdicts & {"equivalent", *LOSSES}:
        return SOMETHING_ELSE_HELPED
    return SYNTAX_HELPED if verdicts and verdicts <= set(GAINS) else UNDECIDED


def _why_no_verdict(study: Evidence, system: StudiedSystem) -> list[str]:
    if notes := unfit(study, system.name, study.main_set):
        sentences = [f"This run is not a valid test of the method: {'; '.join(notes)}."]
        if AUXILIARY_LOSS_STUCK in notes or AUXILIARY_LOSS_ROSE in notes:
            ends = [report["second_loss"] for report in study.trainings(system.name) if "second_loss" in report]
            before, after = min(ends, key=lambda losses: losses[0] - losses[1])
            sentences.append(f"On validation data the auxiliary loss went from {before:.2f} to {after:.2f}.")
        return sentences
    if not system.control:
        advice = "Add a system with the same settings but without the method, or name one as its `control`."
        return ["This run has no control for it.", advice]
    if notes := unfit(study, system.control, study.main_set):
        return [f"Its control, {system.control}, has a note: {'; '.join(notes)}."]
    return []


def to_decide(undecided: Sequence[Comparison], margin: float) -> str:
    """Such as `about 7 seeds and 2,400 test sentences`: what would probably decide all of these comparisons."""
    if any(comparison.seeds == 1 for comparison in undecided):
        return "three seeds or more"
    if not all(comparison.interval for comparison in undecided):
        return "seeds that give different scores"
    wanted = [needs(comparison, margin) for comparison in undecided]
    amounts = []
    if seeds := max((need.seeds or 0 for need in wanted), default=0):
        amounts.append(f"over {MOST_SEEDS} seeds" if seeds >= MOST_SEEDS else f"about {seeds} seeds")
    if sentences := max((need.sentences or 0 for need in wanted), default=0):
        amounts.append(f"about {sentences:,} test sentences")
    return " and ".join(amounts)


def _certainty(result: Comparison, margin: float) -> str:
    if result.interval:
        low, high = result.interval.bounds
        interval = f"With {result.seeds} seeds, the 95% interval is {signed(low)} to {signed(high)}."
        return interval + (f" Any true difference is under {margin:g}." if result.verdict == "equivalent" else "")
    if result.seeds > 1:
        return "The scores do not vary between seeds, so there is no interval."
    reach = "does not explain" if result.bootstrap_p_holm < LEVEL else "could explain"
    return f"With one seed, the choice of test sentences {reach} the difference (p {p_value(result.bootstrap_p_holm)})."


def _about_control_trees(study: Evidence, system: StudiedSystem, tree_control: str, found: Found) -> str:
    """`tree_control` names the same method on control trees."""
    if not (real := found.get((system.name, tree_control))):
        return f"{tree_control} is left out: {'; '.join(unfit(study, tree_control, study.main_set))}."
    trees, control = study.systems[tree_control].control_trees, study.systems[str(system.control)]
    without_syntax = found[tree_control, control.name]
    if real.seeds == 1:  # no verdict is possible, however large the difference
        return (
            f"Real trees scored {signed(real.difference)} against {trees} trees, and {trees} trees "
            f"{signed(without_syntax.difference)} against {control.plain_name}."
        )
    return (
        f"Real trees {_RELATION[real.verdict]} {trees} trees ({signed(real.difference)}), and {trees} trees "
        f"{_RELATION[without_syntax.verdict]} {control.plain_name} ({signed(without_syntax.difference)})."
    )


def signed(value: float) -> str:
    """With a sign, and never as minus zero."""
    return f"{round(value, 2) + 0.0:+.2f}"


def p_value(p: float | None) -> str:
    """To three places, or as a bound below those."""
    if p is None:
        return NONE
    return "< 0.001" if p < 0.001 else f"{p:.3f}"
