"""Linguistic input features (after Sennrich and Haddow 2016): each subword also embeds its word's tag and role."""

from collections.abc import Sequence
from typing import Any

from synmt.plugin import Annotation, FineTuning, Method, Stream, WithTrees
from synmt_plugins.methods.transformer import Transformer, TransformerSettings


class FeaturesSettings(TransformerSettings, WithTrees):
    """It has no key of its own."""


class Features(Method[FeaturesSettings]):
    """A role is the dependency relation, or the lowest phrase's label where the parser gives no heads."""

    Settings = FeaturesSettings
    architecture = "Transformer with features"
    fine_tuning = "features-finetune"

    def streams(self) -> tuple[Stream | Annotation, ...]:
        """Each column has one id for each subword."""
        return ("words", "tags", "roles")

    def register(self) -> None:
        """Makes the encoder known to OpenNMT-py."""
        import synmt_plugins.methods.features.network  # noqa: F401

    def network(self, vocabularies: Sequence[Sequence[str]]) -> dict[str, Any]:
        """The Transformer's options, with the size of each feature's table."""
        return Transformer(self.settings).network(vocabularies) | {
            "encoder_type": "features",
            "feature_vocabulary_sizes": [len(tokens) for tokens in vocabularies[1:]],
        }


class FeaturesFineTuningSettings(FineTuning, WithTrees):
    """It has no key of its own."""


class FeaturesFineTuning(Method[FeaturesFineTuningSettings]):
    """`features` with `from`. The new embeddings start at zero, so before its first update it is its parent."""

    Settings = FeaturesFineTuningSettings
    architecture = "Transformer"

    def streams(self) -> tuple[Stream | Annotation, ...]:
        """synmt gives the parent an embedding table for each after the first."""
        return ("words", "tags", "roles")
