"""Reference pairs of spans, from a word aligner or from gold alignments, and a model's agreement with them."""

import logging
import subprocess
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple

from synmt.base.console import track
from synmt.base.errors import SynmtError
from synmt.base.files import (
    AUXILIARY,
    CHOICES,
    EXAMPLE,
    LABELS,
    LINKS,
    MODEL,
    PHRASES,
    count_lines,
    read_json,
    read_tokens,
    write_json,
    write_lines,
)
from synmt.config.schema import Analysis, Params
from synmt.config.systems import System, method_from_entry
from synmt.corpus.languages import language_of
from synmt.corpus.samples import is_word, read_smultron
from synmt.corpus.sets import SIDES, Pair, write_set
from synmt.download.catalog import PREFIX
from synmt.engine.job import Context, Input, Job, KeyName, Report, Step
from synmt.evaluation import alignment
from synmt.plugin.settings import PARSED
from synmt.stages import PluginStep, TextSet, method_code, run_folder
from synmt.stages.download import FileFinder
from synmt.stages.parse import Parsers
from synmt.stages.subwords import Arrays, SetArrays, trees_label
from synmt.stages.text import plan_tokenize
from synmt.subwords.arrays import Rows, row_writer
from synmt.subwords.segmenters import group_pieces, join_pieces
from synmt.subwords.spans import word_ranges
from synmt.subwords.vocabulary import Vocabulary
from synmt.trees.tree import Range

if TYPE_CHECKING:
    from synmt.opennmt.aligner import Aligner
    from synmt.opennmt.batches import Examples

log = logging.getLogger(__name__)

_CONTEXT_PAIRS = 200_000  # a held-out set is aligned together with this many training pairs at most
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


