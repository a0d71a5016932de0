"""The benepar plugin's settings."""

from typing import Annotated, Self

from pydantic import Field, PositiveFloat, PositiveInt, model_validator

from synmt.section import Section

CHARACTERS = "characters"


class BeneparSettings(Section):
    model: str | None = None
    max_words: PositiveInt = 200

    treebank: str | None = None
    encoder: str = "all-MiniLM-L6-v2"
    updates: PositiveInt = 1000
    batch_sentences: PositiveInt = 12
    learning_rate: PositiveFloat = 0.003
    encoder_learning_rate: PositiveFloat = 0.0003
    held_out: Annotated[float, Field(gt=0, le=0.5)] = 0.1

    @model_validator(mode="after")
    def _one_model(self) -> Self:
        if self.model and self.treebank:
            raise ValueError("give `model`, a trained parser, or `treebank`, trees to train one on, not both.")
        return self
