"""The two searches of `synmt translate`. Each takes prepared lines, and gives their translations' subwords."""

import ctypes
from collections.abc import Callable, Sequence
from importlib import metadata

from synmt.base.errors import SynmtError
from synmt.base.files import CTRANSLATE2
from synmt.config.schema import Decoding
from synmt.engine.gpus import local_gpus
from synmt.engine.job import is_installed
from synmt.inference.preparing import Prepared, rows_of
from synmt.inference.trained import Bundle
from synmt.subwords.arrays import Rows
from synmt.subwords.streams import load_vocabulary

# On a CPU, a batch is fastest while its scores for every beam and word stay in the cache.
CTRANSLATE2_TOKENS = {"cpu": 256, "cuda": 4096}
_CUBLAS = "libcublas.so.12"

Engine = Callable[[Sequence[Prepared]], list[list[str]]]


def opennmt(bundle: Bundle, decoding: Decoding, device: str) -> Engine:
    """The model's own search, which gives the experiment's translations."""
    from synmt.device import choose_device
    from synmt.opennmt.batches import Examples

    model = bundle.load_model(choose_device(device))
    streams = bundle.settings["streams"]  # as it was trained: its method may ask for others by now
    vocabularies = {
        stream: load_vocabulary(bundle.tables, stream) for stream in streams if stream != "words" and bundle.tables
    }

    def translate(lines: Sequence[Prepared]) -> list[list[str]]:
        words = Rows.of([line.subwords.ids for line in lines])
        sources = [words if stream == "words" else rows_of(stream, lines, vocabularies[stream]) for stream in streams]
        examples = Examples(words, sources, target=Rows.of([[]] * len(lines)), spans={})
        return list(map(bundle.codec.pieces, model.search(examples, decoding)))

    return translate


def ctranslate2(bundle: Bundle, decoding: Decoding, device: str) -> Engine:
    """The faster engine, for an exported plain Transformer. Its beam search differs a little."""
    import ctranslate2

    if not (bundle.model / CTRANSLATE2).exists():
        raise SynmtError("The engine ctranslate2 needs a folder that `synmt export` wrote for a plain Transformer.")
    if device == "cuda" or (device == "auto" and local_gpus()):
        if not ctranslate2.get_cuda_device_count():
            raise SynmtError(f"The device is `{device}`, but CTranslate2 finds no GPU that it can use. Choose `cpu`.")
        _load_cublas()
    translator = ctranslate2.Translator(str(bundle.model / CTRANSLATE2), device, compute_type="float32")

    def translate(lines: Sequence[Prepared]) -> list[list[str]]:
        sources = [line.subwords.pieces for line in lines]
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