class AlignWords(Step):
    """Writes a set's word links. eflomal takes no seed, so two runs differ in a few links."""

    version = 1
    libraries = ("eflomal",)

    subwords: Input
    train: Annotated[Input | None, KeyName("context")]  # more text to learn from, for a held-out set

    def run(self, context: Context) -> None:
        import eflomal

        forward, reverse = context.scratch / "forward", context.scratch / "reverse"
        log.info("aligning words with eflomal")
        try:
            eflomal.Aligner().align(self._lines("source"), self._lines("target"), str(forward), str(reverse))
        except subprocess.CalledProcessError as error:
            raise SynmtError(
                f"eflomal ended with status {error.returncode}. It may have run out of memory, or been built for "
                "another processor: `pip install --force-reinstall --no-cache-dir --no-deps eflomal` builds it for "
                "this one."
            ) from None
        both = zip(read_tokens(forward), read_tokens(reverse), strict=True)
        write_lines(
            context.output / LINKS, map(_joined_links, islice(both, count_lines(self.subwords.path / "source.txt")))
        )

    def _lines(self, side: str) -> Iterator[str]:
        lines = read_tokens(self.subwords.path / f"{side}.txt")
        if self.train:
            more = self.train.path / f"{side}.txt"
            lines = chain(lines, islice(read_tokens(more), 0, None, -(-count_lines(more) // _CONTEXT_PAIRS)))
        return (" ".join(_words(pieces)) for pieces in lines)


def _words(pieces: list[str]) -> list[str]:
    from synmt.corpus.orthography import unmarked

    return [unmarked(form) or form for form in join_pieces(pieces)]


def _joined_links(directions: tuple[list[str], list[str]]) -> str:
    links = alignment.symmetrize(*map(alignment.parse_links, directions))
    return " ".join(f"{i}-{j}" for i, j in sorted(links))


class PairSpans(Step):
    """Writes the pairs of a source and a target span that agree with word links, or with gold phrase links."""

    version = 1

    subwords: Input
    source_spans: Input
    target_spans: Input
    links: Input | None = None
    phrases: Input | None = None

    def run(self, context: Context) -> Report:
        sources = _read_spans(self.subwords.path / "source.txt", self.source_spans.path)
        targets = _read_spans(self.subwords.path / "target.txt", self.target_spans.path)
        reference = self.phrases or self.links
        assert reference, "this job was planned with no reference"
        references: Any = read_json(reference.path) if self.phrases else read_tokens(reference.path)
        sentences, total = zip(sources, targets, references, strict=True), 0
        with row_writer(context.output / "pairs") as write_row:
            for source, target, linked in track(sentences, count_lines(self.subwords.path / "source.txt"), "pairs"):
                if self.phrases:
                    pairs = _same_phrases(linked, source, target)
                else:
                    pairs = alignment.consistent_pairs(alignment.parse_links(linked), source.spans, target.spans)
                write_row([number for pair in pairs for number in pair])
                total += len(pairs)
        return {"span_pairs": total}


def _read_spans(subwords: Path, syntax: Path) -> Iterator[Side]:
    spans = Rows.open(syntax / "spans")
    for row, pieces in enumerate(read_tokens(subwords)):
        yield Side(_words(pieces), word_ranges(spans[row], group_pieces(pieces)))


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
    slow_imports = ("synmt.opennmt.aligner",)

    model: Input
    parent: Input
    arrays: Annotated[dict[str, SetArrays], KeyName("")]  # by set
    sets: list[str]
    example: str | None  # the set whose sentence goes into the figure of span scores
    system: dict[str, Any]
    network: dict[str, Any]

    def run(self, context: Context) -> Report:
        from synmt.opennmt.aligner import Aligner
        from synmt.opennmt.device import choose_device
        from synmt.opennmt.model import Model

        method, network = method_from_entry(self.system), method_from_entry(self.network)
        network.register()
        device, updates = choose_device(context.device), method.settings.updates
        auxiliary = self.model.path / AUXILIARY
        before = Aligner.load(method, Model.load(self.parent.path, device), auxiliary, "initial")
        after = Aligner.load(method, Model.load(self.model.path / MODEL, device), auxiliary)
        report: Report = {}
        for name in self.sets:
            examples = self.arrays[name].open(network.streams())
            final = after.choices(examples, updates)
            sentences = list(islice(self._sentences(name, examples), len(final)))
            choices: dict[str, Sequence[alignment.Choices]] = {
                "chance": [alignment.by_chance(sentence) for sentence in sentences],
                "position": [alignment.by_position(sentence) for sentence in sentences],
                "before": before.choices(examples, 0),
                "after": final,
            }
            report[name] = {stage: alignment.agreement(sentences, chosen) for stage, chosen in choices.items()}
            if name == "valid":
                report[name]["during"] = [
                    {"update": int(update), **alignment.agreement(sentences, chosen)}
                    for update, chosen in read_json(self.model.path / CHOICES).items()
                ]
        if self.example:
            examples = self.arrays[self.example].open(network.streams())
            write_json(context.output / EXAMPLE, self._example(self.example, after, examples, updates), None)
        return report

    def _side(self, name: str, side: str) -> Iterator[Side]:
        return _read_spans(self.arrays[name].subwords.path / f"{side}.txt", self.arrays[name].span_folder(side))

    def _sentences(self, name: str, examples: "Examples") -> Iterator[alignment.Sentence]:
        sides = zip(self._side(name, "source"), self._side(name, "target"), strict=True)
        for row, (source, target) in enumerate(sides):
            pairs = {(i, j) for i, j in examples.spans["span_pairs"][row].reshape(-1, 2).tolist()}
            yield alignment.Sentence(source.spans, target.spans, len(source.words), len(target.words), pairs)

    def _example(self, name: str, aligner: "Aligner", examples: "Examples", updates: int) -> dict[str, Any] | None:
        """One pair's spans and scores, or None if no pair of the set has a tree on both sides."""
        sides = {side: list(self._side(name, side)) for side in SIDES}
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


def plan_probe_sets(params: Params, files: FileFinder, parsers: Parsers) -> dict[str, TextSet]:
    """The sets on which only span alignment is looked at."""
    analysis, langs, sets = params.analysis, list(map(language_of, params.data.langs)), {}
    if analysis.example:
        pair = [analysis.example.source, analysis.example.target]
        sets["example"] = TextSet(plan_tokenize("example", params.data, parsers, pair=pair), "example")
    if analysis.smultron:
        if sorted(langs) != ["de", "en"]:
            raise SynmtError("analysis.smultron: SMULTRON's phrase links are for de and en.")
        step = Smultron(treebank=files.one(f"{PREFIX}smultron", "analysis.smultron"), langs=langs)
        sets["smultron"] = TextSet(Job(step, "tokenize/smultron").output, "smultron")
    return sets


def plan_links(arrays: Arrays, name: str) -> Input:
    """The file with one set's word links."""
    step = AlignWords(subwords=arrays.subwords(name), train=None if name == "train" else arrays.subwords("train"))
    return Job(step, f"links/{name}", {"set": name}) / LINKS


def plan_span_pairs(arrays: Arrays, system: System, name: str) -> Input:
    """The reference pairs of one set, among the spans of the system's trees."""
    links = phrases = None
    if name == "smultron":
        phrases = arrays.sets[name].folder / PHRASES
    else:
        links = plan_links(arrays, name)
    step = PairSpans(
        subwords=arrays.subwords(name),
        source_spans=arrays.syntax(system.tree_settings, "source", name),
        target_spans=arrays.syntax(system.tree_settings, "target", name),
        links=links,
        phrases=phrases,
    )
    trees = trees_label(system.tree_settings)
    return Job(step, f"span-pairs/{trees}/{name}", {"trees": trees, "set": name}).output


def plan_probe(analysis: Analysis, system: System, model: Job, parent: Job, arrays: Arrays, with_example: bool) -> Job:
    """SMULTRON and the example are only for real trees."""
    real_trees = system.trees == PARSED
    sets = ["valid", "smultron"] if analysis.smultron and real_trees else ["valid"]
    data = {name: arrays.for_model(system, name, True, plan_span_pairs(arrays, system, name)) for name in sets}
    example = None
    if with_example and real_trees:
        example = "example" if analysis.example else "valid"
        data.setdefault(example, arrays.for_model(system, example, spans=True))
    step = Probe(
        model=model.output,
        parent=parent / MODEL,
        arrays=data,
        sets=sets,
        example=example,
        system=system.entry(),
        network=system.root.entry(),
    )
    name = f"alignment/{run_folder(system, model.labels['seed'])}"
    return Job(step, name, model.labels, method_code(system), devices=1)
