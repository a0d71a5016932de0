"""Each method against its control and against control trees, in words, as a table and as a figure."""

from pathlib import Path
from textwrap import fill

from synmt.evaluation.notes import SECOND_LOSS_STUCK
from synmt.evaluation.significance import LEVEL, Comparison, compare_systems
from synmt.report.figures import COLOURS, drawing
from synmt.report.sections import NONE, Figure, ReportSection, Table, Verdict, p_value, signed
from synmt.report.study import StudiedSystem, Study

Found = dict[tuple[str, str], Comparison]  # by system, and what it is compared with

_ONE_SEED = (
    "This run has one seed. It can show that a difference is larger than the choice of test sentences explains, but "
    "not that it is larger than the luck of one training. So no method is called better or worse. List three seeds "
    "or more in params.yaml for that."
)
_FEWER_SEEDS = (
    "Two systems are compared on the seeds that both have, so their difference need not be that of the means in the "
    "table of scores. A comparison with one seed cannot see the luck of training, so it is never better or worse."
)
_RULE = (
    "A method is better or worse when both the t test across seeds and the paired bootstrap say so at 0.05, after "
    "Holm's correction over the table's comparisons."
)
_REAL_TREES = {"better": "did better than", "worse": "did worse than"}
_LINE = 0.17  # inches


def analyze_verdicts(study: Study, folder: Path) -> ReportSection:
    """The verdicts are on the main set. Every set gets its table."""
    on_control_trees = {name for system in study.studied for name in system.on_control_trees}
    methods = [system for system in study.studied if not system.is_plain and system.name not in on_control_trees]
    if not methods:
        notes = [f"Note: {note}." for note in study.set_notes(study.main_set)]
        return ReportSection(
            "Verdict", ["This run has only baselines and controls, so there is no method to judge.", *notes]
        )
    pairs = []
    for system in methods:
        pairs += [(system.name, other) for other in (system.control, *system.on_control_trees) if other]
    found = {name: _compare(study, pairs, name) for name in study.sets}
    paragraphs = [_ONE_SEED if len(study.seeds) == 1 else _RULE]
    if any(result.seeds < len(study.seeds) for result in found[study.main_set].values()):
        paragraphs.append(_FEWER_SEEDS)
    if study.main_set == "valid":
        paragraphs.append("Only the validation set is scored. Checkpoints were chosen on it, so this is for tuning.")
    paragraphs += [f"Note: {note}." for note in study.set_notes(study.main_set)]
    verdicts = [_verdict(study, system, found[study.main_set]) for system in methods]
    tables = [_table(study, name, results) for name, results in found.items() if results]
    figures = [_figure(study, found[study.main_set], folder)] if found[study.main_set] and study.seeds[1:] else []
    return ReportSection("Verdict", paragraphs, verdicts, tables, figures)


def _compare(study: Study, pairs: list[tuple[str, str]], set_name: str) -> Found:
    pairs = [pair for pair in pairs if not study.faults(pair[0], [set_name]) and not _unfit(study, pair[1], set_name)]
    counts = [study.paired_counts(other, system, set_name) for system, other in pairs]
    return dict(zip(pairs, compare_systems(counts), strict=True))


def _unfit(study: Study, control: str, set_name: str) -> list[str]:
    """The notes that keep it from being a control. On trees without syntax, a second loss may rightly stay put."""
    notes = study.faults(control, [set_name])
    return [note for note in notes if note != SECOND_LOSS_STUCK or not study.systems[control].control_trees]


