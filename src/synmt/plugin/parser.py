"""The interface of a source of trees. Importing a parser must not import torch, since every plan does it."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import islice
from pathlib import Path
from typing import Any, ClassVar, Generic, Self, TypeVar

from synmt.base.errors import SynmtError
from synmt.base.settings import Section
from synmt.corpus.words import spaces_between
from synmt.engine.job import is_installed
from synmt.trees.tree import Tree

Words = Sequence[str]
# One tree for each sentence, or None where the parser fails. No sentence is blank.
Parse = Callable[[Sequence[Words]], Sequence[Tree | None]]
# A line's words, or None to leave the line to `data.tokenizer`. No line is blank.
Tokenize = Callable[[str], Words | None]

# Enough for a parser to fill its batches with sentences of one length.
_SENTENCES_AT_ONCE = 2000

S = TypeVar("S", bound=Section)


class SpacedWords(tuple[str, ...]):
    """The `Words` that synmt gives a parser, which know the text that they came from."""

    text: str
    tags: tuple[str, ...]  # the real parser's, only for a parser that `reads_tags`

    def __new__(cls, words: Words, text: str = "", tags: tuple[str, ...] = ()) -> Self:
        sentence = super().__new__(cls, words)
        sentence.text = text or " ".join(words)
        sentence.tags = tags
        return sentence

    @property
    def spaces(self) -> list[bool]:
        """Whether a space follows each word."""
        return [*spaces_between(self.text, self), False]


class Parser(ABC, Generic[S]):
    """Gives trees for one language. Only `load` is required."""

    name: ClassVar[str]  # only for a plugin in an experiment's plugins/ folder; an entry point has its own
    Settings: ClassVar[type[Section]] = Section
    # Distributions whose version decides the trees.
    libraries: tuple[str, ...] = ()
    # Slow modules that a run may import once for all of its jobs. They must survive a fork.
    preloads: ClassVar[tuple[str, ...]] = ()
    # Whether `build` also gets the files `trees` and `arcs`: the training data as the language's own parser sees it.
    borrows_trees: ClassVar[bool] = False
    # Whether those files hold only the pairs of one training size, so that it is built for each size.
    depends_on_size: ClassVar[bool] = False
    # Whether each sentence comes with the `tags` that the language's own parser gives it.
    reads_tags: ClassVar[bool] = False
    # Whether its trees have `heads` and `relations`. One that borrows trees has them only if those do.
    gives_heads: ClassVar[bool] = False
    # Whether what it loads quotes the corpus, which a model card then says.
    holds_sentences: ClassVar[bool] = False
    # Whether its trees hold no syntax of their sentence.
    is_control: ClassVar[bool] = False
    uses_gpu: ClassVar[bool] = False

    def __init__(self, settings: S, lang: str) -> None:
        self.settings = settings
        self.lang = lang
        self.encodings: Mapping[str, str] = {}  # for `build`: by role, where `data.encoding` is not UTF-8

    def for_set(self, name: str) -> Self:
        """The parser of one set, where sets have files of their own. Another set's files then rerun nothing here."""
        return self

    def named_sets(self) -> list[str]:
        """The names of the sets for which `for_set` differs, so that a misspelt one is refused."""
        return []

    def files(self) -> dict[str, str]:
        """The paths and `catalog:` names that it needs, by role. It raises if it cannot serve the language."""
        return {}

    def missing_packages(self) -> list[str]:
        """The arguments of `pip install` for what it needs and does not find. A run is refused before it starts."""
        return [name for name in self.libraries if not is_installed(name)]

    def terms(self, files: Mapping[str, Path]) -> str | None:
        """Who made the model that it loads, and under which licence, if its files say so."""
        return None

    def needs_build(self) -> bool:
        """Whether `build` must run before `load`."""
        return False

    def build(self, files: Mapping[str, Path], model: Path, device: str) -> dict[str, Any]:
        """Trains or indexes once, into the folder `model`. Returns figures for the run's report."""
        raise NotImplementedError

    @abstractmethod
    def load(self, files: Mapping[str, Path], device: str) -> Parse:
        """After a build, `files` holds only `model`."""

    def export(self, files: Mapping[str, Path], folder: Path) -> Mapping[str, Path]:
        """The files that an exported model gets. A parser whose own are pickles converts them, into the folder."""
        return files

    def tokenizes(self) -> bool:
        """Whether the pipeline takes its tokens from `load_tokenizer` instead of `data.tokenizer`."""
        return False

    def load_tokenizer(self, files: Mapping[str, Path]) -> Tokenize:
        """Called only if `tokenizes` is true, with the same files as `load`."""
        raise NotImplementedError


def parse_all(parse: Parse, sentences: Sequence[Words]) -> list[Tree]:
    """A tree over the very words of every sentence: flat where the parser fails, empty for a blank line."""
    spaced = [words if isinstance(words, SpacedWords) else SpacedWords(words) for words in sentences]
    distinct = {(words, words.text, words.tags): words for words in spaced if words}
    trees = dict(zip(distinct, parse(list(distinct.values())), strict=True))
    for (words, _, _), tree in trees.items():
        if tree and tree.words != words:
            raise SynmtError(f"The parser gave the leaves {list(tree.words)} for the words {list(words)}.")
    return [trees.get((words, words.text, words.tags)) or Tree.flat(words) for words in spaced]


def parse_stream(parse: Parse, sentences: Iterable[Words]) -> Iterator[Tree]:
    """The same for however many sentences there are."""
    remaining = iter(sentences)
    while chunk := list(islice(remaining, _SENTENCES_AT_ONCE)):
        yield from parse_all(parse, chunk)
