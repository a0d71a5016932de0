"""spaCy's dependency parses, with their projection to phrases."""

from collections.abc import Mapping
from pathlib import Path

from pydantic import PositiveInt

from synmt.download.catalog import name_or_path
from synmt.plugin import Parse, Parser, Section, SynmtError

_DEFAULT_MODELS = {"de": "de_core_news_sm", "en": "en_core_web_sm", "fr": "fr_core_news_sm"}


class SpacySettings(Section):
    #: The folder of a spaCy pipeline, which contains `config.cfg`. If unset, it is `en_core_web_sm`, `de_core_news_sm`
    #: or `fr_core_news_sm`, by language.
    model: str | None = None
    #: Sentences with more than this number of words get a flat tree.
    max_words: PositiveInt = 500


class Spacy(Parser[SpacySettings]):
    Settings = SpacySettings
    libraries = ("spacy",)
    preloads = ("spacy",)
    gives_heads = True

    def files(self) -> dict[str, str]:
        model = self.settings.model or _DEFAULT_MODELS.get(self.lang)
        if not model:
            raise SynmtError(
                f"synmt fetches spaCy's models for {', '.join(_DEFAULT_MODELS)}. "
                f"For `{self.lang}`, give `model`: the folder of a pipeline with a parser."
            )
        return {"model": name_or_path(model)}

    def load(self, files: Mapping[str, Path], device: str) -> Parse:
        from synmt_plugins.parsers.spacy.parsing import load_parser

        return load_parser(files["model"], self.lang, self.settings.max_words)
