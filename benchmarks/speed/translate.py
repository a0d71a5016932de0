"""A contender: the exported Transformer on CTranslate2, or `onmt_translate`. Both go from subwords to subwords."""

import sys
from collections.abc import Callable
from functools import partial

from benchmarks.speed.material import EXPORTED, SCRATCH, params
from benchmarks.speed.turns import reply, requests
from synmt.files import read_tokens
from synmt.layout import MODEL
from synmt.pipeline.store import ARTIFACTS

_SOURCE = ARTIFACTS / "subwords/valid/source.txt"


def ours() -> Callable[[], int]:
    from synmt.config.schema import Decoding
    from synmt.inference.bundle import Bundle
    from synmt.inference.preparing import Prepared
    from synmt.inference.translator import ctranslate2

    engine = ctranslate2(Bundle.open(EXPORTED), Decoding(**params()["decoding"]), "cpu")
    return lambda: len(engine([Prepared([tuple(pieces)], None) for pieces in read_tokens(_SOURCE)]))


def stock(**batches: object) -> Callable[[], int]:
    from onmt.bin.translate import InferenceEnginePY, _get_parser

    decoding = params()["decoding"]
    options = {
        "model": EXPORTED / MODEL,
        "src": _SOURCE,
        "output": SCRATCH / "stock.txt",
        "beam_size": decoding["beam"],
        "max_length": decoding["max_length"],
        "max_length_ratio": 0,
        **batches,
    }
    parsed = _get_parser().parse_args([*(f"-{name}={value}" for name, value in options.items()), "-ban_unk_token"])
    parsed._all_transform = []
    engine = InferenceEnginePY(parsed)
    return lambda: len(engine.infer_file()[1])


if __name__ == "__main__":
    tuned = partial(stock, batch_type="tokens", batch_size=1024)
    translate = {"ours": ours, "stock": stock, "tuned": tuned}[sys.argv[1]]()
    for _ in requests():
        reply(sentences=translate())
