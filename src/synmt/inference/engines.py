"""The two engines that run a model on prepared lines."""

import ctypes
import math
from collections.abc import Callable, Sequence
from importlib import metadata
from typing import TYPE_CHECKING, NamedTuple, Protocol

from synmt.base.errors import SynmtError
from synmt.base.files import CTRANSLATE2
from synmt.config.schema import Decoding
from synmt.engine.gpus import local_gpus
from synmt.engine.job import is_installed
from synmt.inference.preparing import Prepared, rows_of
from synmt.inference.trained import Bundle
from synmt.subwords.arrays import Rows
from synmt.subwords.streams import Encoded

if TYPE_CHECKING:
    from synmt.opennmt.batches import Examples

# On a CPU, a batch is fastest while its scores for every beam and word stay in the cache.
CTRANSLATE2_TOKENS = {"cpu": 256, "cuda": 4096}
_CUBLAS = "libcublas.so.12"


class Found(NamedTuple):
    """A translation's subwords, and the score by which the search ranks it."""

    pieces: list[str]
    score: float


class Engine(Protocol):
    def translate(self, lines: Sequence[Prepared]) -> list[list[str]]:
        """The subwords of each line's best translation."""

    def n_best(self, lines: Sequence[Prepared], count: int) -> list[list[Found]]:
        """Up to so many translations of each line, with that one first."""

    def log_probabilities(self, lines: Sequence[Prepared], targets: Sequence[Encoded]) -> list[float]:
        """That of each line's target."""


class OpenNMT:
    """The model's own search, which gives the experiment's translations."""

    def __init__(self, bundle: Bundle, decoding: Decoding, device: str) -> None:
        from synmt.device import choose_device

        self._bundle = bundle
        self._decoding = decoding
        self._model = bundle.load_model(choose_device(device))

    def translate(self, lines: Sequence[Prepared]) -> list[list[str]]:
        return list(map(self._bundle.codec.pieces, self._model.search(self._examples(lines), self._decoding)))

    def n_best(self, lines: Sequence[Prepared], count: int) -> list[list[Found]]:
        pieces, penalty = self._bundle.codec.pieces, self._decoding.penalty
        found = self._model.n_best(self._examples(lines), self._decoding)
        return [
            [Found(pieces(hypothesis.ids), hypothesis.score(penalty)) for hypothesis in own[:count]] for own in found
        ]

    def log_probabilities(self, lines: Sequence[Prepared], targets: Sequence[Encoded]) -> list[float]:
        return self._model.log_probabilities(self._examples(lines, targets))

    def _examples(self, lines: Sequence[Prepared], targets: Sequence[Encoded] = ()) -> "Examples":
        from synmt.opennmt.batches import Examples

        words = Rows.of([line.subwords.ids for line in lines])
        sources = []
        for stream in self._bundle.settings["streams"]:  # as it was trained: its method may ask for others by now
            sources.append(words if stream == "words" else rows_of(stream, lines, self._bundle.vocabularies[stream]))
        return Examples(words, sources, Rows.of([target.ids for target in targets] or [[]] * len(lines)), spans={})


class CTranslate2:
    """The faster engine, for an exported plain Transformer. Its beam search differs a little."""

    def __init__(self, bundle: Bundle, decoding: Decoding, device: str) -> None:
        import ctranslate2

        if len(bundle.models) > 1:
            raise SynmtError("The engine ctranslate2 cannot run an ensemble.")
        folder = bundle.models[0] / CTRANSLATE2
        if not folder.exists():
            raise SynmtError("The engine ctranslate2 needs a folder that `synmt export` wrote for a plain Transformer.")
        if device == "cuda" or (device == "auto" and local_gpus()):
            if not ctranslate2.get_cuda_device_count():
                raise SynmtError(
                    f"The device is `{device}`, but CTranslate2 finds no GPU that it can use. Choose `cpu`."
                )
            _load_cublas()
        self._decoding = decoding
        self._translator = ctranslate2.Translator(str(folder), device, compute_type="float32")
        self._batches = {"max_batch_size": CTRANSLATE2_TOKENS[self._translator.device], "batch_type": "tokens"}

    def translate(self, lines: Sequence[Prepared]) -> list[list[str]]:
        return [found[0].pieces for found in self.n_best(lines, 1)]

    def n_best(self, lines: Sequence[Prepared], count: int) -> list[list[Found]]:
        sources = [line.subwords.pieces for line in lines]
        found = [[Found([], 0.0)] for _ in lines]
        for limit, rows in self._decoding.rows_by_limit(map(len, sources)).items():
            results = self._translator.translate_batch(
                [sources[row] for row in rows],
                **self._batches,
                beam_size=self._decoding.beam,
                num_hypotheses=count,
                return_scores=True,
                length_penalty=self._decoding.penalty,
                max_input_length=0,
                max_decoding_length=limit,
                disable_unk=True,
                suppress_sequences=[["<s>"], ["<blank>"]],
            )
            for row, result in zip(rows, results, strict=True):
                found[row] = list(map(Found, result.hypotheses, result.scores))
        return found

    def log_probabilities(self, lines: Sequence[Prepared], targets: Sequence[Encoded]) -> list[float]:
        found = [-math.inf if target.ids else 0.0 for target in targets]  # for a blank source
        rows = [row for row, line in enumerate(lines) if line.subwords.ids]
        sides = [lines[row].subwords.pieces for row in rows], [targets[row].pieces for row in rows]
        results = self._translator.score_batch(*sides, **self._batches, max_input_length=0)
        for row, result in zip(rows, results, strict=True):
            found[row] = sum(result.log_probs)
        return found


def _load_cublas() -> None:
    """CTranslate2 asks for CUDA 12's cuBLAS by name alone, and so misses a copy that pip has installed."""
    files = metadata.files("nvidia-cublas-cu12") if is_installed("nvidia-cublas-cu12") else None
    try:
        ctypes.CDLL(next((str(file.locate()) for file in files or [] if file.name == _CUBLAS), _CUBLAS))
    except OSError:
        raise SynmtError(f"On a GPU, CTranslate2 needs {_CUBLAS}: `pip install nvidia-cublas-cu12` has it.") from None


ENGINES: dict[str, Callable[[Bundle, Decoding, str], Engine]] = {"opennmt": OpenNMT, "ctranslate2": CTranslate2}
