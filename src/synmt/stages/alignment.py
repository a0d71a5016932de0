"""Reference pairs of spans, from a word aligner or from gold alignments, and a model's agreement with them."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import compress, islice
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from synmt.alignment.agreement import Choices, Sentence, agreement, by_chance, by_position
from synmt.alignment.links import consistent_pairs, parse_links, shared_mass
from synmt.base.console import track
from synmt.base.errors import SynmtError
from synmt.base.files import (
    AUXILIARY,
    CHOICES,
    EXAMPLE,
    LABELS,
    PHRASES,
    WORDS,
    count_lines,
    read_json,
    read_tokens,
    write_json,
)
from synmt.config.schema import Analysis, Params
from synmt.config.systems import System, method_from_entry
from synmt.corpus.languages import language_of
from synmt.corpus.samples import is_word, read_smultron
from synmt.corpus.sets import SIDES, Pair, write_set
from synmt.download.catalog import PREFIX
from synmt.engine.job import Context, Input, Job, Report, Step
from synmt.models import load_model
from synmt.plugin.settings import PARSED
from synmt.stages import PluginStep, TextSet, file_name, method_code, run_folder
from synmt.stages.arrays import Arrays, SetArrays
from synmt.stages.download import FileFinder
from synmt.stages.links import BERT
from synmt.stages.parse import Parsers
from synmt.stages.reading import plan_reading, plan_text
from synmt.stages.subwords import kept_marks
from synmt.stages.text import plan_tokenize
from synmt.stages.train import Choice, Train
from synmt.subwords.arrays import Rows, row_writer
from synmt.subwords.vocabulary import Vocabulary
from synmt.trees.tree import Range

if TYPE_CHECKING:
    from synmt.alignment.aligner import Aligner
    from synmt.opennmt.batches import Examples

_EXAMPLE_WORDS = 10  # in a validation sentence whose spans fit a figure


class Side(NamedTuple):
    """A sentence's words, and the first and last word of each of its spans."""

    words: list[str]
    spans: list[Range]


class Smultron(Step):
    """Writes SMULTRON's sentences as a set, with the gold links between their phrases."""

    version = 1

    treebank: Input
    langs: list[str]

    def run(self, context: Context) -> Report:
        pairs = list(read_smultron(self.treebank.path, self.langs))
        write_set(context.output, (Pair(" ".join(left), " ".join(right), left, right) for left, right, _ in pairs))
        write_json(context.output / PHRASES, [pair.phrases for pair in pairs], None)
        return {"pairs": len(pairs), "phrase_links": sum(len(pair.phrases) for pair in pairs)}


class PairSpans(Step):
    """Writes the pairs of a source and a target span that agree with word links, or with gold phrase links."""

    version = 2

    subwords: Input
    source_spans: Input
    target_spans: Input
    links: Input | None = None
    phrases: Input | None = None

    def run(self, context: Context) -> Report:
        sources, targets = _read_spans(self.source_spans.path), _read_spans(self.target_spans.path)
        reference = self.phrases or self.links
        assert reference, "this job was planned with no reference"
        of_all_pairs: Any = read_json(reference.path) if self.phrases else read_tokens(reference.path)
        references: Iterator[Any] = compress(of_all_pairs, kept_marks(self.subwords.path))
        sentences, total = zip(sources, targets, references, strict=True), 0
        with row_writer(context.output / "pairs") as write_row:
            for source, target, linked in track(sentences, count_lines(self.subwords.path / "source.txt"), "pairs"):
                if self.phrases:
                    pairs = _same_phrases(linked, source, target)
                else:
                    pairs = consistent_pairs(parse_links(linked), source.spans, target.spans)
                write_row([number for pair in pairs for number in pair])
                total += len(pairs)
        return {"span_pairs": total}


def _read_spans(syntax: Path) -> Iterator[Side]:
    spans = Rows.open(syntax / "word_spans")
    for row, words in enumerate(read_tokens(syntax / WORDS)):
        yield Side(words, [(first, last) for first, last in spans[row].reshape(-1, 2).tolist()])


