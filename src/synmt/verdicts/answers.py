"""One plain answer for each method, and the sentences that support it."""

from collections.abc import Sequence
from dataclasses import dataclass

from synmt.config.ladder import LEXICAL, TAGGED
from synmt.verdicts.comparisons import Found, doubt, unfit
from synmt.verdicts.controls import StudiedSystem
from synmt.verdicts.evidence import Evidence
from synmt.verdicts.ladder import STRUCTURE, TAGS, LadderStep, Pair, rungs_of, steps_of
from synmt.verdicts.notes import AUXILIARY_LOSS_ROSE, AUXILIARY_LOSS_STUCK
from synmt.verdicts.seed_tests import LEVEL, MOST_SEEDS, SeedTest
from synmt.verdicts.significance import GAINS, LOSSES, OPEN, Comparison, needs

NONE = "–"  # in place of a figure that was not measured
STRUCTURE_HELPED = "structure helped"
TAGS_HELPED = "tags helped"
WORD_CLASSES_HELPED = "word classes helped"
SOMETHING_ELSE_HELPED = "something else helped"
HELPED = "it helped"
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
_NO_BETTER = ("equivalent", *LOSSES)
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
    word: str  # such as `tags helped`
    headline: str
    details: str
    exploratory: bool

    @property
    def text(self) -> str:
        """The headline and the details."""
        return f"{self.headline} {self.details}".strip()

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
    word = _cause(study, system, found) if result.verdict in GAINS else _BY_VERDICT[result.verdict]
    steps = steps_of(study, system, found)

    headline = [f"{signed(result.difference)} {study.metric_title} against {control.plain_name}."]
    if result.verdict.startswith("slightly"):
        headline.append(f"It is {result.verdict}: the difference is real, but under the margin of {study.margin:g}.")
    if word in (UNDECIDED, NO_VERDICT):
        headline.append(_what_is_missing(study, (system.name, control.name), result))
    elif word == HELPED:
        headline.append(_why_no_cause(study, system, steps, found))
    elif word in (TAGS_HELPED, WORD_CLASSES_HELPED):
        higher = {STRUCTURE} if word == TAGS_HELPED else {TAGS, STRUCTURE}
        headline += [_not_shown(step, found, study.margin) for step in steps if higher.intersection(step.adds)]
    if result.verdict in GAINS:
        headline += _cheaper_model(study, system, found)

    sentences = [_certainty(result, study.margin)]
    if system.reads_tags:
        sentences += [_about_step(study, step, found) for step in steps]
    empty = rungs_of(study, system).empty
    for rung in system.on_control_trees:
        if (system.name, rung) not in found:
            sentences.append(f"{rung} is left out: {'; '.join(unfit(study, rung, study.main_set))}.")
        elif rung in empty:
            sentences.append(_about_control_trees(study, system, rung, found))
    if system.control_trees:
        sentences.append(f"It ran on {system.control_trees} trees, which lack the sentence's structure.")
    elif not system.reads_trees:
        sentences.append("It reads no trees.")
    elif not system.on_control_trees and word == UNDECIDED:
        sentences.append("No control trees were compared, so this cannot show the cause of a gain.")
    sentences.append(_about_tuning(study, system, control))
    return Answer(name, word, " ".join(headline), " ".join(sentences), not system.primary)


def _cause(study: Evidence, system: StudiedSystem, found: Found) -> str:
    """The answer for a method that beats its control: the highest step of the ladder that was shown to help."""

    def verdict(upper: str | None, lower: str | None) -> str | None:
        result = found.get((str(upper), str(lower)))
        return result.verdict if result else None

    def beats(upper: str | None, lower: str | None) -> bool:
        return verdict(upper, lower) in GAINS

    if system.control_trees in (TAGGED, LEXICAL) and system.reads_tags:
        return HELPED
    if system.control_trees or not system.reads_trees:
        return SOMETHING_ELSE_HELPED
    tagged, lexical, empty = rungs_of(study, system)
    empty = [rung for rung in empty if verdict(system.name, rung)]
    if beats(system.name, tagged) and verdict(system.name, lexical) not in _NO_BETTER:
        return STRUCTURE_HELPED
    if not system.reads_tags and empty and all(beats(system.name, rung) for rung in empty):
        return STRUCTURE_HELPED
    if beats(tagged, system.control) and beats(tagged, lexical):
        return TAGS_HELPED
    if beats(system.name, lexical) and not verdict(system.name, tagged):  # tags or structure, but which is not known
        return HELPED
    if beats(lexical, system.control) and all(beats(lexical, rung) for rung in empty):
        return WORD_CLASSES_HELPED
    if any(beats(rung, system.control) and verdict(system.name, rung) in _NO_BETTER for rung in empty):
        return SOMETHING_ELSE_HELPED
    return HELPED


