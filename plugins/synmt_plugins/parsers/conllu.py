"""Ready-made dependency trees in CoNLL-U, as Stanza, UDPipe and Trankit write them."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Literal

from synmt.corpus.conllu import read_conllu
from synmt.plugin import Tree
from synmt.plugin.parser import Parse, Tokenize, Words
from synmt.trees.index import TreeIndex
from synmt_plugins.parsers.bracketed import INDEX, Bracketed, BracketedSettings, OnFault


class ConlluSettings(BracketedSettings):
    """The keys of `bracketed`. These parsers have tokenisers of their own, so their tokens are the default."""

    #: With `leaves`, that side's tokens are taken from the trees, for all systems. With `moses` they must be the words
    #: of `data.tokenizer`, even if that is not `moses`.
    tokens: Literal["moses", "leaves"] = "leaves"


class Conllu(Bracketed):
    """Indexes the trees once, and then looks each sentence up, so order and extra trees do not matter."""

    Settings = ConlluSettings
    gives_heads = True

    def _read(self, path: Path, on_bad_tree: OnFault, encoding: str) -> Iterator[tuple[list[str], Tree]]:
        """A tree is looked up by its tokens, and for the tokeniser by its text."""
        for text, tree in read_conllu(path, on_bad_tree, encoding):
            yield [" ".join(tree.words), *(_text_keys(text) if self.tokenizes() else [])], tree

    def load_tokenizer(self, files: Mapping[str, Path]) -> Tokenize:
        """A line's words are the tokens of the sentence that has its text."""
        index = TreeIndex(files["model"] / INDEX)

        def tokens(line: str) -> Words | None:
            for key in _text_keys(line):
                if tree := index.get(key):
                    return tree.words
            if self.settings.missing == "flat":
                return None
            raise self._missing(
                f"has this text:\n  {line}\nEach line must be one CoNLL-U sentence, so turn the parser's sentence "
                "splitting off. "
            )

        return tokens

    def load(self, files: Mapping[str, Path], device: str) -> Parse:
        """A sentence's tree is the first that has its words."""
        index = TreeIndex(files["model"] / INDEX)

        def look_up(words: Words) -> Tree | None:
            tree = index.get(" ".join(words))
            if tree or self.settings.missing == "flat":
                return tree
            detail = f"has these words as its tokens:\n  {' '.join(words)}\n"
            if nearest := index.get_ignoring_spaces("".join(words)):
                detail += f"The nearest has:\n  {' '.join(nearest.words)}\nWith `tokens: leaves`, its tokens are used. "
            raise self._missing(detail)

        return lambda sentences: [look_up(words) for words in sentences]


def _text_keys(text: str) -> list[str]:
    """The very text, and then its characters, for a file that does not record spacing. No key of words has a tab."""
    return [f"text\t{text}", f"characters\t{text.replace(' ', '')}"]