def _sentences(arrays: SetArrays) -> Iterator[Sentence]:
    assert arrays.span_pairs, "this job was planned with no reference"
    pairs = Rows.open(arrays.span_pairs.path / "pairs")
    sources, targets = (_read_spans(arrays.span_folder(side)) for side in SIDES)
    for row, (source, target) in enumerate(zip(sources, targets, strict=True)):
        right = {(i, j) for i, j in pairs[row].reshape(-1, 2).tolist()}
        yield Sentence(source.spans, target.spans, len(source.words), len(target.words), right)


def _agreement(sentences: Sequence[Sentence], choices: dict[str, Sequence[Choices]]) -> Report:
    """Of each stage's choices, beside the two baselines."""
    chance, position = (list(map(choose, sentences)) for choose in (by_chance, by_position))
    stages = {"chance": chance, "position": position, **choices}
    return {stage: agreement(sentences, chosen) for stage, chosen in stages.items()}


def _same_phrases(phrases: list[list[Range]], source: Side, target: Side) -> list[tuple[int, int]]:
    """The pairs of spans that cover the words of two linked phrases, whatever punctuation they take in."""

    def content(span: Range, side: Side) -> tuple[int, ...]:
        return tuple(number for number in range(span[0], span[1] + 1) if is_word(side.words[number]))

    linked, pairs = {(content(left, source), content(right, target)) for left, right in phrases}, []
    for i, left in enumerate(source.spans):
        for j, right in enumerate(target.spans):
            if (content(left, source), content(right, target)) in linked:
                pairs.append((i, j))
    return pairs


class Probe(PluginStep):
    """Measures a model's span alignment before, during and after its fine-tuning."""

    version = 1
    libraries = ("OpenNMT-py",)
    slow_imports = ("synmt.alignment.aligner",)

    model: Input
    parent: Input
    arrays: dict[str, SetArrays]  # by set
    sets: list[str]
    example: str | None  # the set whose sentence goes into the figure of span scores
    system: dict[str, Any]
    network: dict[str, Any]
    choice: Choice | None

    def run(self, context: Context) -> Report:
        from synmt.alignment.aligner import Aligner
        from synmt.device import choose_device

        method = method_from_entry(self.system | (self.choice.values() if self.choice else {}))
        network = method_from_entry(self.network)
        network.register()
        device, updates = choose_device(context.device), method.settings.updates
        auxiliary = self.model.path / AUXILIARY
        before = Aligner.load(method, load_model(self.parent.path, device), auxiliary, "initial")
        after = Aligner.load(method, load_model(self.model.path, device), auxiliary)
        report: Report = {}
        for name in self.sets:
            examples = self.arrays[name].open(network.streams())
            final = after.choices(examples, updates)
            sentences = list(islice(_sentences(self.arrays[name]), len(final)))
            report[name] = _agreement(sentences, {"before": before.choices(examples, 0), "after": final})
            if name == "valid":
                report[name]["during"] = [
                    {"update": int(update), **agreement(sentences, chosen)}
                    for update, chosen in read_json(self.model.path / CHOICES).items()
                ]
        if self.example:
            examples = self.arrays[self.example].open(network.streams())
            write_json(context.output / EXAMPLE, self._example(self.example, after, examples, updates), None)
        return report

    def _example(self, name: str, aligner: "Aligner", examples: "Examples", updates: int) -> dict[str, Any] | None:
        """One pair's spans and scores, or None if no pair of the set has a tree on both sides."""
        sides = {side: list(_read_spans(self.arrays[name].span_folder(side))) for side in SIDES}
        rows = [row for row in range(len(examples.target)) if sides["source"][row].spans and sides["target"][row].spans]
        if not rows:
            return None
        row = min(rows, key=lambda row: abs(len(sides["source"][row].words) - _EXAMPLE_WORDS))
        example = aligner.scores(examples, row, updates)
        for side in SIDES:
            words, spans = sides[side][row]
            labels = Vocabulary.load(self.arrays[name].span_folder(side) / LABELS).tokens
            label_ids = examples.spans[f"{side}_spans"][row][2::3]
            labelled = [[labels[label], *ends] for label, ends in zip(label_ids, spans, strict=True)]
            example[side] = {"words": words, "spans": labelled}
        return example


