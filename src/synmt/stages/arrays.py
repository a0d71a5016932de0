"""Which arrays a model reads of a set, and planning them when they are first asked for."""

from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from synmt.config.schema import Params
from synmt.config.systems import System
from synmt.corpus.sets import SIDES
from synmt.engine.job import Input, Job, Record
from synmt.engine.shards import in_shards
from synmt.plugin.registry import find_parser
from synmt.plugin.settings import PARSED, WithTrees
from synmt.stages import TextSet, file_name
from synmt.stages.parse import OWN_PARSER, Trees, TreeSource
from synmt.stages.subwords import ApplyBpe, CodecFiles, Encode, Limits
from synmt.stages.syntax import MergeSyntax, Project, ProjectHeldOut
from synmt.subwords.arrays import Rows, read_sentences
from synmt.subwords.streams import PARSES, load_vocabulary, stream_row
from synmt.subwords.vocabulary import Vocabulary

if TYPE_CHECKING:
    from synmt.opennmt.batches import Examples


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
        return load_vocabulary(self.parse.path, stream)

    def training_vocabulary(self, stream: str) -> Vocabulary:
        """Of one of a method's `training_streams`."""
        assert self.training_parse, "this job was planned without training streams"
        return load_vocabulary(self.training_parse.path, stream)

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
        vocabulary = self.vocabulary(stream)
        sentences = read_sentences(self.subwords.path, "source")
        if given == "words" and stream in PARSES:
            return Rows.of([vocabulary.encode(sentence.pieces) for sentence in sentences])
        return Rows.of([stream_row(stream, None, sentence, vocabulary) for sentence in sentences])


def stand_ins(system: System) -> list[str]:
    """The values of `given` with which a network that reads trees can translate without them."""
    streams = system.method.streams()
    found = ["words"] if any(stream in PARSES for stream in streams) else []
    return [*found, "empty"] if "words" in streams else found


class Arrays:
    """Plans any set's subwords and syntax when they are first asked for.

    `owner` names the system whose own tokeniser the `codec` is. Without one, it is the experiment's.
    """

    def __init__(
        self, params: Params, sets: Mapping[str, TextSet], trees: Trees, codec: CodecFiles, owner: str = ""
    ) -> None:
        self._params = params
        self._trees = trees
        self.sets = sets
        self.codec = codec
        self.owner = owner
        self.subwords = cache(self._subwords)
        self._syntax = cache(self._plan_syntax)

    def for_model(self, system: System, name: str, spans: bool = False, span_pairs: Input | None = None) -> SetArrays:
        """What a system's encoders read of a set, and with `spans` also the spans of both sides."""
        reader = system.reader
        return SetArrays(
            subwords=self.subwords(name),
            parse=self.syntax(reader, "source", name) if reader.reads_parses else None,
            source_spans=self.syntax(system, "source", name) if spans else None,
            target_spans=self.syntax(system, "target", name) if spans else None,
            span_pairs=span_pairs,
            word_numbers=spans and system.method.uses_word_numbers(),
        )

    def for_training(self, system: System, name: str, span_pairs: Input | None) -> SetArrays:
        """The same, with all that the system's auxiliary objective reads."""
        arrays = self.for_model(system, name, system.method.uses_spans, span_pairs)
        if not system.method.training_streams():
            return arrays
        return arrays.model_copy(update={"training_parse": self.syntax(system, "source", name)})

    def tree_source(self, system: System, side: str) -> TreeSource:
        """Where the trees come from that a system's own method reads."""
        parser = system.tree_settings.parser if side == "source" else None
        if isinstance(system.size, int) and system.trees != PARSED and find_parser(system.trees).depends_on_size:
            return TreeSource(system.trees, parser, system.size, self.subwords("train"), self.owner)
        return TreeSource(system.trees, parser)

    def trees_label(self, system: System, side: str) -> str:
        """The name of those trees in `artifacts/`, such as `parsed` or `shuffled+binary+unparsed=0.5`."""
        return _label(self.tree_source(system, side), system.tree_settings)

    def syntax(self, system: System, side: str, name: str) -> Input:
        """The folder with those trees of one set, as streams over subwords."""
        return self._syntax(self.tree_source(system, side), system.tree_settings, side, name)

    def trees_read_by(self, system: System, scored: Sequence[str]) -> dict[str, dict[str, Input]]:
        """The trees that a system or its ancestors read, by set and then by a name such as `parsed/source`."""
        to_translate = [(system.reader, "source")] if system.reader.reads_parses else []
        to_train = list(to_translate)
        for stage in system.lineage:
            self._trees.parsers.check_heads(stage)
            if stage.method.training_streams():
                to_train.append((stage, "source"))
            if stage.method.uses_spans:
                to_train += [(stage, side) for side in SIDES]
        found: dict[str, dict[str, Input]] = {}
        for name, readers in ({"train": to_train} | dict.fromkeys(scored, to_translate)).items():
            found[name] = {}
            for reader, side in readers:
                source = self.tree_source(reader, side)
                found[name][f"{source.label}/{side}"] = self._trees.file(source, side, name)
        return found

    def _subwords(self, name: str) -> Input:
        limits = trees = None
        if name == "train":
            limits = Limits(**self._params.subwords.model_dump(include=set(Limits.model_fields)))
            trees = self._trees.file(OWN_PARSER, "source", name) if limits.max_parse_length else None
        step = (Encode if self.owner else ApplyBpe)(
            text=self.sets[name].folder,
            codec=self.codec,
            trees=trees,
            limits=limits,
            set_name=name,
            target_lang=self._params.data.langs[1],
        )
        if self.owner:
            return Job(step, f"tokens/{file_name(self.owner)}/{name}", {"system": self.owner, "set": name}).output
        return Job(step, f"subwords/{name}", {"set": name}).output

    def _plan_syntax(self, source: TreeSource, settings: WithTrees, side: str, name: str) -> Input:
        step = Project(
            words=self.sets[name].folder / f"{side}.words",
            trees=self._trees.file(source, side, name),
            arcs=self._trees.arcs(source, side, name),
            subwords=self.subwords(name),
            bpe=self.codec.bpe,
            side=side,
            noise=settings.tree_noise,
            binarize=settings.binarize,
            unparsed=settings.unparsed if name == "train" else 0.0,
        )
        trees = _label(source, settings)
        folder = f"spans/{file_name(self.owner)}" if self.owner else "syntax"
        place = f"{folder}/{trees}/{side}/{name}"
        labels = {"trees": trees, "side": side, "set": name}
        if name == "train":
            whole = Job(step, place, labels)
            return in_shards(whole, self._trees.shards, MergeSyntax, streams=step.streams, bpe=self.codec.bpe).output
        held_out = ProjectHeldOut(**dict(step), train=self._syntax(source, settings, side, "train"), set_name=name)
        return Job(held_out, place, labels).output


def _label(source: TreeSource, settings: WithTrees) -> str:
    parts = [source.label]
    if settings.tree_noise:
        parts.append(f"noise={settings.tree_noise}")
    if settings.binarize:
        parts.append("binary")
    if settings.unparsed:
        parts.append(f"unparsed={settings.unparsed}")
    return "+".join(parts)