def _verdict(study: Study, system: StudiedSystem, found: Found) -> Verdict:
    if notes := study.faults(system.name, [study.main_set]):
        text = f"The method was not really tried: {'; '.join(notes)}."
        if SECOND_LOSS_STUCK in notes:
            ends = [run.training["second_loss"] for run in study.runs[system.name] if "second_loss" in run.training]
            before, after = min(ends, key=lambda losses: abs(losses[0] - losses[1]))
            text += f" On validation data that loss went from {before:.2f} to {after:.2f}."
        return Verdict(system.name, "no verdict", text)
    if system.control and (notes := _unfit(study, system.control, study.main_set)):
        return Verdict(system.name, "no verdict", f"Its control, {system.control}, has a note: {'; '.join(notes)}.")
    if not (result := found.get((system.name, str(system.control)))):
        advice = "Add a system with the same settings and none of the method's, or name one as its `control`."
        return Verdict(system.name, "no verdict", f"This run has no control for it. {advice}")
    sentences = [f"{signed(result.difference)} BLEU on {study.main_set} against {system.control}.", _certainty(result)]
    compared = [name for name in system.on_control_trees if (system.name, name) in found]
    for name in compared:
        other, trees = found[system.name, name], study.systems[name].control_trees
        if other.seeds == 1:
            sentences.append(f"Against {trees} trees it is {signed(other.difference)}. {_certainty(other)}")
        else:
            outcome = _REAL_TREES.get(other.verdict, "were not distinguishable from")
            sentences.append(f"Real trees {outcome} {trees} trees ({signed(other.difference)}).")
    for name in system.on_control_trees:
        if name not in compared:
            sentences.append(f"{name} is left out: {'; '.join(_unfit(study, name, study.main_set))}.")
    if system.control_trees:
        sentences.append(f"It ran on {system.control_trees} trees, which hold no syntax.")
    elif system.reads_trees and not compared:
        sentences.append("No control trees were compared, so this cannot show that syntax is the cause.")
    return Verdict(system.name, result.verdict, " ".join(sentences))


def _certainty(result: Comparison) -> str:
    if interval := result.interval:
        return (
            f"The 95% interval over {result.seeds} seeds is {signed(interval.low)} to {signed(interval.high)}, before "
            f"the correction. With it, a true difference under {interval.detectable:.2f} would often be missed."
        )
    if result.seeds > 1:
        return "Every seed gave the same difference, so there is no interval."
    reach = "does not explain" if result.bootstrap_p_holm < LEVEL else "could explain"
    p = p_value(result.bootstrap_p_holm)
    return f"With one seed, the choice of test sentences {reach} that (corrected bootstrap p {p})."


def _table(study: Study, set_name: str, found: Found) -> Table:
    across_seeds = len(study.seeds) > 1
    columns = ["system", "against", "Δ BLEU", "bootstrap p", "sign test p"]
    rows = []
    for (system, other), result in found.items():
        row = [study.label(system), study.label(other), signed(result.difference)]
        row += [p_value(result.bootstrap_p_holm), p_value(result.sign_p_holm)]
        if interval := result.interval:
            row += [p_value(result.interval_p_holm), f"{signed(interval.low)} to {signed(interval.high)}"]
            row += [f"{interval.deviation:.2f}", f"{interval.detectable:.2f}"]
        elif across_seeds:
            row += [NONE] * 4
        rows.append([*row, result.verdict])
    caption = (
        f"The p-values are two-sided, with Holm's correction for these {len(rows)} comparisons. The bootstrap and the "
        "sign test see only the choice of test sentences. The bootstrap's p has a floor, of at most 0.01, from its "
        "number of resamples."
    )
    if across_seeds:
        columns += ["t test p", "95% interval", "deviation", "detectable"]
        tested = sum(result.seeds > 1 for result in found.values())
        caption += (
            f" The t test is over seeds, and is corrected for the {tested} with several. The interval is not "
            "corrected; the difference that is detectable with 80% power is."
        )
    title = f"Against controls, on {set_name}"
    return Table(f"comparisons-{set_name}", title, [*columns, "verdict"], rows, caption, text_columns=2)


def _figure(study: Study, found: Found, folder: Path) -> Figure:
    """Each comparison's differences by seed, their mean and its interval."""
    set_name = study.main_set
    labels = [f"{fill(study.label(system), 34)}\n{fill(f'− {other}', 34)}" for system, other in found]
    height = 0.8 + _LINE * len(labels) * max(1 + label.count("\n") for label in labels)
    with drawing(folder, "differences", "difference in BLEU", "", height) as axes:
        axes.axvline(0, color="black", linewidth=0.8)
        for row, (pair, result) in enumerate(found.items()):
            if interval := result.interval:
                axes.plot([interval.low, interval.high], [row, row], color=COLOURS[0], linewidth=1.4)
            system, other = (study.scores(name, set_name)[: result.seeds] for name in pair)
            seeds = [ours - theirs for ours, theirs in zip(system, other, strict=True)]
            axes.plot(seeds, [row] * len(seeds), "|", color=COLOURS[1], markersize=10)
            axes.plot(result.difference, row, "o", color=COLOURS[0], markersize=5)
        axes.set_yticks(range(len(labels)), labels, fontsize=8.5)
        axes.set_ylim(len(labels) - 0.5, -0.5)
    caption = "A tick is a seed, and a dot their mean. A line is the 95% interval over seeds, before the correction."
    return Figure("differences", f"Against controls, on {set_name}", caption)