class ProbeAligner(Step):
    """Measures the BERT aligner against gold phrase links. Its pairs are those that a guided system would get."""

    version = 1
    libraries = ("transformers",)
    slow_imports = ("synmt.alignment.bert",)

    bert: Input
    arrays: SetArrays

    def run(self, context: Context) -> Report:
        from synmt.alignment.bert import BertAligner

        sentences = list(_sentences(self.arrays))
        sources, targets = (read_tokens(self.arrays.span_folder(side) / WORDS) for side in SIDES)
        found, choices = BertAligner(self.bert.path).align(zip(sources, targets, strict=True)), []
        for sentence, (weights, links) in zip(sentences, found, strict=True):
            scores = shared_mass(weights, sentence.source, sentence.target)
            best = [np.flatnonzero(row == row.max(initial=0)).tolist() for row in scores]
            pairs = consistent_pairs(links, sentence.source, sentence.target)
            choices.append({"best": best, "confident": [list(pair) for pair in pairs]})
        return _agreement(sentences, {"after": choices})


def plan_probe_sets(params: Params, files: FileFinder, parsers: Parsers) -> dict[str, TextSet]:
    """The sets on which only span alignment is looked at."""
    analysis, langs, sets = params.analysis, list(map(language_of, params.data.langs)), {}
    if analysis.example:
        pair = [analysis.example.source, analysis.example.target]
        reader = plan_reading("example", params.data, parsers.raw_sides(), pair=pair)
        words = plan_tokenize("example", plan_text(reader, params.data), params.data, parsers)
        sets["example"] = TextSet(words.output, "example")
    if analysis.smultron:
        if sorted(langs) != ["de", "en"]:
            raise SynmtError("analysis.smultron: SMULTRON's phrase links exist only for de and en.")
        step = Smultron(treebank=files.one(f"{PREFIX}smultron", "analysis.smultron"), langs=langs)
        sets["smultron"] = TextSet(Job(step, "tokenize/smultron").output, "smultron")
    return sets


def plan_span_pairs(arrays: Arrays, system: System, name: str, links_of: Callable[[str], Input]) -> Input:
    """The reference pairs of one set, among the spans of the system's trees. `links_of` plans a set's word links."""
    links = phrases = None
    if name == "smultron":
        phrases = arrays.sets[name].folder / PHRASES
    else:
        links = links_of(name)
    step = PairSpans(
        subwords=arrays.subwords(name),
        source_spans=arrays.syntax(system, "source", name),
        target_spans=arrays.syntax(system, "target", name),
        links=links,
        phrases=phrases,
    )
    trees = arrays.trees_label(system, "source")
    folder = f"span-pairs@{file_name(arrays.owner)}" if arrays.owner else "span-pairs"
    return Job(step, f"{folder}/{trees}/{name}", {"trees": trees, "set": name}).output


def plan_probe(
    analysis: Analysis,
    system: System,
    model: Job,
    parent: Job,
    arrays: Arrays,
    links_of: Callable[[str], Input],
    with_example: bool,
) -> Job:
    """SMULTRON and the example are only for real trees."""
    real_trees = system.trees == PARSED
    sets = ["valid", "smultron"] if analysis.smultron and real_trees else ["valid"]
    data = {
        name: arrays.for_model(system, name, True, plan_span_pairs(arrays, system, name, links_of)) for name in sets
    }
    example = None
    if with_example and real_trees:
        example = "example" if analysis.example else "valid"
        data.setdefault(example, arrays.for_model(system, example, spans=True))
    assert isinstance(model.step, Train)
    step = Probe(
        model=model.output,
        parent=parent.output,
        arrays=data,
        sets=sets,
        example=example,
        system=system.entry(),
        network=system.root.entry(),
        choice=model.step.choice,
    )
    name = f"alignment/{run_folder(system, model.labels['seed'])}"
    return Job(step, name, model.labels, method_code(system), system.root.method.libraries, devices=1)


def plan_aligner_probe(probes: Iterable[Job], files: FileFinder) -> Job | None:
    """On the spans of the first of these probes that has SMULTRON, if one has."""
    for probe in probes:
        if isinstance(probe.step, Probe) and "smultron" in probe.step.sets:
            step = ProbeAligner(bert=files.one(BERT, "word_aligner"), arrays=probe.step.arrays["smultron"])
            return Job(step, "word-aligner")
    return None
