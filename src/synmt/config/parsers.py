"""A parser with its validated settings."""

import shlex
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from synmt.base.errors import SynmtError
from synmt.base.settings import validate
from synmt.corpus.languages import language_of
from synmt.corpus.tokenizers import Tokenize
from synmt.plugin.parser import Parser
from synmt.plugin.registry import PARSERS, find_parser, installed


@dataclass(frozen=True)
class ParserChoice:
    """A parser plugin, set up for one language, under the name that the settings call it by."""

    name: str
    parser: Parser[Any]
    where: str  # the path of its settings, for messages

    @classmethod
    def read(cls, entry: Mapping[str, Any], lang: str, where: str) -> "ParserChoice":
        """From an entry such as `{parser: spacy, model: PATH}`."""
        if "parser" not in entry:
            raise SynmtError(f"{where}.parser: this key is required. Parsers: {', '.join(installed(PARSERS))}.")
        name = str(entry["parser"])
        kind = find_parser(name, f"{where}.parser")
        settings = validate(kind.Settings, {key: entry[key] for key in entry if key != "parser"}, where)
        return cls(name, kind(settings, language_of(lang)), where)

    def for_set(self, name: str) -> "ParserChoice":
        """The choice for one data set. It is this very object unless the set has files of its own."""
        parser = self.parser.for_set(name)
        return self if parser is self.parser else replace(self, parser=parser)

    def tokenizer(self, files: Mapping[str, Path], usual: Tokenize) -> Tokenize:
        """The parser's tokeniser if it has one, with the `usual` one for the lines that it leaves."""
        if not self.parser.tokenizes():
            return usual
        tokenize = self.parser.load_tokenizer(files)
        return lambda line: list(tokenize(line) or usual(line)) if line else []

    @property
    def only_looks_up(self) -> bool:
        """Whether it has given trees for the corpus's sentences, and none for new text."""
        return self.parser.holds_sentences and not self.parser.is_control

    def check_packages(self) -> None:
        """Refuses a parser that lacks one of its own packages."""
        if missing := self.parser.missing_packages():
            raise SynmtError(
                f"{self.where}: `{self.name}` needs more packages for this model. "
                f"Run `pip install {shlex.join(missing)}`."
            )

    def entry(self) -> dict[str, Any]:
        """The inverse of `read`, with the defaults filled in."""
        return {"parser": self.name, **self.parser.settings.model_dump(mode="json")}

    def keyed_entry(self) -> Any:
        """The entry without the names of its files, whose content is in the key instead."""
        names = set(self.parser.files().values())

        def unnamed(value: Any) -> Any:
            if isinstance(value, list):
                return list(map(unnamed, value))
            return "FILE" if isinstance(value, str) and value in names else value

        return {key: value if key == "parser" else unnamed(value) for key, value in self.entry().items()}


def no_parser(lang: str) -> str:
    """The message for a language that needs trees and has no parser."""
    return (
        f"parsing.parsers.{lang}: this run needs trees for `{lang}`, but no parser is set for it. Choose one:\n"
        "  {parser: benepar}                  its published model, if the language has one\n"
        "  {parser: benepar, treebank: PATH}  a model trained on your treebank\n"
        "  {parser: spacy}                    a spaCy pipeline's dependencies, as phrases\n"
        "  {parser: bracketed, files: [PATH]} trees that you already have\n"
        "  {parser: conllu, files: [PATH]}    dependency trees from Stanza, UDPipe or Trankit\n"
        "  {parser: balanced}                 control trees, with no syntax\n"
        "Or remove the systems that read this side's trees."
    )


def check_needs_no_settings(name: str, where: str) -> None:
    """Refuses a parser's bare name, where it cannot work without settings such as its files."""
    try:
        validate(find_parser(name).Settings, {})
    except SynmtError:
        raise SynmtError(
            f"{where}: `{name}` needs settings of its own, so remove this key. To use it for all systems, write "
            f"`LANG: {{parser: {name}, files: [PATH]}}` under `parsing.parsers`. For this system alone, write "
            f"`mine: {{parser: {name}, files: [PATH]}}` under `parsing.named`, and give the system `parser: mine`."
        ) from None
