"""From words to subwords and their ids, with the one filter on length."""

import logging
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack
from itertools import repeat
from pathlib import Path
from typing import ClassVar

from synmt.base.console import track, warn_of
from synmt.base.errors import SynmtError
from synmt.base.files import KEPT, PERFECT, VOCABULARY, count_lines, create, read_lines, read_tokens
from synmt.config.schema import Subwords
from synmt.corpus.sets import SIDES, Pair, read_set, read_side
from synmt.engine.job import Context, Input, Job, Record, Report, Step
from synmt.models import load_codec
from synmt.models.codec import Codec
from synmt.stages import TextSet
from synmt.subwords.arrays import sentence_writer
from synmt.subwords.segmenters import SubwordType, count_pieces, learn_segmenter, open_segmenter, segmenter_class
from synmt.subwords.streams import Encoded
from synmt.subwords.vocabulary import Vocabulary
from synmt.trees.brackets import read_trees
from synmt.trees.linearize import unlexicalized
from synmt.trees.tree import Tree
from synmt.verdicts.notes import filter_notes

log = logging.getLogger(__name__)

_MANY_UNKNOWN = 0.001  # of a side's characters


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
            orthography = open_orthography(self.truecase.path, side)
            total = count_lines(self.train.path / f"{side}.txt")
            for text, words in track(read_side(self.train.path, side), total, f"{side} sentences"):
                counts.update(orthography.encode(text, words))
        log.info("learning %s merges from %s words", f"{self.merges:,}", f"{len(counts):,}")
        merges = learn_segmenter(self.kind, counts, self.merges, context.output)
        vocabulary = Vocabulary.from_counts(count_pieces(counts, open_segmenter(context.output)))
        vocabulary.save(context.output / VOCABULARY)
        return {"merges": merges, "vocabulary": len(vocabulary)}


class CodecFiles(Record):
    """What a codec is loaded from: a model that has its own tokeniser, or else the experiment's casing and subwords."""

    model: Input | None = None
    casing: Input | None = None
    bpe: Input | None = None

    def load(self, target_lang: str) -> Codec:
        model, casing, bpe = (source.path if source else None for source in (self.model, self.casing, self.bpe))
        return load_codec(model, casing, bpe, target_lang)


class Limits(Record):
    """The one length filter: all systems train on the pairs that it keeps."""

    max_length: int
    max_parse_length: int | None

    def fault(self, source: Encoded, target: Encoded, tree: Tree | None) -> str | None:
        """Why a pair with these subwords and this source tree is dropped, if it is."""
        if max(len(source.ids), len(target.ids)) > self.max_length:
            return "over subwords.max_length"
        if tree and self.max_parse_length and len(source.ids) + len(unlexicalized(tree)) > self.max_parse_length:
            return "over subwords.max_parse_length"
        return None


class ApplyBpe(Step):
    """Writes one set as subwords and as their ids, with the subwords that cover each word."""

    version = 3
    libraries: ClassVar[tuple[str, ...]] = ("sacremoses",)
    slow_imports: ClassVar[tuple[str, ...]] = ("synmt.corpus.orthography",)

    text: Input
    codec: CodecFiles
    trees: Input | None  # the source's, for `limits.max_parse_length`
    limits: Limits | None  # only for the training set
    set_name: str
    target_lang: str

    def run(self, context: Context) -> Report:
        codec = self.codec.load(self.target_lang)
        dropped: Counter[str] = Counter()
        characters: dict[str, Counter[str]] = {side: Counter() for side in SIDES}
        with ExitStack() as stack:
            marks, perfect = (stack.enter_context(create(context.output / name)) for name in (KEPT, PERFECT))
            write = {side: stack.enter_context(sentence_writer(context.output, side)) for side in SIDES}
            for line, (pair, tree) in enumerate(self._pairs_and_trees(), 1):
                source = codec.encode("source", pair.source_text, pair.source)
                target = codec.encode("target", pair.target_text, pair.target)
                fault = self.limits.fault(source, target, tree) if self.limits else None
                marks.write("0\n" if fault else "1\n")
                if fault:
                    dropped[fault] += 1
                    continue
                for side, text, sentence in (
                    ("source", pair.source_text, source),
                    ("target", pair.target_text, target),
                ):
                    check_length(self.set_name, line, len(sentence.ids), codec.most_subwords, "subwords")
                    write[side](sentence)
                    characters[side].update(text.replace(" ", ""))
                if not self.limits:
                    perfect.write(codec.decode(target.pieces).text + "\n")
        kept = line - dropped.total()
        if not kept:
            summary = ", ".join(f"{count:,} {reason}" for reason, count in dropped.items())
            raise SynmtError(f"No training pair is left. Dropped: {summary}.")
        report = {"kept": kept, "dropped": dict(dropped), "notes": warn_of(filter_notes(dropped, line))}
        return report | _unknown_characters(codec, characters)

    def _pairs_and_trees(self) -> Iterator[tuple[Pair, Tree | None]]:
        words = self.text.path / "source.words"
        trees = read_trees(self.trees.path, read_tokens(words)) if self.trees else repeat(None)
        return zip(track(read_set(self.text.path), count_lines(words), "pairs"), trees, strict=False)


class Encode(ApplyBpe):
    """The same with a published model's tokeniser. It has a rule of its own, since it waits for that model."""

    libraries = ("transformers",)
    slow_imports = ("transformers",)


def _unknown_characters(codec: Codec, characters: dict[str, Counter[str]]) -> Report:
    """How many of each side's characters the vocabulary lacks, and a note where those are many."""
    report: Report = {"unknown_characters": {}, "unknown_notes": []}
    for side, counts in characters.items():
        lacking = [character for character, _ in counts.most_common() if codec.lacks(side, character)]
        unknown = report["unknown_characters"][side] = sum(map(counts.__getitem__, lacking))
        if unknown > _MANY_UNKNOWN * counts.total():
            note = f"its vocabulary lacks {unknown / counts.total():.1%} of the {side}'s characters"
            report["unknown_notes"].append(f"{note} ({' '.join(lacking[:5])})")
    return report


def check_length(set_name: str, line: int, length: int, most: int, unit: str) -> None:
    """Refuses a line that no model could read. The data is prepared first, so this comes before any training."""
    if length > most:
        remedy = "Lower `subwords.max_length`" if set_name == "train" else "Split it into sentences, or remove it"
        raise SynmtError(
            f"The set `{set_name}`, line {line}: it has {length:,} {unit}, and the limit is {most:,}. {remedy}."
        )


def kept_marks(subwords: Path) -> Iterator[bool]:
    """For each pair of a set, whether the length filter kept it."""
    return (mark == "1" for mark in read_lines(subwords / KEPT))


def plan_bpe(train: TextSet, casing: Input, settings: Subwords) -> Input:
    """The folder with the merges and the vocabulary."""
    step = LearnBpe(train=train.folder, truecase=casing, kind=settings.type, merges=settings.merges)
    return Job(step, "bpe", libraries=(segmenter_class(settings.type).library,)).output
