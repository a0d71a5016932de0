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
from synmt.trees.noise import damage
from synmt.trees.tree import Tree, binarize


class Prepared(NamedTuple):
    """One line as a model reads it. It has a tree only if a parser was added."""

    subwords: Encoded
    tree: Tree | None


class ParserFiles(NamedTuple):
    """A parser, and the files that it loads, by role."""

    choice: ParserChoice
    files: Mapping[str, Path]

    def load(self, device: str) -> Parse:
        self.choice.check_packages()
        return self.choice.parser.load(self.files, device)


class TreeRecipe(NamedTuple):
    """How a system's trees are made."""

    parser: ParserFiles
    tagger: ParserFiles | None = None  # the real parser, for control trees that have its tags
    noise: float = 0.0
    binarize: bool = False

    @property
    def first(self) -> ParserFiles:
        """The parser that reads the sentence first."""
        return self.tagger or self.parser


class Preparer:
    """Tokenises one language's lines, and can parse them."""

    def __init__(self, kind: TokenizerKind, lang: str, plain_apostrophes: bool) -> None:
        self._kind = kind
        self._tokenize = make_tokenizer(kind, lang, plain_apostrophes)
        self._recipe: TreeRecipe | None = None

    def add_parser(self, recipe: TreeRecipe, device: str) -> None:
        """Lines get trees from now on, and the parser's tokens if it makes any."""
        self._recipe = recipe
        self._parse = recipe.parser.load(device)
        self._tag = recipe.tagger.load(device) if recipe.tagger else None
        self._tokenize = recipe.first.choice.tokenizer(recipe.first.files, self._tokenize)

    def trees(self, lines: Iterable[str]) -> Iterator[Tree]:
        """One for each line, lazily."""
        return self._trees(map(self._words, lines))

    def prepare(self, lines: Sequence[str], codec: Codec, side: str) -> list[Prepared]:
        """Each line's subwords, and its tree."""
        sentences = list(map(self._words, lines))
        trees = self._trees(sentences) if self._recipe else [None] * len(lines)
        subwords = [codec.encode(side, words.text, words) for words in sentences]
        return list(map(Prepared, subwords, trees))

    def _words(self, line: str) -> SpacedWords:
        text = as_read(normalize(line), self._kind)
        return SpacedWords(self._tokenize(text), text)

    def _trees(self, sentences: Iterable[SpacedWords]) -> Iterator[Tree]:
        assert self._recipe
        if self._tag:
            sentences = [SpacedWords(tree.words, tags=tree.tags) for tree in parse_stream(self._tag, sentences)]
        for tree in parse_stream(self._parse, sentences):
            damaged = damage(tree, self._recipe.noise)
            yield binarize(damaged) if self._recipe.binarize else damaged


def rows_of(stream: str, lines: Sequence[Prepared], vocabulary: Vocabulary) -> Rows:
    """One stream of these lines."""
    return Rows.of([stream_row(stream, line.tree, line.subwords, vocabulary) for line in lines])