def _why_no_cause(study: Evidence, system: StudiedSystem, steps: Sequence[LadderStep], found: Found) -> str:
    if system.control_trees:
        return "The cause is not known."
    control = study.systems[str(system.control)]
    if control.reads_trees and not control.control_trees:
        return f"{control.plain_name} reads real trees too, so the ladder of controls does not apply."
    # A further rung helps only where it would divide a gain.
    if not steps or any(len(step.adds) > 1 and found[step.pair].verdict in GAINS for step in steps):
        return f"The cause is not known. To find it, set `evaluation.controls: [{TAGGED}, {LEXICAL}]`."
    undecided = [found[step.pair] for step in steps if found[step.pair].verdict == "not distinguishable"]
    if undecided:
        return f"The cause is not known. Finding it needs {to_decide(undecided, study.margin)}."
    return "The cause is not known, since no single step explains the gain."


def _not_shown(step: LadderStep, found: Found, margin: float) -> str:
    """A step above the one that helped. Only an equivalence shows that it adds nothing."""
    result = found[step.pair]
    if result.verdict == "equivalent":
        return f"Any further gain from {step.name} is under {margin:g}."
    interval = f" (95% interval {bounds(result.interval)})" if result.interval else ""
    caveat = ", so a further gain is neither shown nor ruled out" if result.verdict in OPEN else ""
    return f"Adding {step.name} changed the score by {signed(result.difference)}{interval}{caveat}."


def _cheaper_model(study: Evidence, system: StudiedSystem, found: Found) -> list[str]:
    """A sentence on the lowest rung that beats the control and is as good as the method, if there is one."""
    tagged, lexical, _ = rungs_of(study, system)
    if system.streams == ["words"]:  # it translates without trees anyway
        return []
    for rung, saving in ((lexical, "it translates without a parser"), (tagged, "it uses only the parser's tags")):
        over_rung = found.get((system.name, str(rung)))
        if over_rung and over_rung.verdict in _NO_BETTER and found[str(rung), str(system.control)].verdict in GAINS:
            return [f"{study.systems[str(rung)].plain_name} is all that you need: it is as good, and {saving}."]
    return []


def _about_step(study: Evidence, step: LadderStep, found: Found) -> str:
    result = found[step.pair]
    upper, lower = (study.systems[name].plain_name for name in step.pair)
    if result.seeds == 1:  # no verdict is possible, however large the difference
        return f"{step.name.capitalize()}: {upper} scored {signed(result.difference)} against {lower}."
    interval = f", 95% interval {bounds(result.interval)}" if result.interval else ""
    comparison = f"{upper} {_RELATION[result.verdict]} {lower}"
    return f"{step.name.capitalize()}: {comparison} ({signed(result.difference)}{interval})."


def _about_tuning(study: Evidence, system: StudiedSystem, control: StudiedSystem) -> str:
    trials = "one trial" if study.trials == 1 else f"{study.trials} trials"
    if (system.tuned_as, control.tuned_as) == (system.name, control.name):
        return f"It and its control were each tuned with {trials}."
    if not (system.tuned_as or control.tuned_as):
        return "synmt tuned neither it nor its control."
    if system.tuned_as == control.tuned_as:
        return f"It uses the settings that {trials} chose for {study.systems[str(system.tuned_as)].plain_name}."
    return f"Only {(system if system.tuned_as else control).plain_name} was tuned, with {trials}."


def _what_is_missing(study: Evidence, pair: Pair, result: Comparison) -> str:
    """Why a method that was compared with its control has no answer yet."""
    sentences = []
    if why_not := doubt(study, pair, result, study.main_set):
        sentences.append(why_not)
    if result.verdict == "not distinguishable":
        sentences.append(f"It needs {to_decide([result], study.margin)}.")
    return " ".join(sentences)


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
        interval = f"With {result.seeds} seeds, the 95% interval is {bounds(result.interval)}."
        return interval + (f" Any true difference is under {margin:g}." if result.verdict == "equivalent" else "")
    if result.seeds > 1:
        return "The scores do not vary between seeds, so there is no interval."
    reach = "does not explain" if result.bootstrap_p_holm < LEVEL else "could explain"
    return f"With one seed, the choice of test sentences {reach} the difference (p {p_value(result.bootstrap_p_holm)})."


def _about_control_trees(study: Evidence, system: StudiedSystem, tree_control: str, found: Found) -> str:
    """`tree_control` names the same method on control trees."""
    real = found[system.name, tree_control]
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


def bounds(test: SeedTest | None) -> str:
    """The 95% interval, such as `-0.12 to +0.80`."""
    return " to ".join(map(signed, test.bounds)) if test else NONE


def p_value(p: float | None) -> str:
    """To three places, or as a bound below those."""
    if p is None:
        return NONE
    return "< 0.001" if p < 0.001 else f"{p:.3f}"
