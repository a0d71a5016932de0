"""Multi-granularity self-attention (Hao et al. 2019): most heads of the bottom encoder layer attend to phrases."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Self

from pydantic import NonNegativeFloat, model_validator

from synmt.plugin import Annotation, Method, Stream, WithTrees
from synmt.subwords.vocabulary import SPECIALS
from synmt.trees.tree import NO_TAG
from synmt_plugins.methods.transformer import Transformer, TransformerSettings

if TYPE_CHECKING:
    from synmt.opennmt.auxiliary import Auxiliary, Setup

LEVELS = 3


class MultiGranularitySettings(TransformerSettings, WithTrees):
    #: Where phrases come from. `tree` needs the source parser, also for translation. `ngrams` uses sequences of 2, 3
    #: and 4 subwords, with no parser and no label loss.
    phrases: Literal["tree", "ngrams"] = "tree"
    #: The weight of the loss on phrase labels. 0 turns it off.
    label_weight: NonNegativeFloat = 0.001

    @model_validator(mode="after")
    def _heads_split(self) -> Self:
        if self.heads % (1 + LEVELS):
            raise ValueError(
                f"`heads` ({self.heads}) must be a multiple of {1 + LEVELS}: "
                f"words and {LEVELS} levels of phrases get equal shares."
            )
        return self


class MultiGranularity(Method[MultiGranularitySettings]):
    """Reads the words and, unless its phrases are n-grams, their tags and spans."""

    Settings = MultiGranularitySettings
    architecture = "MG-SA"
    curves: ClassVar[Mapping[str, str]] = {"label_accuracy": "accuracy of phrase labels"}

    def streams(self) -> tuple[Stream | Annotation, ...]:
        return ("words", "word_numbers", "tags", "spans") if self.settings.phrases == "tree" else ("words",)

    def register(self) -> None:
        import synmt_plugins.methods.mgsa.network  # noqa: F401

    def network(self, vocabularies: Sequence[Sequence[str]]) -> dict[str, Any]:
        options = Transformer(self.settings).network(vocabularies)
        options |= {"encoder_type": "mg-sa", "decoder_type": "mg-sa", "phrase_levels": LEVELS}
        if self.settings.phrases == "ngrams":
            return options
        _, _, tags, chains = vocabularies
        labels = [chain.partition("+")[0] or chain for chain in chains]  # a unary chain has its top label
        classes = sorted({*tags, *labels} - {*SPECIALS, NO_TAG})
        return options | {"phrase_classes": classes, "tag_names": list(tags), "span_names": labels}

    def auxiliary(self, setup: "Setup") -> "Auxiliary | None":
        from synmt_plugins.methods.mgsa.network import LabelLoss

        if self.settings.phrases == "tree" and self.settings.label_weight:
            return LabelLoss(setup, self.settings.size, self.settings.label_weight)
        return None
