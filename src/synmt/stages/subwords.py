"""From words and trees to the arrays that models read: subwords, and each stream of their trees."""

import logging
import random
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from functools import cache
from itertools import compress, repeat
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from synmt.base.console import track, warn_of
from synmt.base.errors import SynmtError
from synmt.base.files import KEPT, VOCABULARY, WORDS, count_lines, create, read_lines, read_tokens, write_lines
from synmt.config.schema import Subwords
from synmt.config.systems import System
from synmt.corpus.sets import SIDES, read_set, read_side
from synmt.engine.job import Context, Input, Job, KeyName, Record, Report, Step
from synmt.evaluation.notes import filter_notes
from synmt.plugin.settings import PARSED, WithTrees
from synmt.stages import TextSet
from synmt.stages.parse import Trees
from synmt.subwords.arrays import Rows, row_writer
from synmt.subwords.segmenters import (
    SubwordType,
    count_pieces,
    group_pieces,
    learn_segmenter,
    open_segmenter,
    segmenter_class,
)
from synmt.subwords.spans import parse_tokens, spans_over, usable_spans, word_numbers
from synmt.subwords.streams import ANNOTATIONS, PARSES, stream_row, vocabulary_file, word_labels
from synmt.subwords.vocabulary import SPECIALS, Vocabulary
from synmt.trees.arcs import read_arcs
from synmt.trees.brackets import read_trees
from synmt.trees.escaping import escape_label
from synmt.trees.linearize import NULL_PARSE, unlexicalized
from synmt.trees.tree import FLAT, NO_TAG, Tree, binarize

if TYPE_CHECKING:
    from synmt.opennmt.batches import Examples

log = logging.getLogger(__name__)


class LearnBpe(Step):
    """Learns joint subwords and the vocabulary from the truecased training words."""

    version = 1
    slow_imports = ("synmt.corpus.orthography",)

    train: Input
    truecase: Input
    kind: SubwordType
    merges: int

    def run(self, context: Context) -> Report:
        from synmt.corpus.orthography import open_orthography

        counts: Counter[str] = Counter()
        for side in SIDES:
            orthography, total = (
                open_orthography(self.truecase.path, side),
                count_lines(self.train.path / f"{side}.txt"),
            )
            for text, words in track(read_side(self.train.path, side), total, f"{side} sentences"):
                counts.update(orthography.encode(text, words))
        log.info("learning %s merges from %s words", f"{self.merges:,}", f"{len(counts):,}")
        merges = learn_segmenter(self.kind, counts, self.merges, context.output)
        vocabulary = Vocabulary.from_counts(count_pieces(counts, open_segmenter(context.output)))
        vocabulary.save(context.output / VOCABULARY)
        return {"merges": merges, "vocabulary": len(vocabulary)}


class Limits(Record):
    """The one length filter: all systems train on the pairs that it keeps."""

    max_length: int
    max_parse_length: int | None

    def fault(self, sides: Sequence[Sequence[str]], tree: Tree | None) -> str | None:
        """Why a pair with these subwords and this source tree is dropped, if it is."""
        if max(map(len, sides)) > self.max_length:
            return "over subwords.max_length"
        if tree and self.max_parse_length and len(sides[0]) + len(unlexicalized(tree)) > self.max_parse_length:
            return "over subwords.max_parse_length"
        return None


class SubwordWriter:
    """Writes the pairs of a set that pass the limits, as subwords and as ids, and marks which those are."""

    def __init__(self, stack: ExitStack, folder: Path, limits: Limits | None) -> None:
        self._limits, self._kept = limits, 0
        self._dropped: Counter[str] = Counter()
        self._marks = stack.enter_context(create(folder / KEPT))
        self._texts = [stack.enter_context(create(folder / f"{side}.txt")) for side in SIDES]
        self._rows = [stack.enter_context(row_writer(folder / side)) for side in SIDES]

    def write(self, sides: Sequence[Sequence[str]], ids: Sequence[Sequence[int]], tree: Tree | None) -> bool:
        """Returns whether the pair was kept."""
        fault = self._limits.fault(sides, tree) if self._limits else None
        self._marks.write("0\n" if fault else "1\n")
        if fault:
            self._dropped[fault] += 1
            return False
        self._kept += 1
        for pieces, row, text, write_row in zip(sides, ids, self._texts, self._rows, strict=True):
            text.write(" ".join(pieces) + "\n")
            write_row(row)
        return True

    def report(self) -> Report:
        """The counts. A set with no pair left is refused."""
        kept, dropped = self._kept, self._dropped
        if not kept:
            summary = ", ".join(f"{count:,} {reason}" for reason, count in dropped.items())
            raise SynmtError(f"No training pair is left. Dropped: {summary}.")
        return {"kept": kept, "dropped": dict(dropped), "notes": warn_of(filter_notes(dropped, kept + dropped.total()))}


