"""A contender: our benepar plugin or benepar's own parser. Each turn takes another part of the training set."""

import sys
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from itertools import islice

from benchmarks.speed.material import PARSER
from benchmarks.speed.turns import reply, requests
from synmt.files import read_tokens
from synmt.pipeline.store import ARTIFACTS

_SENTENCES_A_TURN = 2000
_SKIPPED = 4500  # after each, so that five turns reach from the corpus's start to its end

Parse = Callable[[Sequence[list[str]]], Iterable[object]]


def ours() -> Parse:
    from synmt.config.parsers import ParserChoice
    from synmt.steps.parse import parse_stream

    parser = ParserChoice.read({"parser": "benepar", "model": str(PARSER)}, "en", "parser").parser
    loaded = parser.load({"model": PARSER}, "cpu")
    return lambda sentences: parse_stream(loaded, sentences)


def stock() -> Parse:
    import benepar

    return benepar.Parser(str(PARSER)).parse_sents


if __name__ == "__main__":
    parse, sentences = (
        {"ours": ours, "stock": stock, "tuned": stock}[sys.argv[1]](),
        read_tokens(ARTIFACTS / "split/train/source.words"),
    )
    list(parse(list(islice(sentences, 10))))
    for _ in requests():
        reply(sentences=len(list(parse(list(islice(sentences, _SENTENCES_A_TURN))))))
        deque(islice(sentences, _SKIPPED), maxlen=0)
