"""LightConv (Wu et al. 2019): the Transformer with lightweight convolutions in place of self-attention."""

from collections.abc import Sequence
from typing import Any, Self

from pydantic import PositiveInt, model_validator

from synmt.plugin import Method
from synmt_plugins.methods.transformer import Transformer, TransformerSettings


class LightConvSettings(TransformerSettings):
    #: The kernel width of each encoder and decoder layer, lowest first. If unset, they are 3, 7, 15, 31, 31 and so on.
    kernels: list[PositiveInt] | None = None
    #: Whether the first linear layer doubles the size and a GLU halves it.
    glu: bool = True

    @model_validator(mode="after")
    def _one_kernel_a_layer(self) -> Self:
        if self.kernels is not None and len(self.kernels) != self.layers:
            raise ValueError(f"`kernels` needs one width for each of the {self.layers} `layers`, not {self.kernels}.")
        return self

    def widths(self) -> list[int]:
        """`kernels`, or the paper's widths if it is unset."""
        return self.kernels or [min(2 ** (depth + 2) - 1, 31) for depth in range(self.layers)]


class LightConv(Method[LightConvSettings]):
    Settings = LightConvSettings
    architecture = "LightConv"

    def register(self) -> None:
        import synmt_plugins.methods.lightconv.network  # noqa: F401

    def network(self, vocabularies: Sequence[Sequence[str]]) -> dict[str, Any]:
        return Transformer(self.settings).network(vocabularies) | {
            "encoder_type": "lightconv",
            "decoder_type": "lightconv",
            # Relative positions are a part of self-attention, of which none is left.
            "position_encoding": True,
            "max_relative_positions": 0,
            "kernel_widths": self.settings.widths(),
            "glu": self.settings.glu,
        }