def source_trees(trees: Input | None, text: Input) -> Iterable[Tree | None]:
    """For `SubwordWriter`: each sentence's tree, if the limits need them."""
    return read_trees(trees.path, read_tokens(text.path / "source.words")) if trees else repeat(None)


class ApplyBpe(Step):
    """Writes one set as truecased subwords and their ids."""

    version = 2
    slow_imports = ("synmt.corpus.orthography",)

    text: Annotated[Input, KeyName("set")]
    truecase: Input
    bpe: Input
    trees: Input | None  # the source's, for `limits.max_parse_length`
    limits: Limits | None  # only for the training set

    def run(self, context: Context) -> Report:
        from synmt.corpus.orthography import open_orthography

        vocabulary = Vocabulary.load(self.bpe.path / VOCABULARY)
        segmenter = open_segmenter(self.bpe.path, set(vocabulary.tokens))
        source, target = (open_orthography(self.truecase.path, side) for side in SIDES)
        with ExitStack() as stack:
            writer = SubwordWriter(stack, context.output, self.limits)
            pairs = track(read_set(self.text.path), count_lines(self.text.path / "source.words"), "pairs")
            for pair, tree in zip(pairs, source_trees(self.trees, self.text), strict=False):
                sides = []
                for forms in (
                    source.encode(pair.source_text, pair.source),
                    target.encode(pair.target_text, pair.target),
                ):
                    sides.append([piece for form in forms for piece in segmenter.segment(form)])
                writer.write(sides, list(map(vocabulary.encode, sides)), tree)
        return writer.report()


def kept_marks(subwords: Path) -> Iterator[bool]:
    """For each pair of a set, whether the length filter kept it."""
    return (mark == "1" for mark in read_lines(subwords / KEPT))


class Project(Step):
    """Moves one side's training trees onto its subwords: as spans, and for the source as every other stream.
    A published model's subwords get only the spans. It also keeps those over words, for measuring alignment."""

    version = 4

    words: Input
    trees: Input
    arcs: Input
    subwords: Input
    bpe: Input | None  # None for a published model's subwords
    side: str
    binarize: bool
    unparsed: float  # the share of sentences that get no tree

    @property
    def streams(self) -> tuple[str, ...]:
        """Those that it writes."""
        return (*PARSES, *ANNOTATIONS) if self.side == "source" and self.bpe else ("spans", "word_numbers")

    def run(self, context: Context) -> None:
        vocabularies = self._vocabularies()
        with ExitStack() as stack:
            write_row, texts = {"word_spans": stack.enter_context(row_writer(context.output / "word_spans"))}, {}
            for stream in self.streams:
                write_row[stream] = stack.enter_context(row_writer(context.output / stream))
                if name := vocabulary_file(stream):
                    vocabularies[stream].save(context.output / name)
                if stream in PARSES:
                    texts[stream] = stack.enter_context(create(context.output / f"{stream}.txt"))
            lines = read_tokens(self.subwords.path / f"{self.side}.txt")
            covering = None if self.bpe else Rows.open(self.subwords.path / f"{self.side}_words")
            for row, (tree, line) in enumerate(zip(self._kept_trees(), lines, strict=True)):
                write_row["word_spans"]([end for span in usable_spans(tree) for end in (span.first, span.last)])
                if covering is not None:
                    ranges = covering[row].reshape(-1, 2).tolist()
                    write_row["spans"](spans_over(tree, ranges, vocabularies["spans"]))
                    write_row["word_numbers"](word_numbers(ranges, len(line)))
                    continue
                pieces = group_pieces(line)
                for stream in self.streams:
                    if stream in PARSES:  # these are also written as text, and are made only once
                        tokens = parse_tokens(tree, pieces, stream)
                        texts[stream].write(" ".join(tokens) + "\n")
                        write_row[stream](vocabularies[stream].encode(tokens))
                    else:
                        write_row[stream](stream_row(stream, tree, pieces, vocabularies[stream]))
        write_lines(context.output / WORDS, compress(read_lines(self.words.path), kept_marks(self.subwords.path)))

    def _kept_trees(self) -> Iterator[Tree | None]:
        """Each kept sentence's tree, or None if it is among those left unparsed."""
        parsed = read_arcs(self.arcs.path, read_trees(self.trees.path, read_tokens(self.words.path)))
        trees = compress(parsed, kept_marks(self.subwords.path))
        draws = random.Random(0)  # the same sentences on both sides, and those of a smaller share among a larger one's
        for tree in track(trees, count_lines(self.subwords.path / f"{self.side}.txt"), "sentences"):
            if draws.random() < self.unparsed:
                yield None
            else:
                yield binarize(tree) if self.binarize else tree

    def _vocabularies(self) -> dict[str, Vocabulary]:
        """Each stream's. That of a stream of positions has only the special symbols."""
        counts: dict[str, Counter[str]] = {stream: Counter() for stream in (*PARSES, *ANNOTATIONS)}
        # What a sentence without a tree gets has an id even if training has no such sentence.
        counts["unlex"].update(dict.fromkeys(NULL_PARSE, 0))
        counts["tags"][NO_TAG] = counts["roles"][FLAT] = 0
        for tree in filter(None, self._kept_trees()):
            counts["spans"].update(escape_label(span.label) for span in tree.spans())
            if "unlex" in self.streams:
                counts["unlex"].update(unlexicalized(tree))
                counts["tags"].update(word_labels("tags", tree))
                counts["roles"].update(word_labels("roles", tree))
        vocabularies = {stream: Vocabulary.from_counts(counts[stream]) for stream in counts}
        if not self.bpe:
            return vocabularies
        words, brackets = Vocabulary.load(self.bpe.path / VOCABULARY), vocabularies["unlex"].tokens[len(SPECIALS) :]
        return vocabularies | {"lex": Vocabulary([*words.tokens, *brackets])}


