"""OpenNMT-py's Transformer, with one embedding matrix for source, target and output."""

from collections.abc import Sequence
from typing import Any, Literal, Self

from pydantic import NonNegativeFloat, NonNegativeInt, PositiveInt, model_validator

from synmt.plugin import Method, Training
from synmt.plugin.settings import Fraction


class TransformerSettings(Training):
    group = "transformer"

    optimizer: Literal["adam", "muon"] = "muon"
    weight_decay: NonNegativeFloat = 0.1
    #: The number of layers in the encoder, and in the decoder.
    layers: PositiveInt = 2
    #: The size of embeddings and hidden states.
    size: PositiveInt = 128
    #: The hidden size of the feed-forward blocks.
    feed_forward: PositiveInt = 256
    #: The number of attention heads. It must divide `size`.
    heads: PositiveInt = 4
    #: The dropout rate of attention weights. If unset, it is `dropout`.
    attention_dropout: Fraction | None = None
    #: The clipping distance of relative positions (Shaw et al. 2018). 0 gives sinusoidal positions instead.
    relative_positions: NonNegativeInt = 0

    @model_validator(mode="after")
    def _size_splits(self) -> Self:
        if self.size % self.heads or self.size % 2:
            raise ValueError(f"`size` ({self.size}) must be even and a multiple of `heads` ({self.heads}).")
        return self


class Transformer(Method[TransformerSettings]):
    Settings = TransformerSettings
    architecture = "Transformer"
    is_baseline = True

    def network(self, vocabularies: Sequence[Sequence[str]]) -> dict[str, Any]:
        settings = self.settings
        attention_dropout = settings.dropout if settings.attention_dropout is None else settings.attention_dropout
        return {
            "encoder_type": "transformer",
            "decoder_type": "transformer",
            "layers": settings.layers,
            "hidden_size": settings.size,
            "word_vec_size": settings.size,
            "transformer_ff": settings.feed_forward,
            "heads": settings.heads,
            "position_encoding": not settings.relative_positions,
            "max_relative_positions": settings.relative_positions,
            "share_embeddings": True,
            "share_decoder_embeddings": True,
            "dropout": [settings.dropout],
            "attention_dropout": [attention_dropout],
        }
