"""From trees over words to each of their streams over subwords."""

import random
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from contextlib import ExitStack
from itertools import compress, islice
from pathlib import Path

from synmt.base.console import track
from synmt.base.files import VOCABULARY, WORDS, create, read_json, read_lines, read_tokens, write_json, write_lines
from synmt.engine.job import Context, Input
from synmt.engine.shards import Join, Sharded
from synmt.stages.subwords import check_length, kept_marks
from synmt.subwords.arrays import Rows, join_rows, read_sentences, row_writer
from synmt.subwords.streams import (
    ANNOTATIONS,
    PARSES,
    load_vocabulary,
    parse_tokens,
    stream_row,
    usable_spans,
    vocabulary_file,
    word_labels,
)
from synmt.subwords.vocabulary import POSITIONS, SPECIALS, GrowingVocabulary, Vocabulary
from synmt.trees.arcs import read_arcs
from synmt.trees.brackets import read_trees
from synmt.trees.escaping import escape_label
from synmt.trees.linearize import NULL_PARSE, unlexicalized
from synmt.trees.noise import altered
from synmt.trees.tree import FLAT, NO_TAG, Tree

_COUNTS = "counts.json"
_WORD_SPANS = "word_spans"  # the spans over words, for measuring alignment

LabelCounts = defaultdict[str, Counter[str]]  # by stream


class Project(Sharded):
    """Moves one shard of a side's training trees onto its subwords: as spans, and for the source as every other
    stream. The shard numbers its labels as it meets them."""

    version = 6

    words: Input
    trees: Input
    arcs: Input
    subwords: Input
    bpe: Input | None  # a lexicalised parse shares its vocabulary; without it, that stream is not written
    side: str
    noise: float
    binarize: bool
    unparsed: float  # the share of sentences that get no tree

    @property
    def streams(self) -> tuple[str, ...]:
        """Those that it writes."""
        if self.side == "target":
            return ("spans", "word_numbers")
        return (*PARSES, *ANNOTATIONS) if self.bpe else ("unlex", *ANNOTATIONS)

    def run(self, context: Context) -> None:
        counts = self._project({stream: GrowingVocabulary(SPECIALS) for stream in self.streams}, context.output)
        write_json(context.output / _COUNTS, counts)

    def _project(self, vocabularies: Mapping[str, Vocabulary], output: Path) -> LabelCounts:
        lines = self.own_lines(self.words.path)
        first_row = sum(islice(kept_marks(self.subwords.path), lines.start))  # among the pairs that were kept
        rows = range(first_row, first_row + sum(self._marks(lines)))
        sentences = read_sentences(self.subwords.path, self.side, rows)
        counts: LabelCounts = defaultdict(Counter)
        with ExitStack() as stack:
            write_row = {name: stack.enter_context(row_writer(output / name)) for name in (_WORD_SPANS, *self.streams)}
            texts = {name: stack.enter_context(create(output / f"{name}.txt")) for name in PARSES if name in write_row}
            for parsed, sentence in zip(self._kept_trees(lines, rows), sentences, strict=True):
                tree = parsed if sentence.pieces else None  # a tokeniser may drop a whole line of invisible marks
                if tree:
                    self._count_labels(tree, counts)
                write_row[_WORD_SPANS]([end for span in usable_spans(tree) for end in (span.first, span.last)])
                for stream in self.streams:
                    if stream in PARSES:  # these are also written as text, and are made only once
                        tokens = parse_tokens(stream, tree, sentence)
                        texts[stream].write(" ".join(tokens) + "\n")
                        write_row[stream](vocabularies[stream].encode(tokens))
                    else:
                        write_row[stream](stream_row(stream, tree, sentence, vocabularies[stream]))
        write_lines(output / WORDS, compress(read_lines(self.words.path, lines), self._marks(lines)))
        for stream in self.streams:
            if name := vocabulary_file(stream):
                vocabularies[stream].save(output / name)
        return counts

    def _marks(self, lines: range) -> Iterator[bool]:
        return islice(kept_marks(self.subwords.path), lines.start, lines.stop)

    def _kept_trees(self, lines: range, rows: range) -> Iterator[Tree | None]:
        """Each kept sentence's tree, or None if it is among those left unparsed."""
        trees = read_trees(self.trees.path, read_tokens(self.words.path, lines), lines)
        kept = compress(read_arcs(self.arcs.path, trees, lines), self._marks(lines))
        # The same sentences on both sides, and those of a smaller share among a larger one's.
        draws = islice(iter(random.Random(0).random, None), rows.start, None)
        for tree in track(kept, len(rows), "sentences"):
            if next(draws) < self.unparsed:
                yield None
            else:
                yield altered(tree, self.noise, self.binarize)

    def _count_labels(self, tree: Tree, counts: LabelCounts) -> None:
        counts["spans"].update([escape_label(span.label) for span in tree.spans()])
        if "unlex" in self.streams:
            counts["unlex"].update(unlexicalized(tree))
            counts["tags"].update(word_labels("tags", tree))
            counts["roles"].update(word_labels("roles", tree))


class MergeSyntax(Join):
    """Joins the shards' streams, with one vocabulary for each: its labels from the most frequent down."""

    version = 1

    streams: list[str]
    bpe: Input | None

    def run(self, context: Context) -> None:
        for name in (WORDS, *(f"{stream}.txt" for stream in PARSES if stream in self.streams)):
            self.concatenate(name, context.output)
        vocabularies = self._vocabularies()
        for stream in (_WORD_SPANS, *self.streams):
            new_ids = []
            if stream != _WORD_SPANS and (file := vocabulary_file(stream)):
                vocabularies[stream].save(context.output / file)
                for shard in self.shards:
                    new_ids.append(vocabularies[stream].encode(Vocabulary.load(shard.path / file).tokens))
            parts = [shard.path / stream for shard in self.shards]
            join_rows(parts, context.output / stream, new_ids, every=3 if stream == "spans" else 1)

    def _vocabularies(self) -> dict[str, Vocabulary]:
        counts: LabelCounts = defaultdict(Counter)
        # What a sentence without a tree gets has an id even if training has no such sentence.
        counts["unlex"].update(dict.fromkeys(NULL_PARSE, 0))
        counts["tags"][NO_TAG] = counts["roles"][FLAT] = 0
        for shard in self.shards:
            for stream, found in read_json(shard.path / _COUNTS).items():
                counts[stream].update(found)
        vocabularies = {stream: Vocabulary.from_counts(counts[stream]) for stream in self.streams}
        if self.bpe and "lex" in self.streams:
            words, brackets = Vocabulary.load(self.bpe.path / VOCABULARY), vocabularies["unlex"].tokens[len(SPECIALS) :]
            vocabularies["lex"] = Vocabulary([*words.tokens, *brackets])
        return vocabularies


class ProjectHeldOut(Project):
    """The same for a whole validation or test set, with the training set's vocabularies.
    It has a rule of its own, since `snakemake --until RULE` fails when a rule's jobs depend on each other."""

    train: Input
    set_name: str

    def run(self, context: Context) -> None:
        self._project({stream: load_vocabulary(self.train.path, stream) for stream in self.streams}, context.output)
        if "lex" in self.streams:
            lengths = Rows.open(context.output / "lex").lengths()
            check_length(self.set_name, int(lengths.argmax()) + 1, int(lengths.max()), POSITIONS, "tokens as a parse")
