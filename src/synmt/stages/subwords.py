"""From words to subwords and their ids, with the one filter on length."""

import logging
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from itertools import repeat
from pathlib import Path
from typing import Annotated

from synmt.base.console import track, warn_of
from synmt.base.errors import SynmtError
from synmt.base.files import KEPT, VOCABULARY, count_lines, create, read_lines, read_tokens
from synmt.config.schema import Subwords
from synmt.corpus.sets import SIDES, read_set, read_side
from synmt.engine.job import Context, Input, Job, KeyName, Record, Report, Step
from synmt.evaluation.notes import filter_notes
from synmt.stages import TextSet
from synmt.subwords.arrays import row_writer
from synmt.subwords.segmenters import SubwordType, count_pieces, learn_segmenter, open_segmenter, segmenter_class
from synmt.subwords.vocabulary import MAX_SUBWORDS, Vocabulary
from synmt.trees.brackets import read_trees
from synmt.trees.linearize import unlexicalized
from synmt.trees.tree import Tree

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

    def __init__(self, stack: ExitStack, folder: Path, limits: Limits | None, set_name: str, most: int) -> None:
        """A pair that passes the limits is refused if it has more than the `most` subwords that the model can read."""
        self._limits = limits
        self._set_name = set_name
        self._most = most
        self._kept = 0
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
        check_length(self._set_name, self._kept + self._dropped.total(), max(map(len, sides)), self._most, "subwords")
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


def check_length(set_name: str, line: int, length: int, most: int, unit: str) -> None:
    """Refuses a line that no model could read. The data is prepared first, so this comes before any training."""
    if length > most:
        remedy = "Lower `subwords.max_length`" if set_name == "train" else "Split it into sentences, or remove it"
        raise SynmtError(
            f"The set `{set_name}`, line {line}: it has {length:,} {unit}, and the limit is {most:,}. {remedy}."
        )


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
    set_name: str

    def run(self, context: Context) -> Report:
        from synmt.corpus.orthography import open_orthography

        vocabulary = Vocabulary.load(self.bpe.path / VOCABULARY)
        segmenter = open_segmenter(self.bpe.path, set(vocabulary.tokens))
        source, target = (open_orthography(self.truecase.path, side) for side in SIDES)
        with ExitStack() as stack:
            writer = SubwordWriter(stack, context.output, self.limits, self.set_name, MAX_SUBWORDS)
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


def plan_bpe(train: TextSet, casing: Input, settings: Subwords) -> Input:
    """The folder with the merges and the vocabulary."""
    step = LearnBpe(train=train.folder, truecase=casing, kind=settings.type, merges=settings.merges)
    return Job(step, "bpe", libraries=(segmenter_class(settings.type).library,)).output
