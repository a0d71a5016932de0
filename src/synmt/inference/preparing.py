"""From raw lines to words, trees and subwords, as the pipeline prepares one side of a test set."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from synmt.config.parsers import ParserChoice
from synmt.corpus.lines import normalize
from synmt.corpus.orthography import open_orthography
from synmt.corpus.tokenizers import TokenizerKind, as_read, make_tokenizer
from synmt.plugin.parser import Parse, SpacedWords, parse_all
from synmt.subwords.segmenters import open_segmenter
from synmt.subwords.vocabulary import Vocabulary
from synmt.trees.tree import Tree, binarize


class Sentence(NamedTuple):
    """A normalised line and its words, before they are recased. It has a tree only if a parser was added."""

    text: str
    words: list[str]
    tree: Tree | None


class SentenceReader:
    """Tokenises one language's lines, and can parse them."""

    def __init__(self, kind: TokenizerKind, lang: str, plain_apostrophes: bool) -> None:
        self._kind, self._tokenize = kind, make_tokenizer(kind, lang, plain_apostrophes)
        self._parse: Parse | None = None

    def add_parser(self, choice: ParserChoice, files: Mapping[str, Path], binary: bool, device: str) -> None:
        """Lines get trees from now on, and the parser's tokens if it makes any."""
        self._parse, self._binary = choice.parser.load(files, device), binary
        self._tokenize = choice.tokenizer(files, self._tokenize)

    def read(self, lines: Sequence[str]) -> list[Sentence]:
        """One sentence for each line."""
        texts = [as_read(normalize(line), self._kind) for line in lines]
        words = [self._tokenize(text) for text in texts]
        trees: Sequence[Tree | None] = [None] * len(lines)
        if self._parse:
            spaced = list(map(SpacedWords.of, words, texts))
            trees = [binarize(tree) if self._binary else tree for tree in parse_all(self._parse, spaced)]
        return list(map(Sentence, texts, words, trees))


class Prepared(NamedTuple):
    """One line as a model reads it."""

    pieces: list[tuple[str, ...]]  # of each word
    tree: Tree | None

    @property
    def subwords(self) -> list[str]:
        """The pieces of all words in one list."""
        return [piece for word in self.pieces for piece in word]


class SubwordSplitter:
    """Recases and segments one side's words, with the folders `casing` and `bpe` and the file `vocabulary`."""

    def __init__(self, casing: Path, bpe: Path, vocabulary: Path, side: str) -> None:
        self.vocabulary = Vocabulary.load(vocabulary)
        self._orthography = open_orthography(casing, side)
        self._segmenter = open_segmenter(bpe, set(self.vocabulary.tokens))

    def split(self, sentence: Sentence) -> Prepared:
        """Its pieces, beside its tree."""
        forms = self._orthography.encode(sentence.text, sentence.words)
        return Prepared([self._segmenter.segment(form) for form in forms], sentence.tree)
