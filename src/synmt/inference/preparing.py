"""Raw lines to subwords and trees, as the pipeline prepares one side of a held-out set."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from synmt.config.parsers import ParserChoice
from synmt.corpus.casing import Casing
from synmt.corpus.lines import normalize
from synmt.corpus.words import Tokenizer
from synmt.plugin.parser import Parse, parse_all
from synmt.subwords.bpe import Segmenter
from synmt.subwords.vocabulary import Vocabulary
from synmt.trees.tree import Tree, binarize


class Prepared(NamedTuple):
    """One line as a model reads it. It has a tree only if a parser was added."""

    pieces: list[tuple[str, ...]]  # of each word
    tree: Tree | None

    @property
    def subwords(self) -> list[str]:
        """The pieces of all words in one list."""
        return [piece for word in self.pieces for piece in word]


class Preparer:
    """Tokenises, parses, recases and segments one side's text."""

    def __init__(self, side: str, tokenizer: Tokenizer, casing: Casing, codes: Path, words: Vocabulary) -> None:
        self._tokenize: Callable[[str], list[str]] = tokenizer.tokenize
        self._recase = casing.of(side)
        self._segment = Segmenter(codes, set(words.tokens)).segment
        self._parse: Parse | None = None

    def add_parser(self, choice: ParserChoice, files: Mapping[str, Path], binary: bool, device: str) -> None:
        """Lines get trees from now on, and the parser's tokens if it makes any."""
        self._parse, self._binary = choice.parser.load(files, device), binary
        self._tokenize = choice.tokenizer(files, self._tokenize)

    def prepare(self, lines: Sequence[str]) -> list[Prepared]:
        """One result for each line. The parser sees the words before they are recased."""
        sentences = [self._tokenize(normalize(line)) for line in lines]
        trees: Sequence[Tree | None] = [None] * len(lines)
        if self._parse:
            trees = [binarize(tree) if self._binary else tree for tree in parse_all(self._parse, sentences)]
        pieces = (list(map(self._segment, self._recase(words))) for words in sentences)
        return list(map(Prepared, pieces, trees))
