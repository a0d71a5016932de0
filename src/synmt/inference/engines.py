"""What searches for translations: subwords in, subwords out. Each imports only its own library."""

from collections.abc import Callable, Sequence

from synmt.config.schema import Decoding
from synmt.config.systems import method_from_entry
from synmt.errors import SynmtError
from synmt.inference.bundle import CTRANSLATE2, Bundle
from synmt.inference.preparing import Prepared
from synmt.layout import MODEL
from synmt.subwords.arrays import Rows
from synmt.subwords.spans import parse_tokens
from synmt.subwords.vocabulary import Vocabulary

Engine = Callable[[Sequence[Prepared]], list[list[str]]]

# On a CPU, a batch is fastest while its scores for every beam and word stay in the cache.
CTRANSLATE2_TOKENS = {"cpu": 256, "cuda": 1024}


def opennmt(bundle: Bundle, decoding: Decoding, device: str) -> Engine:
    from synmt.device import choose_device
    from synmt.opennmt.batches import Examples
    from synmt.opennmt.model import Model
    from synmt.opennmt.search import search

    method_from_entry(bundle.settings["network"]).register()
    model = Model.load(bundle.files[MODEL])
    model.network.to(choose_device(device))
    streams = bundle.settings["streams"]
    vocabularies = {stream: Vocabulary.load(bundle.files[f"{stream}.vocab"]) for stream in streams}

    def tokens(line: Prepared, stream: str) -> list[str]:
        return line.subwords if stream == "words" else parse_tokens(line.tree, line.pieces, stream)

    def translate(lines: Sequence[Prepared]) -> list[list[str]]:
        rows = [Rows.of([vocabularies[stream].encode(tokens(line, stream)) for line in lines]) for stream in streams]
        return search(model, Examples(rows[0], rows, Rows.of([[]] * len(lines)), {}), decoding)

    return translate


def ctranslate2(bundle: Bundle, decoding: Decoding, device: str) -> Engine:
    import ctranslate2

    if CTRANSLATE2 not in bundle.files:
        raise SynmtError("The engine ctranslate2 needs a folder that `synmt export` wrote for a plain Transformer.")
    if device == "cuda" and not ctranslate2.get_cuda_device_count():
        raise SynmtError("The device is `cuda`, but CTranslate2 finds no GPU.")
    translator = ctranslate2.Translator(str(bundle.files[CTRANSLATE2]), device, compute_type="float32")

    def translate(lines: Sequence[Prepared]) -> list[list[str]]:
        results = iter(
            translator.translate_batch(
                [line.subwords for line in lines if line.pieces],
                max_batch_size=CTRANSLATE2_TOKENS[translator.device],
                batch_type="tokens",
                beam_size=decoding.beam,
                length_penalty=decoding.length_penalty,
                max_input_length=0,
                max_decoding_length=decoding.max_length,
                disable_unk=True,
                suppress_sequences=[["<s>"], ["<blank>"]],
            )
        )
        return [next(results).hypotheses[0] if line.pieces else [] for line in lines]

    return translate


ENGINES = {"opennmt": opennmt, "ctranslate2": ctranslate2}
