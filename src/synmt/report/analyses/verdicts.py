"""Each method against its control and against control trees, in words, as a figure and as tables."""

from pathlib import Path
from textwrap import fill

from synmt.report.analyses.ladder import ladder_figure
from synmt.report.figures import COLOURS, GREY, MARGIN_COLOUR, drawing
from synmt.report.for_programs import write_answers
from synmt.report.sections import Figure, ReportSection, Table
from synmt.report.study import Study
from synmt.verdicts.answers import NONE, answer, bounds, p_value, signed, to_decide
from synmt.verdicts.comparisons import Found, compare, doubt, planned_comparisons, unfit
from synmt.verdicts.ladder import Pair
from synmt.verdicts.seed_tests import SEEDS_OF_A_FIRST_LOOK
from synmt.verdicts.significance import OPEN, Comparison

_ONE_SEED = (
    "This run has one seed, so it cannot separate the effect of a method from random variation between seeds. List "
    "three seeds or more in params.yaml."
)
_ONLY_VALID = "Only the validation set is scored. Checkpoints were chosen on it, so use these scores only for tuning."
_ONE_PARENT = (
    "All seeds that fine-tune {parent} start from one model. Their answers cover random variation in fine-tuning and "
    "the choice of test sentences, and hold only for that model. Training {parent} again might give different answers."
)
_TWO_PRECISIONS = (
    "Some models were trained in bfloat16 and others in float32, as results/run.json shows. If that was not intended, "
    "set `precision`."
)
_FEWER_SEEDS = (
    "Two systems are compared on the seeds that both have, so their difference may not equal the difference of their "
    "means in the table of scores. A comparison with one seed cannot measure random variation between seeds, so it "
    "stays undecided."
)
_RULE = (
    "A method helped when it beats its control. Control trees then show what helped: lexical trees have only each "
    "word's usual tag, tagged trees have the parser's tags, and neither has the sentence's structure. The answer "
    "names the highest of these steps that was shown to help. One system beats another when the difference would hold "
    "with other seeds and with other test sentences. A method made no difference when neither it nor its control beats "
    "the other, and both tests put the difference under {margin:g} {metric}."
)
_EXPLORATORY = (
    "Only the primary systems are corrected for multiple comparisons. Among many exploratory answers, a false one is "
    "likely: treat each as a hypothesis for another experiment."
)
_LINE = 0.16  # inches


def analyze_verdicts(study: Study, folder: Path) -> ReportSection:
    """The answers are for the main set. Every set gets its table."""
    warnings = _warnings(study)
    if not study.methods:
        write_answers(study, [], {}, folder)
        only_controls = "This run has only baselines and controls, so there is no method to judge."
        return ReportSection("Answers", [only_controls], warnings=warnings)
    found = {name: compare(study, name) for name in study.sets}
    on_main_set = found[study.main_set]
    paragraphs = [_RULE.format(margin=study.margin, metric=study.metric_title)]
    if not all(method.primary for method in study.methods):
        paragraphs.append(_EXPLORATORY)
    if any(result.seeds < len(study.seeds) for result in on_main_set.values()):
        paragraphs.append(_FEWER_SEEDS)
    answers = [answer(study, method, study.shown_name(method.name), on_main_set) for method in study.methods]
    tables = [_table(study, name, results) for name, results in found.items() if results]
    has_method = any(study.systems[system].is_method for system, _ in on_main_set)
    figures = ladder_figure(study, on_main_set, folder)
    if has_method:
        figures.append(_figure(study, on_main_set, folder))
    write_answers(study, answers, on_main_set, folder)
    return ReportSection("Answers", paragraphs, answers, tables, figures, warnings)


def _warnings(study: Study) -> list[str]:
    warnings = [_ONE_SEED] if len(study.seeds) == 1 and study.methods else []
    if study.main_set == "valid":
        warnings.append(_ONLY_VALID)
    shared = dict.fromkeys(method.one_model for method in study.methods if len(study.runs[method.name]) > 1)
    warnings += [_ONE_PARENT.format(parent=name) for name in shared if name]
    if {run.training.get("precision") for runs in study.runs.values() for run in runs} >= {"bfloat16", "float32"}:
        warnings.append(_TWO_PRECISIONS)
    warnings += [f"{note[0].upper()}{note[1:]}." for note in study.set_notes(study.main_set)]
    for name, system in study.systems.items():
        if not system.is_method and (notes := unfit(study, name, study.main_set)):  # a method's answer has its own
            warnings.append(f"{name}: {'; '.join(notes)}.")
    return warnings


