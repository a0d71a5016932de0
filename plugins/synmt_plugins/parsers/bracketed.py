"""Ready-made trees. Each sentence takes the tree with its words, so order and extra trees do not matter."""

import logging
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from synmt.corpus.treebank import read_treebank
from synmt.plugin import Section, SynmtError, Tree
from synmt.plugin.parser import Parse, Parser, Tokenize, Words
from synmt.trees.index import TreeIndex, write_index
from synmt.trees.spelling import CURRENCIES, plain_words, text_keys, with_currencies

log = logging.getLogger(__name__)

INDEX = "trees.sqlite"

OnFault = Callable[[str], None] | None
Paths = Annotated[list[str], Field(min_length=1)]


class BracketedSettings(Section):
    #: The files or folders that hold the trees. At least one is required.
    files: list[str] = Field(default_factory=list)
    #: Tree files for individual sets, by set name, used instead of `files`. Put a new test set's trees here, because
    #: changing `files` reruns parsing and training.
    sets: dict[str, Paths] = Field(default_factory=dict)
    #: With `moses` the leaves must be the words of `data.tokenizer`, even if that is not `moses`. With `leaves`, that
    #: side's tokens are taken from the trees, for all systems.
    tokens: Literal["moses", "leaves"] = "moses"
    #: With `error`, a sentence with no tree, or a tree that cannot be read, stops the run and is shown. With `flat`,
    #: the sentence gets a flat tree and is counted.
    missing: Literal["error", "flat"] = "error"

    @model_validator(mode="after")
    def _has_trees(self) -> Self:
        if not self.files:
            raise ValueError("give `files`, a list of the files that hold the trees.")
        return self


class Bracketed(Parser[BracketedSettings]):
    """Indexes the trees once by their words, and then looks each sentence up."""

    Settings = BracketedSettings
    holds_sentences = True

    def for_set(self, name: str) -> Self:
        settings = self.settings
        if not settings.sets:
            return self
        files = settings.sets.get(name, settings.files)
        return type(self)(settings.model_copy(update={"files": files, "sets": {}}), self.lang)

    def named_sets(self) -> list[str]:
        return list(self.settings.sets)

    def files(self) -> dict[str, str]:
        return {str(number): file for number, file in enumerate(self.settings.files)}

    def needs_build(self) -> bool:
        return True

    def tokenizes(self) -> bool:
        return self.settings.tokens == "leaves"

    def build(self, files: Mapping[str, Path], model: Path, device: str) -> dict[str, Any]:
        count = 0
        faults: list[str] = []
        on_bad_tree = faults.append if self.settings.missing == "flat" else None

        def entries() -> Iterator[tuple[str, Tree]]:
            nonlocal count
            for role in sorted(files, key=int):
                for keys, tree in self._read(files[role], on_bad_tree, self.encodings.get(role, "utf-8")):
                    count += 1
                    yield from ((key, tree) for key in keys)

        write_index(model / INDEX, entries())
        first_fault = f" The first fault: {faults[0]}" if faults else ""
        if not count:
            raise SynmtError(f"No tree could be read from {', '.join(self.settings.files)}.{first_fault}")
        if faults:
            log.warning("WARNING: %s tree(s) could not be read.%s", f"{len(faults):,}", first_fault)
        return {"sentences": count, "unreadable": len(faults)}

    def _read(self, path: Path, on_bad_tree: OnFault, encoding: str) -> Iterator[tuple[list[str], Tree]]:
        """Each tree of a file, with the keys by which it is looked up."""
        for written in read_treebank(path, on_bad_tree, encoding):
            tree = replace(written, words=plain_words(written.words))
            yield text_keys("".join(tree.words)) if self.tokenizes() else [" ".join(tree.words)], tree

    def load_tokenizer(self, files: Mapping[str, Path]) -> Tokenize:
        index = TreeIndex(files["model"] / INDEX)

        def leaves(line: str) -> Words | None:
            tree = next(filter(None, map(index.get, text_keys(line) + text_keys(line.translate(CURRENCIES)))), None)
            if not tree and self.settings.missing == "error":
                raise self._missing(f"has this sentence as its leaves:\n  {line}\n")
            return with_currencies(tree.words, line) if tree else None

        return leaves

    def load(self, files: Mapping[str, Path], device: str) -> Parse:
        index = TreeIndex(files["model"] / INDEX)

        def look_up(words: Words) -> Tree | None:
            plain = plain_words(words)
            key = text_keys("".join(words))[0] if self.tokenizes() else " ".join(plain)
            tree = index.get(key) or index.get(key.translate(CURRENCIES))
            if tree and with_currencies(plain_words(tree.words), "".join(plain)) == plain:
                return replace(tree, words=tuple(words))
            if self.settings.missing == "flat":
                return None
            tree = index.get_ignoring_spaces("".join(plain))
            raise self._missing(
                f"has these words as its leaves:\n  {' '.join(words)}\n"
                + (f"The nearest has:\n  {' '.join(tree.words)}\n" if tree else "")
                + "Set the parser's `tokens: leaves` to use the leaves as the tokens, or parse synmt's own tokens, "
                f"which `synmt parse --lang {self.lang} --parser right` shows. "
            )

        return lambda sentences: [look_up(words) for words in sentences]

    def _missing(self, detail: str) -> SynmtError:
        advice = "With `missing: flat`, a sentence that has no tree gets a flat one and is counted."
        return SynmtError(f"No tree in {', '.join(self.settings.files)} {detail}{advice}")
