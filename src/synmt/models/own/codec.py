"""The experiment's own casing and subwords, which all models that it trains from random weights share."""

from collections.abc import Sequence
from pathlib import Path

from synmt.base.files import VOCABULARY
from synmt.corpus.orthography import open_orthography, orthography_files
from synmt.corpus.sets import SIDES, Written
from synmt.models.codec import Codec
from synmt.subwords.segmenters import join_pieces, open_segmenter
from synmt.subwords.streams import Encoded, piece_ranges
from synmt.subwords.vocabulary import Vocabulary


class OwnCodec(Codec):
    """From the folders that the steps `truecase` and `learn_bpe` wrote, or from an export, which is both."""

    def __init__(self, casing: Path, bpe: Path, target_lang: str) -> None:
        self._vocabulary = Vocabulary.load(bpe / VOCABULARY)
        self._segmenter = open_segmenter(bpe, set(self._vocabulary.tokens))
        self._orthographies = {side: open_orthography(casing, side, target_lang) for side in SIDES}
        self._files = [bpe / VOCABULARY, bpe / self._segmenter.file, *orthography_files(casing)]

    def encode(self, side: str, text: str, words: Sequence[str]) -> Encoded:
        by_word = list(map(self._segmenter.segment, self._orthographies[side].encode(text, words)))
        pieces = [piece for word in by_word for piece in word]
        return Encoded(self._vocabulary.encode(pieces), pieces, piece_ranges(by_word))

    def pieces(self, ids: Sequence[int]) -> list[str]:
        return self._vocabulary.decode(ids)

    def decode(self, pieces: Sequence[str]) -> Written:
        return self._orthographies["target"].decode(join_pieces(pieces))

    def files(self) -> list[Path]:
        return self._files
