"""Does it align? Agreement with reference pairs, and one source span's scores."""

from itertools import cycle
from pathlib import Path
from typing import Any

from synmt.base.files import EXAMPLE, read_json
from synmt.report.figures import COLOURS, MARKERS, by_update, drawing, level, plot
from synmt.report.sections import Figure, ReportSection, Table, spread
from synmt.report.study import Study

_REFERENCES = {
    "valid": (
        "Span alignment against {aligner}'s word links, on valid",
        "A guided system is trained on the same aligner's links, so this is not an independent test for that system.",
    ),
    "smultron": (
        "Span alignment against SMULTRON's phrase links",
        "These are gold alignments of economic texts, which are outside most training data. Only phrases that both "
        "parsers found are counted, and there are few of them. A correct pair that SMULTRON does not list lowers the "
        "precision.",
    ),
}
_STAGES = ("chance", "position", "before", "after")
_TEXT = (
    "Top-1 is how often the highest-scoring target span is the aligned one, among the source spans that have an "
    "alignment. Position is the baseline: it picks the span at the nearest relative position and ignores the words. "
    "Inner leaves out the span of the whole sentence. Pairs and precision refer to the span pairs that pass the final "
    "gate."
)
_LABEL_CHARACTERS = 30


def analyze_alignment(study: Study, folder: Path) -> ReportSection:
    """Does it align? Agreement with reference pairs before, during and after fine-tuning."""
    tables = []
    for set_name, (title, caption) in _REFERENCES.items():
        rows = []
        for name, runs in study.runs.items():
            if set_name in runs[0].alignment:
                rows.append(_row(study.label(name), [run.alignment[set_name] for run in runs]))
        if rows and set_name == "smultron" and study.aligner_probe:
            rows.append(_row("BERT, the word aligner", [read_json(study.aligner_probe.path)]))
        title = title.format(aligner="BERT" if study.word_aligner == "bert" else study.word_aligner)
        columns = ["system", "spans", *_STAGES, "inner: position", "inner: after", "pairs", "precision"]
        if rows:
            tables.append(Table(f"alignment-{set_name}", title, columns, rows, f"{study.caveats([])} {caption}"))

    # Other trees have other spans, and so other baselines.
    on_valid = {name: [run.alignment["valid"] for run in runs] for name, runs in study.runs.items()}
    first = on_valid[min(on_valid, key=lambda name: bool(study.systems[name].control_trees))][0]
    alike = {name: seeds for name, seeds in on_valid.items() if seeds[0]["position"] == first["position"]}
    figures = []
    if first["position"]["top1"] is not None:
        others = ", ".join(name for name in on_valid if name not in alike)
        caption = f"These systems are left out because they use other trees: {others}." if others else ""
        figures.append(Figure("alignment", "Top-1 agreement on valid during fine-tuning", caption))
        with drawing(folder, "alignment", "updates", "top-1 agreement") as axes:
            series = {name: by_update([seed["during"] for seed in seeds], "top1") for name, seeds in alike.items()}
            plot(axes, study, series)
            level(axes, "position", first["position"]["top1"])
            level(axes, "chance", first["chance"]["top1"], ":")
            axes.set_ylim(0, 1.02)
    return ReportSection("Does it align?", [_TEXT], tables=tables, figures=figures)


def _row(label: str, seeds: list[Any]) -> list[str]:
    def cell(stage: str, figure: str, digits: int = 2) -> str:
        measured = seeds[:1] if stage in ("chance", "position") else seeds
        return spread([probe[stage][figure] for probe in measured if stage in probe], digits)

    inner = [cell("position", "inner_top1"), cell("after", "inner_top1")]
    gate = [cell("after", "confident_pairs", 0), cell("after", "precision")]
    return [label, cell("chance", "spans", 0), *(cell(stage, "top1") for stage in _STAGES), *inner, *gate]


def analyze_span_scores(study: Study, folder: Path) -> ReportSection:
    """One source span's scores over the target spans (SyntAligner's Figure 4)."""
    paragraphs, figures = [], []
    for number, (name, runs) in enumerate(study.runs.items(), 1):
        if not runs[0].probe or not (path := runs[0].probe.path / EXAMPLE).exists():
            continue
        if not (example := read_json(path)):
            paragraphs.append("The example has no tree on one side, so it has no spans to show.")
            continue
        source, target = example["source"], example["target"]
        paragraphs.append(f"Source: {' '.join(source['words'])}")
        paragraphs.append(f"Target: {' '.join(target['words'])}")
        row = _chosen(source, study.example_span)
        if row is None:
            phrases = "; ".join(_words(source, span) for span in source["spans"])
            paragraphs.append(f"analysis.example.span is not a phrase of the source's tree. Its phrases are: {phrases}")
            continue
        span = source["spans"][row]
        caption = f"The model of seed {study.seeds[0]}{', scored with each weight' if example['variants'] else ''}."
        figures.append(
            Figure(f"span-scores-{number}", f"{study.label(name)}: {span[0]} “{_words(source, span)}”", caption)
        )
        _draw(folder, figures[-1].name, example, row)
    return ReportSection("One span's scores", list(dict.fromkeys(paragraphs)), figures=figures)


def _words(side: Any, span: Any) -> str:
    return " ".join(side["words"][span[1] : span[2] + 1])


def _chosen(source: Any, wanted: str | None) -> int | None:
    """The number of the span with the wanted words, or else of the one nearest to half of the sentence."""
    spans = source["spans"]
    if wanted:
        texts = [_words(source, span).replace(" ", "").casefold() for span in spans]
        return next((row for row, text in enumerate(texts) if text == "".join(wanted.split()).casefold()), None)
    return min(range(len(spans)), key=lambda row: abs(spans[row][2] - spans[row][1] + 1 - len(source["words"]) / 2))


def _draw(folder: Path, name: str, example: Any, row: int) -> None:
    target = example["target"]
    labels = []
    for span in target["spans"]:
        label, first, last = span
        whole = f"{label}: {_words(target, span)}"
        short = f"{label}: {target['words'][first]} … {target['words'][last]}"
        labels.append((whole if len(whole) <= _LABEL_CHARACTERS or last - first < 2 else short)[:_LABEL_CHARACTERS])
    with drawing(folder, name, "score", "", height=0.8 + 0.24 * len(labels)) as axes:
        variants = example["variants"] or {"score": example["scores"]}
        for (variant, scores), colour, marker in zip(variants.items(), cycle(COLOURS), cycle(MARKERS)):
            style: Any = {"color": colour, "marker": marker, "markersize": 4, "linewidth": 1}
            variant_id = f"line{len(axes.lines)}" if example["variants"] else None  # a lone line needs no legend
            axes.plot(scores[row], range(len(labels)), label=variant, gid=variant_id, **style)
        axes.set_yticks(range(len(labels)), labels, fontsize=8.5)
        axes.set(xlim=(-0.03, 1.03), ylim=(len(labels) - 0.5, -0.5))
