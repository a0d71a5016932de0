"""Parent-scaled self-attention (Bugliarello and Okazaki 2020): some heads look around each word's dependency head."""

from collections.abc import Sequence
from typing import Annotated, Any, Self

from pydantic import Field, PositiveInt, model_validator

from synmt.plugin import Annotation, Method, Stream, WithTrees
from synmt_plugins.methods.transformer import Transformer, TransformerSettings


class PascalSettings(TransformerSettings, WithTrees):
    """The Transformer's settings, and the paper's two."""

    #: How many attention heads of the first encoder layer are parent-scaled. If unset, half of `heads` are.
    parent_heads: PositiveInt | None = None
    #: The probability that a subword's attention is left unscaled in training.
    parent_ignoring: Annotated[float, Field(ge=0, lt=1)] = 0.0

    @model_validator(mode="after")
    def _enough_heads(self) -> Self:
        if self.parent_heads and self.parent_heads > self.heads:
            raise ValueError(f"`parent_heads` ({self.parent_heads}) cannot be more than `heads` ({self.heads}).")
        return self


class Pascal(Method[PascalSettings]):
    """It has the Transformer's parameters and no more."""

    Settings = PascalSettings
    architecture = "Pascal"

    def streams(self) -> tuple[Stream | Annotation, ...]:
        """For each subword: its id, its word's number, and the number of that word's parent."""
        return ("words", "word_numbers", "heads")

    def register(self) -> None:
        """Makes the encoder known to OpenNMT-py."""
        import synmt_plugins.methods.pascal.network  # noqa: F401

    def network(self, vocabularies: Sequence[Sequence[str]]) -> dict[str, Any]:
        """The Transformer's options, with another encoder."""
        return Transformer(self.settings).network(vocabularies) | {
            "encoder_type": "pascal",
            "parent_heads": self.settings.parent_heads or max(self.settings.heads // 2, 1),
            "parent_ignoring": self.settings.parent_ignoring,
        }
