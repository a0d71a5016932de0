"""From raw lines to words, trees and what a network reads, as the pipeline prepares one side of a test set."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from synmt.config.parsers import ParserChoice
from synmt.corpus.lines import normalize
from synmt.corpus.tokenizers import TokenizerKind, as_read, make_tokenizer
from synmt.models.codec import Codec
from synmt.plugin.parser import Parse, SpacedWords, parse_stream
from synmt.subwords.arrays import Rows
from synmt.subwords.streams import Encoded, stream_row
from synmt.subwords.vocabulary import Vocabulary
from synmt.trees.tree import Tree, binarize


class Prepared(NamedTuple):
    """One line as a model reads it. It has a tree only if a parser was added."""

    subwords: Encoded
    tree: Tree | None


class Preparer:
    """Tokenises one language's lines, and can parse them."""

    def __init__(self, kind: TokenizerKind, lang: str, plain_apostrophes: bool) -> None:
        self._kind = kind
        self._tokenize = make_tokenizer(kind, lang, plain_apostrophes)
        self._parse: Parse | None = None

    def add_parser(self, choice: ParserChoice, files: Mapping[str, Path], binary: bool, device: str) -> None:
        """Lines get trees from now on, and the parser's tokens if it makes any."""
        self._parse = choice.parser.load(files, device)
        self._binary = binary
        self._tokenize = choice.tokenizer(files, self._tokenize)

    def trees(self, lines: Iterable[str]) -> Iterator[Tree]:
        """One for each line, lazily."""
        return self._trees(map(self._words, lines))

    def prepare(self, lines: Sequence[str], codec: Codec, side: str) -> list[Prepared]:
        """Each line's subwords, and its tree."""
        sentences = list(map(self._words, lines))
        trees = self._trees(sentences) if self._parse else [None] * len(lines)
        subwords = [codec.encode(side, words.text, words) for words in sentences]
        return list(map(Prepared, subwords, trees))

    def _words(self, line: str) -> SpacedWords:
        text = as_read(normalize(line), self._kind)
        return SpacedWords(self._tokenize(text), text)

    def _trees(self, sentences: Iterable[SpacedWords]) -> Iterator[Tree]:
        assert self._parse
        trees = parse_stream(self._parse, sentences)
        return map(binarize, trees) if self._binary else trees


def rows_of(stream: str, lines: Sequence[Prepared], vocabulary: Vocabulary) -> Rows:
    """One stream of these lines."""
    return Rows.of([stream_row(stream, line.tree, line.subwords, vocabulary) for line in lines])