def _table(study: Study, set_name: str, found: Found) -> Table:
    across_seeds = len(study.seeds) > 1
    family_of = planned_comparisons(study)
    rows = []
    for (system, other), result in found.items():
        row = {"system": study.label(system, plain=True), "against": study.label(other, plain=True)}
        if study.has_sizes:
            row["train_pairs"] = str(study.train_pairs(system))
        row[f"Δ {study.metric_title}"] = signed(result.difference)
        row |= {"bootstrap p": p_value(result.bootstrap_p_holm), "sign test p": p_value(result.sign_p_holm)}
        if across_seeds:
            row |= _seed_cells(result)
        row |= {"verdict": result.verdict, "role": "primary" if family_of[system, other] else "exploratory"}
        if across_seeds:
            row["equivalence p"] = p_value(result.equivalence_p_holm)
            row["to decide"] = _remedies(study, (system, other), result, set_name)
        rows.append(row)
    caption = (
        "The p-values of primary rows have Holm's correction, applied separately to the comparisons with controls and "
        "to each kind of comparison with control trees" + (", at each size." if study.has_sizes else ".")
    )
    caption += (
        " Exploratory rows are not corrected. The bootstrap and the sign test cover only the choice of test "
        "sentences. The number of resamples sets a lower limit on the bootstrap's p, which is at most 0.01."
    )
    if set_name in study.documents:
        caption += " This set has documents, so the tests over sentences take whole documents."
    if across_seeds:
        caption += (
            " The t test and the interval cover seeds and sentences, and the interval is not corrected. Deviation is "
            "the standard deviation of the difference between two runs. Detectable is the difference that the t test "
            f"finds with 80% power. Equivalence is tested within {study.margin:g}, over both seeds and sentences."
        )
    if len(study.seeds) > SEEDS_OF_A_FIRST_LOOK:
        caption += (
            f" With over {SEEDS_OF_A_FIRST_LOOK} seeds, the t test's p and the equivalence p are doubled, to allow "
            "for an earlier look at fewer seeds."
        )
    title, cells = f"Against controls, on {set_name}", [list(row.values()) for row in rows]
    return Table(f"comparisons-{set_name}", title, list(rows[0]), cells, caption, text_columns=2)


def _remedies(study: Study, pair: Pair, result: Comparison, set_name: str) -> str:
    """What an open comparison needs, as its answer says it."""
    remedies = []
    if result.verdict in OPEN and doubt(study, pair, result, set_name):
        remedies.append("more training")
    if result.verdict == "not distinguishable":
        remedies.append(to_decide([result], study.margin))
    return ", and ".join(remedies) or NONE


def _seed_cells(result: Comparison) -> dict[str, str]:
    columns, test = ("t test p", "95% interval", "deviation", "detectable"), result.interval
    if not test:
        return dict.fromkeys(columns, NONE)
    detectable = test.detectable(result.family)
    cells = (p_value(result.interval_p_holm), bounds(test), f"{test.deviation:.2f}", f"{detectable:.2f}")
    return dict(zip(columns, cells, strict=True))


def _figure(study: Study, found: Found, folder: Path) -> Figure:
    """Each method's differences and their intervals, against the band of the margin."""
    shown = {pair: result for pair, result in found.items() if study.systems[pair[0]].is_method}
    labels = []
    for system, other in shown:
        against = f"− {study.systems[other].plain_name}"
        labels.append(f"{fill(study.shown_name(system), 42)}\n{fill(against, 42)}")
    height = 0.7 + _LINE * len(labels) * max((1 + label.count("\n") for label in labels), default=1)
    good_side = "right" if study.metric.higher_is_better else "left"
    with drawing(folder, "differences", f"difference in {study.metric_title}", "", height) as axes:
        axes.axvspan(-study.margin, study.margin, color=MARGIN_COLOUR, linewidth=0, zorder=0)
        axes.axvline(0, color="black", linewidth=0.8)
        for row, ((system, _), result) in enumerate(shown.items()):
            colour = COLOURS[0] if study.systems[system].primary else GREY
            if result.interval:
                axes.plot(result.interval.bounds, [row, row], color=colour, linewidth=1.6)
            axes.plot(result.difference, row, "o", color=colour, markersize=5)
        axes.set_yticks(range(len(labels)), labels, fontsize=8)
        axes.set_ylim(len(labels) - 0.5, -0.5)
    caption = f"To the {good_side} of zero, the method is better. Inside the band, a difference is slight or none."
    if len(study.seeds) > 1:
        caption += " Lines are 95% intervals, not corrected for multiple comparisons."
    if not all(method.primary for method in study.methods):
        caption += " Grey rows are exploratory."
    return Figure("differences", f"Each method against its controls, on {study.main_set}", caption)
