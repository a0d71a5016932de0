"""The benepar plugin's settings."""

from typing import Annotated, Self

from pydantic import Field, PositiveFloat, PositiveInt, model_validator

from synmt.base.settings import Section

CHARACTERS = "characters"


class BeneparSettings(Section):
    """Which model parses, or how one is trained."""

    #: A name such as `benepar_en3`, or a folder in the published layout. Unset: the language's published model.
    model: str | None = None
    #: Longer sentences get a flat tree, as do those over the encoder's own limit or with an invisible word.
    max_words: PositiveInt = 200

    #: Trains a model instead: a file or folder of bracketed trees, or `ptb-sample`.
    treebank: str | None = None
    #: That name, which is English; a Hugging Face model's folder; or `characters`, for no pretrained encoder.
    encoder: str = "all-MiniLM-L6-v2"
    #: Of that training.
    updates: PositiveInt = 1000
    #: Trees in an update.
    batch_sentences: PositiveInt = 12
    #: For the new layers.
    learning_rate: PositiveFloat = 0.003
    #: For the pretrained layers.
    encoder_learning_rate: PositiveFloat = 0.0003
    #: The share of the treebank, from its end, on which labelled F1 is reported.
    held_out: Annotated[float, Field(gt=0, le=0.5)] = 0.1

    @model_validator(mode="after")
    def _one_model(self) -> Self:
        if self.model and self.treebank:
            raise ValueError("give `model`, a trained parser, or `treebank`, trees to train one on, not both.")
        return self
