"""The Berkeley Neural Parser (Kitaev and Klein 2018): a published model, a folder, or one trained here."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import Field, PositiveFloat, PositiveInt, model_validator

from synmt.download.catalog import CATALOG, name_or_path
from synmt.plugin import Parse, Parser, Section, SynmtError

CHARACTERS = "characters"
_SEGMENTED = ("ar", "he")  # languages whose published model expects other words than a tokeniser gives


class BeneparSettings(Section):
    """Which model parses, or how one is trained."""

    #: A published model's name, such as `benepar_en3`, or a folder in the same layout. If unset, the language's
    #: published model is used.
    model: str | None = None
    #: Sentences with more than this number of words get a flat tree. So do those over the encoder's own limit, and
    #: those with a word made only of invisible characters.
    max_words: PositiveInt = 200

    #: A treebank to train a parser on, instead of using `model`: a file or folder of bracketed trees, or `ptb-sample`.
    treebank: str | None = None
    #: The encoder of a parser trained on `treebank`: `all-MiniLM-L6-v2` (English only), a Hugging Face model's folder,
    #: or `characters` for no pretrained encoder.
    encoder: str = "all-MiniLM-L6-v2"
    #: The number of updates for training the parser.
    updates: PositiveInt = 1000
    #: The number of trees per update when training the parser.
    batch_sentences: PositiveInt = 12
    #: The learning rate of the parser's new layers.
    learning_rate: PositiveFloat = 0.003
    #: The learning rate of the parser's pretrained encoder.
    encoder_learning_rate: PositiveFloat = 0.0003
    #: The share of the treebank that is held out, from its end, to measure labelled F1.
    held_out: Annotated[float, Field(gt=0, le=0.5)] = 0.1

    @model_validator(mode="after")
    def _one_model(self) -> Self:
        if self.model and self.treebank:
            raise ValueError("give either `model` (a trained parser) or `treebank` (trees to train one on), not both.")
        return self


class Benepar(Parser[BeneparSettings]):
    """The parser plugin `benepar`."""

    Settings = BeneparSettings
    libraries = ("benepar", "transformers")
    preloads = ("benepar", "transformers.models.bert.modeling_bert")
    uses_gpu = True

    def files(self) -> dict[str, str]:
        """The treebank and the encoder to train on, or else the trained model."""
        settings = self.settings
        if settings.treebank:
            encoder = {} if settings.encoder == CHARACTERS else {"encoder": name_or_path(settings.encoder)}
            return {"treebank": name_or_path(settings.treebank), **encoder}
        published = "benepar_en3" if self.lang == "en" else f"benepar_{self.lang}2"
        if not settings.model and published not in CATALOG:
            raise SynmtError(
                f"benepar publishes no model for `{self.lang}`. Give `model` (a folder) or `treebank` (training trees)."
            )
        if not settings.model and self.lang in _SEGMENTED:
            raise SynmtError(
                f"{published} was trained on text whose clitics were split off, and parses raw `{self.lang}` wrongly. "
                f"If your text is segmented as in the SPMRL treebank, give `model: {published}`."
            )
        return {"model": name_or_path(settings.model or published)}

    def needs_build(self) -> bool:
        """Whether a model must be trained first."""
        return bool(self.settings.treebank)

    def build(self, files: Mapping[str, Path], model: Path, device: str) -> dict[str, Any]:
        """Trains a model into the folder `model`, and returns its figures."""
        from synmt_plugins.parsers.benepar.training import train

        encoding = self.encodings.get("treebank", "utf-8")
        return train(self.settings, self.lang, files["treebank"], files.get("encoder"), model, device, encoding)

    def export(self, files: Mapping[str, Path], folder: Path) -> Mapping[str, Path]:
        """The model as safetensors."""
        from synmt_plugins.parsers.benepar.storage import load_model, save_model

        save_model(load_model(files["model"]), folder)
        return {"model": folder}

    def load(self, files: Mapping[str, Path], device: str) -> Parse:
        """The function that parses with the model in `files`."""
        from synmt.device import choose_device
        from synmt_plugins.parsers.benepar.parsing import parser
        from synmt_plugins.parsers.benepar.storage import load_model

        model = load_model(files["model"]).to(choose_device(device))
        return parser(model, self.lang, self.settings.max_words)
