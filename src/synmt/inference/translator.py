"""Raw lines in, prepared as the pipeline prepares a test set, and raw lines out, through OpenNMT-py or CTranslate2."""

import ctypes
import logging
from collections.abc import Callable, Iterable, Iterator, Sequence, Sized
from importlib import metadata
from itertools import islice
from typing import Any, NamedTuple

from synmt.base.errors import SynmtError, suggest
from synmt.base.files import CASING, MODEL, VOCABULARY, WEIGHTS
from synmt.base.settings import validate
from synmt.config.parsers import ParserChoice
from synmt.config.schema import Decoding
from synmt.config.systems import method_from_entry
from synmt.corpus.lines import normalize
from synmt.corpus.orthography import open_orthography
from synmt.engine.gpus import local_gpus
from synmt.engine.job import is_installed
from synmt.engine.run import Hardware
from synmt.inference.long_lines import LineSplitter, LongLineError
from synmt.inference.preparing import Prepared, SentenceReader, SubwordSplitter
from synmt.inference.trained import CTRANSLATE2, Bundle
from synmt.subwords.arrays import Rows
from synmt.subwords.segmenters import join_pieces
from synmt.subwords.streams import stream_row, vocabulary_file
from synmt.subwords.vocabulary import MAX_SUBWORDS, UNKNOWN, Vocabulary

log = logging.getLogger(__name__)

LINES_AT_ONCE = 4000
# On a CPU, a batch is fastest while its scores for every beam and word stay in the cache.
CTRANSLATE2_TOKENS = {"cpu": 256, "cuda": 4096}
_CUBLAS = "libcublas.so.12"

Engine = Callable[[Sequence[Prepared]], list[list[str]]]


class _Source(NamedTuple):
    """One sentence, ready for the model."""

    line: int  # its line's number
    subwords: int
    has_unknown: bool
    prepared: Any


class Translator:
    """Translates raw text with one model. `synmt.api.load` makes one."""

    def __init__(self, bundle: Bundle, parse: bool, engine: str, device: str, beam: int | None) -> None:
        if engine not in ENGINES:
            raise SynmtError(f"{engine!r} is not an engine. {suggest(engine, ENGINES)}")
        validate(Hardware, {"device": device})
        decoding = validate(Decoding, {**bundle.settings["decoding"], **({} if beam is None else {"beam": beam})})
        self._decoding = decoding
        self._splitter = LineSplitter(bundle.settings["langs"], bundle.settings["longest_source"])
        self.flat_trees = 0  # lines so far that the parser failed on
        self._most_subwords = MAX_SUBWORDS
        if not bundle.settings.get("published"):
            self._open(bundle, parse, engine, device, decoding)
        elif engine == "opennmt":  # the default, which stands for the experiment's own search
            self._open_published(bundle, device, decoding)
        else:
            raise SynmtError(f"A published model runs in `transformers`, and not with the engine {engine}.")

    def _open(self, bundle: Bundle, parse: bool, engine: str, device: str, decoding: Decoding) -> None:
        settings, files = bundle.settings, bundle.files
        if not parse and "words" not in settings["streams"]:
            raise SynmtError("This model reads nothing but parses, so it cannot translate without its parser.")
        source, target = settings["langs"]
        orthography = open_orthography(files[CASING].parent, "target", target)
        reader = SentenceReader(settings["tokenizer"], source, settings["plain_apostrophes"])
        subwords = SubwordSplitter(files[CASING].parent, files[VOCABULARY].parent, files[VOCABULARY], "source")
        gets_leaves = False
        if parse and settings["parser"]:
            choice = ParserChoice.read(settings["parser"], source, "parser")
            reader.add_parser(choice, bundle.parser_files(), settings["binarize"], device)
            gets_leaves = choice.parser.tokenizes()
        if settings["trained_on_leaves"] and not gets_leaves:
            log.warning("This model was trained on the leaves of given trees. New text gets synmt's own tokens.")

        def prepare(numbers: list[int], texts: list[str]) -> Iterator[_Source]:
            for number, line in zip(numbers, map(subwords.split, reader.read(texts)), strict=True):
                self.flat_trees += bool(line.tree and line.tree.is_flat)
                yield _Source(number, len(line.subwords), UNKNOWN in subwords.vocabulary.encode(line.subwords), line)

        self._prepare = prepare
        self._search: Callable[[list[Any]], Sequence[Sized]] = ENGINES[engine](bundle, decoding, device)
        self._decode: Callable[[Any], str] = lambda pieces: orthography.decode(join_pieces(pieces)).text

    def _open_published(self, bundle: Bundle, device: str, decoding: Decoding) -> None:
        from synmt.device import choose_device
        from synmt.published.model import PublishedModel

        model = PublishedModel.load(bundle.files["config.json"].parent, choose_device(device))

        def prepare(numbers: list[int], texts: list[str]) -> Iterator[_Source]:
            for number, text in zip(numbers, texts, strict=True):
                encoded = model.tokenizer.encode("source", text)
                yield _Source(number, len(encoded.ids), model.tokenizer.has_unknown(encoded), encoded.ids)

        self._prepare = prepare
        self._search = lambda sources: model.search(sources, decoding)
        self._decode = model.tokenizer.decode
        self._most_subwords = model.tokenizer.most_subwords

    def translate(self, lines: Iterable[str], first_line: int = 1) -> Iterator[str]:
        """One translation for each line, lazily. A blank line gives a blank one.

        Messages count the lines from `first_line`. A line that is too long raises an error after those before it.
        """
        if isinstance(lines, str):
            raise TypeError("translate takes lines, not one string: translate([text])")
        return self._translate(enumerate(lines, first_line))

    def _translate(self, lines: Iterator[tuple[int, str]]) -> Iterator[str]:
        while chunk := list(islice(lines, LINES_AT_ONCE)):
            try:
                sources = self._sources(chunk)
            except LongLineError as error:
                yield from self._translate(iter(chunk[: error.line - chunk[0][0]]))
                raise
            yield from self._translations(sources)

    def _sources(self, lines: list[tuple[int, str]]) -> list[_Source]:
        numbers = []
        texts = []
        for number, line in lines:
            for sentence in self._splitter.split(number, normalize(line)):
                numbers.append(number)
                texts.append(sentence)
        sources = list(self._prepare(numbers, texts))
        for source in sources:
            if source.subwords > self._most_subwords:
                raise LongLineError(source.line, source.subwords, self._most_subwords, "subwords")
        return sources

    def _translations(self, sources: list[_Source]) -> Iterator[str]:
        """Of the lines that these sentences came from."""
        if lacking := sorted({source.line for source in sources if source.has_unknown}):
            log.warning(
                "%d line(s) have characters that the model cannot read, first line %d.", len(lacking), lacking[0]
            )
        by_line: dict[int, list[str]] = {}
        for source, found in zip(sources, self._search([source.prepared for source in sources]), strict=True):
            limit = self._decoding.limit(source.subwords)
            if len(found) >= limit:
                log.warning(
                    "The translation of line %d was cut at %d subwords (`decoding.max_length`).", source.line, limit
                )
            by_line.setdefault(source.line, []).append(self._decode(found))
        return map(self._splitter.join, by_line.values())