class ProjectHeldOut(Project):
    """The same for a validation or test set, with the training set's vocabularies.
    It has a rule of its own, since `snakemake --until RULE` fails when a rule's jobs depend on each other."""

    train: Annotated[Input, KeyName("tables")]

    def _vocabularies(self) -> dict[str, Vocabulary]:
        return {stream: _load_vocabulary(self.train.path, stream) for stream in self.streams}


def _load_vocabulary(folder: Path, stream: str) -> Vocabulary:
    name = vocabulary_file(stream)
    return Vocabulary.load(folder / name) if name else Vocabulary([])


class SetArrays(Record):
    """What a model's job reads of one set."""

    subwords: Input
    parse: Input | None  # the streams of the source's trees, for a network that reads any
    source_spans: Input | None
    target_spans: Input | None
    span_pairs: Input | None
    training_parse: Input | None = None  # the same as `parse`, for a method's `training_streams`
    word_numbers: bool = False  # whether batches have them beside the spans

    def span_folder(self, side: str) -> Path:
        """The folder with a side's spans and their labels."""
        spans = self.source_spans if side == "source" else self.target_spans
        assert spans, "this job was planned without spans"
        return spans.path

    def vocabulary(self, stream: str) -> Vocabulary:
        """Of a stream of the source's trees that the network reads."""
        assert self.parse, "this job was planned without parses"
        return _load_vocabulary(self.parse.path, stream)

    def training_vocabulary(self, stream: str) -> Vocabulary:
        """Of one of a method's `training_streams`."""
        assert self.training_parse, "this job was planned without training streams"
        return _load_vocabulary(self.training_parse.path, stream)

    def open(self, streams: Sequence[str], given: str = "normal", training_streams: Sequence[str] = ()) -> "Examples":
        """`given` is what the network gets for a tree: the `normal` one, the plain `words`, or the `empty` parse."""
        from synmt.opennmt.batches import Examples

        words, target = Rows.open(self.subwords.path / "source"), Rows.open(self.subwords.path / "target")
        syntax = {}
        if self.source_spans:
            syntax = {f"{side}_spans": Rows.open(self.span_folder(side) / "spans") for side in SIDES}
        if self.word_numbers:
            syntax |= {f"{side}_word_numbers": Rows.open(self.span_folder(side) / "word_numbers") for side in SIDES}
        if self.span_pairs:
            syntax["span_pairs"] = Rows.open(self.span_pairs.path / "pairs")
        if self.training_parse:
            syntax |= {stream: Rows.open(self.training_parse.path / stream) for stream in training_streams}
        sources = [words if stream == "words" else self._stream(stream, given) for stream in streams]
        return Examples(words, sources, target, syntax)

    def _stream(self, stream: str, given: str) -> Rows:
        if self.parse and given == "normal":
            return Rows.open(self.parse.path / stream)
        vocabulary, lines = self.vocabulary(stream), read_tokens(self.subwords.path / "source.txt")
        if given == "words" and stream in PARSES:
            return Rows.of([vocabulary.encode(line) for line in lines])
        return Rows.of([stream_row(stream, None, group_pieces(line), vocabulary) for line in lines])


