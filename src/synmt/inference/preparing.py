"""From raw lines to words, trees and what a network reads, as the pipeline prepares one side of a test set."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from synmt.base.errors import SynmtError
from synmt.config.parsers import ParserChoice
from synmt.corpus.lines import normalize
from synmt.corpus.tokenizers import Tokenize, TokenizerKind, as_read, make_tokenizer
from synmt.models.codec import Codec
from synmt.plugin.parser import Parse, SpacedWords, parse_stream
from synmt.subwords.arrays import Rows
from synmt.subwords.streams import Encoded, stream_row
from synmt.subwords.vocabulary import Vocabulary
from synmt.trees.noise import altered
from synmt.trees.tree import Tree


class Prepared(NamedTuple):
    """One line as a model reads it. It has a tree only if the model reads one."""

    subwords: Encoded
    tree: Tree | None


class ParserFiles(NamedTuple):
    """A parser, and the files that it loads, by role. They are None in an export that leaves its trees out."""

    choice: ParserChoice
    files: Mapping[str, Path] | None

    def checked_files(self) -> Mapping[str, Path]:
        if self.files is None:
            raise SynmtError(
                f"This model was trained on `{self.choice.name}` trees, and has no parser for new text. Give each "
                "line's tree: `--trees FILE`, or `trees=` in Python."
            )
        self.choice.check_packages()
        return self.files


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

    @property
    def real(self) -> ParserFiles | None:
        """The one that given trees replace. Control trees without real tags have none."""
        return None if self.first.choice.parser.is_control else self.first


class Preparer:
    """Tokenises one language's lines, and with a recipe gives them trees. A parser is loaded at its first use."""

    def __init__(
        self, kind: TokenizerKind, lang: str, plain_apostrophes: bool, recipe: TreeRecipe | None, device: str
    ) -> None:
        self._kind = kind
        self._usual_tokenizer = make_tokenizer(kind, lang, plain_apostrophes)
        self._recipe = recipe
        self._device = device
        self._loaded: dict[str, Parse] = {}  # by the parser's name

    def trees(self, lines: Iterable[str]) -> Iterator[Tree]:
        """One for each line, lazily."""
        return self._trees(map(self._words, lines), None)

    def prepare(
        self, lines: Sequence[str], codec: Codec, side: str, given: Sequence[Tree] | None = None
    ) -> list[Prepared]:
        """Each line's subwords, and its tree. `given` trees replace the real parser's, and bring their words."""
        if given is None:
            sentences = list(map(self._words, lines))
        else:
            sentences = [SpacedWords(tree.words, self._text(line)) for line, tree in zip(lines, given, strict=True)]
        trees = self._trees(sentences, given) if self._recipe else [None] * len(lines)
        subwords = [codec.encode(side, words.text, words) for words in sentences]
        return list(map(Prepared, subwords, trees))

    @cached_property
    def _tokenize(self) -> Tokenize:
        """The parser's tokeniser, if it has one."""
        if not self._recipe:
            return self._usual_tokenizer
        return self._recipe.first.choice.tokenizer(self._recipe.first.checked_files(), self._usual_tokenizer)

    def _text(self, line: str) -> str:
        return as_read(normalize(line), self._kind)

    def _words(self, line: str) -> SpacedWords:
        text = self._text(line)
        return SpacedWords(self._tokenize(text), text)

    def _trees(self, sentences: Iterable[SpacedWords], given: Iterable[Tree] | None) -> Iterator[Tree]:
        recipe = self._recipe
        assert recipe
        trees = given if given is not None and recipe.real else self._parse(recipe.first, sentences)
        if recipe.tagger:
            trees = self._parse(recipe.parser, (SpacedWords(tree.words, tags=tree.tags) for tree in trees))
        for tree in trees:
            yield altered(tree, recipe.noise, recipe.binarize)

    def _parse(self, parser: ParserFiles, sentences: Iterable[SpacedWords]) -> Iterator[Tree]:
        name = parser.choice.name
        if name not in self._loaded:
            self._loaded[name] = parser.choice.parser.load(parser.checked_files(), self._device)
        return parse_stream(self._loaded[name], sentences)


def rows_of(stream: str, lines: Sequence[Prepared], vocabulary: Vocabulary) -> Rows:
    """One stream of these lines."""
    return Rows.of([stream_row(stream, line.tree, line.subwords, vocabulary) for line in lines])