def opennmt(bundle: Bundle, decoding: Decoding, device: str) -> Engine:
    """The engine that gives the experiment's own translations. It runs any method's network."""
    from synmt.device import choose_device
    from synmt.opennmt.batches import Examples
    from synmt.opennmt.model import Model
    from synmt.opennmt.search import search
    from synmt.tensors import check_torch_for

    method_from_entry(bundle.settings["network"]).register()
    if WEIGHTS in bundle.files:
        model = Model.load_export(bundle.files[WEIGHTS].parent, choose_device(device))
    else:
        if bundle.is_export:  # of format 1 or 2
            check_torch_for(bundle.files[MODEL])
        model = Model.load(bundle.files[MODEL], choose_device(device))
    streams = bundle.settings["streams"]  # as it was trained: its method may ask for others by now
    vocabularies = {}
    for stream in ("words", *streams):
        name = vocabulary_file(stream)
        vocabularies[stream] = Vocabulary.load(bundle.files[name]) if name else Vocabulary([])

    def translate(lines: Sequence[Prepared]) -> list[list[str]]:
        rows = {}
        for stream, vocabulary in vocabularies.items():
            rows[stream] = Rows.of([stream_row(stream, line.tree, line.pieces, vocabulary) for line in lines])
        no_targets = Rows.of([[]] * len(lines))
        return search(model, Examples(rows["words"], [rows[stream] for stream in streams], no_targets, {}), decoding)

    return translate


def ctranslate2(bundle: Bundle, decoding: Decoding, device: str) -> Engine:
    """The faster engine, for an exported plain Transformer. Its beam search differs a little."""
    import ctranslate2

    if CTRANSLATE2 not in bundle.files:
        raise SynmtError("The engine ctranslate2 needs a folder that `synmt export` wrote for a plain Transformer.")
    if device == "cuda" or (device == "auto" and local_gpus()):
        if not ctranslate2.get_cuda_device_count():
            raise SynmtError(f"The device is `{device}`, but CTranslate2 finds no GPU that it can use. Choose `cpu`.")
        _load_cublas()
    translator = ctranslate2.Translator(str(bundle.files[CTRANSLATE2]), device, compute_type="float32")

    def translate(lines: Sequence[Prepared]) -> list[list[str]]:
        sources = [line.subwords for line in lines]
        found: list[list[str]] = [[] for _ in lines]
        for limit, rows in decoding.rows_by_limit(map(len, sources)).items():
            results = translator.translate_batch(
                [sources[row] for row in rows],
                max_batch_size=CTRANSLATE2_TOKENS[translator.device],
                batch_type="tokens",
                beam_size=decoding.beam,
                length_penalty=decoding.penalty,
                max_input_length=0,
                max_decoding_length=limit,
                disable_unk=True,
                suppress_sequences=[["<s>"], ["<blank>"]],
            )
            for row, result in zip(rows, results, strict=True):
                found[row] = result.hypotheses[0]
        return found

    return translate


def _load_cublas() -> None:
    """CTranslate2 asks for CUDA 12's cuBLAS by name alone, and so misses a copy that pip has installed."""
    files = metadata.files("nvidia-cublas-cu12") if is_installed("nvidia-cublas-cu12") else None
    try:
        ctypes.CDLL(next((str(file.locate()) for file in files or [] if file.name == _CUBLAS), _CUBLAS))
    except OSError:
        raise SynmtError(f"On a GPU, CTranslate2 needs {_CUBLAS}: `pip install nvidia-cublas-cu12` has it.") from None


ENGINES = {"opennmt": opennmt, "ctranslate2": ctranslate2}