def stand_ins(system: System) -> list[str]:
    """The values of `given` with which a network that reads trees can translate without them."""
    streams = system.method.streams()
    found = ["words"] if any(stream in PARSES for stream in streams) else []
    return [*found, "empty"] if "words" in streams else found


def plan_bpe(train: TextSet, casing: Input, settings: Subwords) -> Input:
    """The folder with the merges and the vocabulary."""
    step = LearnBpe(train=train.folder, truecase=casing, kind=settings.type, merges=settings.merges)
    return Job(step, "bpe", libraries=(segmenter_class(settings.type).library,)).output


class Arrays:
    """Plans any set's subwords and syntax when they are first asked for."""

    def __init__(
        self, settings: Subwords, sets: Mapping[str, TextSet], trees: Trees, casing: Input | None, bpe: Input | None
    ) -> None:
        self._limits = Limits(max_length=settings.max_length, max_parse_length=settings.max_parse_length)
        self._trees, self.sets, self.casing, self.bpe = trees, sets, casing, bpe
        self.subwords, self.syntax = cache(self._subwords), cache(self._syntax)
        self._syntax_folder = "syntax"

    def for_model(self, system: System, name: str, spans: bool = False, span_pairs: Input | None = None) -> SetArrays:
        """What a system's encoders read of a set, and with `spans` also the spans of both sides."""
        root = system.root
        return SetArrays(
            subwords=self.subwords(name),
            parse=self.syntax(root.tree_settings, "source", name) if root.reads_parses else None,
            source_spans=self.syntax(system.tree_settings, "source", name) if spans else None,
            target_spans=self.syntax(system.tree_settings, "target", name) if spans else None,
            span_pairs=span_pairs,
            word_numbers=spans and system.method.uses_word_numbers(),
        )

    def for_training(self, system: System, name: str, span_pairs: Input | None) -> SetArrays:
        """The same, with all that the system's auxiliary objective reads."""
        arrays = self.for_model(system, name, system.method.uses_spans, span_pairs)
        if not system.method.training_streams():
            return arrays
        return arrays.model_copy(update={"training_parse": self.syntax(system.tree_settings, "source", name)})

    def _limits_of(self, name: str) -> tuple[Limits | None, Input | None]:
        """A set's length filter, and the trees that it needs."""
        limits = self._limits if name == "train" else None
        return limits, self._trees.file(PARSED, "source", name) if limits and limits.max_parse_length else None

    def _subwords(self, name: str) -> Input:
        assert self.casing and self.bpe
        limits, trees = self._limits_of(name)
        step = ApplyBpe(text=self.sets[name].folder, truecase=self.casing, bpe=self.bpe, trees=trees, limits=limits)
        return Job(step, f"subwords/{name}", {"set": name}).output

    def _syntax(self, settings: WithTrees, side: str, name: str) -> Input:
        step = Project(
            words=self.sets[name].folder / f"{side}.words",
            trees=self._trees.file(settings.trees, side, name),
            arcs=self._trees.arcs(settings.trees, side, name),
            subwords=self.subwords(name),
            bpe=self.bpe,
            side=side,
            binarize=settings.binarize,
            unparsed=settings.unparsed if name == "train" else 0.0,
        )
        if name != "train":
            step = ProjectHeldOut(**dict(step), train=self.syntax(settings, side, "train"))
        trees = trees_label(settings)
        labels = {"trees": trees, "side": side, "set": name}
        return Job(step, f"{self._syntax_folder}/{trees}/{side}/{name}", labels).output


def trees_label(settings: WithTrees) -> str:
    """Such as `parsed`, or `shuffled+binary+unparsed=0.5`."""
    label = f"{settings.trees}+binary" if settings.binarize else settings.trees
    return f"{label}+unparsed={settings.unparsed}" if settings.unparsed else label
