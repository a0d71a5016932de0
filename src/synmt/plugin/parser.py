"""The interface of a source of trees. Importing a parser must not import torch, since every plan does it."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from itertools import accumulate
from pathlib import Path
from typing import Any, ClassVar, Generic, Self, TypeVar

from synmt.base.errors import SynmtError
from synmt.base.settings import Section
from synmt.trees.tree import Tree

Words = Sequence[str]
# One tree for each sentence, or None where the parser fails. No sentence is blank.
Parse = Callable[[Sequence[Words]], Sequence[Tree | None]]
# A line's words, or None to leave the line to `data.tokenizer`. No line is blank.
Tokenize = Callable[[str], Words | None]
S = TypeVar("S", bound=Section)


class SpacedWords(tuple[str, ...]):
    """The `Words` that synmt gives a parser. `spaces` says of each word whether a space follows it in the text."""

    spaces: tuple[bool, ...]

    @classmethod
    def of(cls, words: Words, text: str) -> "SpacedWords":
        """Words that do not spell the text, as a treebank's may not, count as spaced."""
        chunk_ends = list(accumulate(map(len, text.split())))
        word_ends = list(accumulate(map(len, words)))
        spaced = set((chunk_ends if chunk_ends[-1:] == word_ends[-1:] else word_ends)[:-1])
        sentence = cls(words)
        sentence.spaces = tuple(end in spaced for end in word_ends)
        return sentence


def spaces_of(words: Words) -> tuple[bool, ...]:
    """Whether a space follows each word. Words with no text of their own all have one between them."""
    return (words if isinstance(words, SpacedWords) else SpacedWords.of(words, " ".join(words))).spaces


class Parser(ABC, Generic[S]):
    """Gives trees for one language. Only `load` is required."""

    name: ClassVar[str]  # only for a plugin in an experiment's plugins/ folder; an entry point has its own
    Settings: ClassVar[type[Section]] = Section
    # Distributions whose version decides the trees.
    libraries: ClassVar[tuple[str, ...]] = ()
    # Slow modules that a run may import once for all of its jobs. They must survive a fork.
    preloads: ClassVar[tuple[str, ...]] = ()
    # Whether `build` also gets the files `trees` and `arcs`: the training data as the language's own parser sees it.
    borrows_trees: ClassVar[bool] = False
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
    keys = [(tuple(words), spaces_of(words)) for words in sentences]
    distinct = {key: words for key, words in zip(keys, sentences, strict=True) if words}
    trees = dict(zip(distinct, parse([_as_tuple(words) for words in distinct.values()]), strict=True))
    for (words, _), tree in trees.items():
        if tree and tree.words != words:
            raise SynmtError(f"The parser gave the leaves {list(tree.words)} for the words {list(words)}.")
    return [trees.get(key) or Tree.flat(words) for key, words in zip(keys, sentences, strict=True)]


def _as_tuple(words: Words) -> tuple[str, ...]:
    return words if isinstance(words, tuple) else tuple(words)
