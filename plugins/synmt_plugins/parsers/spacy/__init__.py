"""spaCy's dependency parses, with their projection to phrases."""

from collections.abc import Mapping
from pathlib import Path

from pydantic import PositiveInt

from synmt.base.files import read_json
from synmt.download.catalog import CATALOG, name_or_path
from synmt.plugin import Parse, Parser, Section, SynmtError

# Any other language has `LANG_core_news_md`, if spaCy knows it. conda-forge has only a large Russian pipeline.
_DEFAULT_MODELS = {
    "de": "de_core_news_sm",
    "en": "en_core_web_sm",
    "fr": "fr_core_news_sm",
    "no": "nb_core_news_md",
    "ru": "ru_core_news_lg",
    "zh": "zh_core_web_md",
}
# By a part of a pipeline's name. The lemmatisers' packages are not needed, since no lemmatiser is loaded.
_PACKAGES = {
    "ja_core_news": ("sudachipy", "sudachidict-core"),
    "zh_core_web": ("spacy-pkuseg",),
    "_trf": ("spacy-curated-transformers",),
}
_LIMITS = {"spacy-curated-transformers": "<1"}  # later ones are for spaCy 4


class SpacySettings(Section):
    #: The name of any of spaCy's pipelines, such as `en_core_web_trf`, or a pipeline's folder, which contains
    #: `config.cfg`. If unset, it is the language's [default pipeline](parsers.md#spacy).
    model: str | None = None
    #: Sentences with more than this number of words get a flat tree.
    max_words: PositiveInt = 500


class Spacy(Parser[SpacySettings]):
    Settings = SpacySettings
    preloads = ("spacy",)
    gives_heads = True

    def __init__(self, settings: SpacySettings, lang: str) -> None:
        super().__init__(settings, lang)
        self._model = settings.model or _DEFAULT_MODELS.get(lang, f"{lang}_core_news_md")
        self.libraries = ("spacy",)
        for part, packages in _PACKAGES.items():
            if part in Path(self._model).name:
                self.libraries += packages

    def files(self) -> dict[str, str]:
        if not self.settings.model and self._model not in CATALOG:
            raise SynmtError(f"spaCy has no pipeline for `{self.lang}`. Give `model`: the folder of one with a parser.")
        return {"model": name_or_path(self._model)}

    def missing_packages(self) -> list[str]:
        return [name + _LIMITS.get(name, "") for name in super().missing_packages()]

    def terms(self, files: Mapping[str, Path]) -> str | None:
        meta = read_json(files["model"] / "meta.json")
        return f"{meta.get('author') or 'Its author is not named'}. {meta['license']}." if meta.get("license") else None

    def load(self, files: Mapping[str, Path], device: str) -> Parse:
        from synmt_plugins.parsers.spacy.parsing import load_parser

        return load_parser(files["model"], self.lang, self.settings.max_words)
