"""Raw lines in, prepared as the pipeline prepares a test set, and raw lines out, through OpenNMT-py or CTranslate2."""

import ctypes
import logging
from collections.abc import Callable, Iterable, Iterator, Sequence, Sized
from importlib import metadata
from itertools import islice

from synmt.base.errors import SynmtError, suggest
from synmt.base.files import CASING, MODEL, VOCABULARY
from synmt.base.settings import validate
from synmt.config.parsers import ParserChoice
from synmt.config.schema import Decoding
from synmt.config.systems import method_from_entry
from synmt.corpus.lines import normalize
from synmt.corpus.orthography import open_orthography
from synmt.engine.gpus import local_gpus
from synmt.engine.job import is_installed
from synmt.engine.run import Hardware
from synmt.inference.preparing import Prepared, SentenceReader, SubwordSplitter
from synmt.inference.trained import CTRANSLATE2, Bundle
from synmt.subwords.arrays import Rows
from synmt.subwords.segmenters import join_pieces
from synmt.subwords.streams import stream_row, vocabulary_file
from synmt.subwords.vocabulary import Vocabulary

log = logging.getLogger(__name__)

LINES_AT_ONCE = 4000
# OpenNMT-py's table of positions ends at 5,000, and attention's memory grows with the square.
_MAX_SUBWORDS = 4000
# On a CPU, a batch is fastest while its scores for every beam and word stay in the cache.
CTRANSLATE2_TOKENS = {"cpu": 256, "cuda": 4096}
_CUBLAS = "libcublas.so.12"

Engine = Callable[[Sequence[Prepared]], list[list[str]]]


class Translator:
    """Translates raw text with one model. `synmt.api.load` makes one."""

    def __init__(self, bundle: Bundle, parse: bool, engine: str, device: str, beam: int | None) -> None:
        if engine not in ENGINES:
            raise SynmtError(f"{engine!r} is not an engine. {suggest(engine, ENGINES)}")
        validate(Hardware, {"device": device})
        decoding = validate(Decoding, {**bundle.settings["decoding"], **({} if beam is None else {"beam": beam})})
        self._decoding = decoding
        self.flat_trees = 0  # lines so far that the parser failed on
        if not bundle.settings.get("published"):
            self._open(bundle, parse, engine, device, decoding)
            self._translate_chunk: Callable[[list[str]], list[str]] = self._through_subwords
        elif engine == "opennmt":  # the default, which stands for the experiment's own search
            self._translate_chunk = _published(bundle, decoding, device)
        else:
            raise SynmtError(f"A published model runs in `transformers`, and not with the engine {engine}.")

    def _open(self, bundle: Bundle, parse: bool, engine: str, device: str, decoding: Decoding) -> None:
        settings, files = bundle.settings, bundle.files
        if not parse and "words" not in settings["streams"]:
            raise SynmtError("This model reads nothing but parses, so it cannot translate without its parser.")
        source, target = settings["langs"]
        self._engine = ENGINES[engine](bundle, decoding, device)
        self._target = open_orthography(files[CASING].parent, "target", target)
        self._reader = SentenceReader(settings["tokenizer"], source, settings["plain_apostrophes"])
        self._splitter = SubwordSplitter(files[CASING].parent, files[VOCABULARY].parent, files[VOCABULARY], "source")
        gets_leaves = False
        if parse and settings["parser"]:
            choice = ParserChoice.read(settings["parser"], source, "parser")
            self._reader.add_parser(choice, bundle.parser_files(), settings["binarize"], device)
            gets_leaves = choice.parser.tokenizes()
        if settings["trained_on_leaves"] and not gets_leaves:
            log.warning("This model was trained on the leaves of given trees. New text gets synmt's own tokens.")

    def translate(self, lines: Iterable[str]) -> Iterator[str]:
        """One translation for each line, lazily. A blank line gives a blank one."""
        if isinstance(lines, str):
            raise TypeError("translate takes lines, not one string: translate([text])")
        return self._translate(iter(lines))

    def _translate(self, lines: Iterator[str]) -> Iterator[str]:
        while chunk := list(islice(lines, LINES_AT_ONCE)):
            yield from self._translate_chunk(chunk)

    def _through_subwords(self, lines: list[str]) -> list[str]:
        prepared = list(map(self._splitter.split, self._reader.read(lines)))
        for text, line in zip(lines, prepared, strict=True):
            _check_length(text, len(line.subwords))
            self.flat_trees += bool(line.tree and line.tree.is_flat)
        found = self._engine(prepared)
        _warn_of_cuts(lines, [line.subwords for line in prepared], found, self._decoding)
        return [self._target.decode(join_pieces(pieces)).text for pieces in found]


def _warn_of_cuts(lines: list[str], sources: Sequence[Sized], found: Sequence[Sized], decoding: Decoding) -> None:
    for line, source, translation in zip(lines, sources, found, strict=True):
        limit = decoding.limit(len(source))
        if len(translation) >= limit:
            log.warning("The translation of %r was cut at %d subwords (`decoding.max_length`).", line[:40], limit)


def _check_length(text: str, subwords: int) -> None:
    if subwords > _MAX_SUBWORDS:
        raise SynmtError(f"The line {text[:40]!r}… has over {_MAX_SUBWORDS:,} subwords. Give one sentence a line.")


def _published(bundle: Bundle, decoding: Decoding, device: str) -> Callable[[list[str]], list[str]]:
    """From raw lines to raw lines, through the model's own tokeniser."""
    from synmt.device import choose_device
    from synmt.published.model import PublishedModel

    model = PublishedModel.load(bundle.files["config.json"].parent, choose_device(device))

    def translate(lines: list[str]) -> list[str]:
        sources = [model.tokenizer.encode("source", normalize(line)) for line in lines]
        for text, source in zip(lines, sources, strict=True):
            _check_length(text, len(source.ids))
            model.tokenizer.check_length(text, source)
        ids = [source.ids for source in sources]
        found = model.search(ids, decoding)
        _warn_of_cuts(lines, ids, found, decoding)
        return list(map(model.tokenizer.decode, found))

    return translate


def opennmt(bundle: Bundle, decoding: Decoding, device: str) -> Engine:
    """The engine that gives the experiment's own translations. It runs any method's network."""
    from synmt.device import choose_device
    from synmt.opennmt.batches import Examples
    from synmt.opennmt.model import Model
    from synmt.opennmt.search import search

    method_from_entry(bundle.settings["network"]).register()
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
