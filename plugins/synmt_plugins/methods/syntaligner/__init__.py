"""SyntAligner (Zhang, Huang, Feng and Cao 2021): fine-tuning that pulls aligned phrases together."""

from typing import TYPE_CHECKING, Annotated, ClassVar, Literal

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from synmt.plugin import FineTuning, Method, WithTrees

if TYPE_CHECKING:
    from synmt.opennmt.auxiliary import Auxiliary, Setup

Share = Annotated[float, Field(gt=0, le=1)]


class SyntAlignerSettings(FineTuning, WithTrees):
    group = "syntaligner"

    #: The sides whose confidence biases the scores: none, source, target or both. `attention` scores pairs by the
    #: model's cross-attention instead, and `guided` takes them from a word alignment.
    variant: Literal["base", "src", "tgt", "bi", "attention", "guided"] = "bi"
    #: The weight of the source's confidence.
    w_src: PositiveFloat = 1000.0
    #: The weight of the target's confidence.
    w_tgt: PositiveFloat = 1000.0
    #: A span's vector is its last state minus its first (`endpoints`), or minus the one before the span (`fencepost`).
    span_vector: Literal["endpoints", "fencepost"] = "endpoints"
    #: The output size of a learned projection of each side's span vectors. If unset, there is no projection.
    projection: PositiveInt | None = None
    #: Which decoder state represents a target subword: the one that predicts it, or the one that reads it.
    target_state: Literal["predicts", "reads"] = "predicts"
    #: The initial value of the gate, which is the score that a span pair needs to be used in the MIM loss.
    gate_initial: Share = 1.0
    #: The factor by which the gate is multiplied each time it falls.
    gate_decay: Share = 0.8
    #: The number of times that the gate falls, at equal intervals. In the paper it falls about four times. With `null`,
    #: it falls after each tenth of the updates and never stops.
    gate_falls: PositiveInt | None = 4
    #: The update at which the gate first falls. If unset, it follows from `gate_falls`.
    gate_start: NonNegativeInt | None = None
    #: The number of updates between the gate's falls. If unset, it follows from `gate_falls`.
    gate_interval: PositiveInt | None = None
    #: The temperature of the MIM loss. The paper uses 1. `auto` is the model's size divided by 64. With `null`, and for
    #: `auto` with a `projection`, it is the square root of a span vector's size.
    temperature: PositiveFloat | Literal["auto"] | None = "auto"
    #: The weight of the MIM loss. At 0.1 or more, small models tend to find a degenerate solution.
    lambda_mim: NonNegativeFloat = 0.02
    #: The weight of the cross-entropy loss.
    lambda_ce: NonNegativeFloat = 1.0
    #: `joint` adds the MIM and cross-entropy losses. `alternate` alternates updates between them, as the paper does.
    schedule: Literal["joint", "alternate"] = "joint"


class SyntAligner(Method[SyntAlignerSettings]):
    """Adds the mutual information (MIM) loss on pairs of spans to a trained Transformer."""

    Settings = SyntAlignerSettings
    architecture = "Transformer"
    uses_spans = True
    aligns_spans = True
    curves: ClassVar = {
        "fixed_pairs_mim": "MIM loss on fixed pairs",
        "whole_sentence_share": "share of pairs on the whole sentence",
        "gradient_ratio": "MIM's gradient over cross-entropy's",
    }

    def uses_span_pairs(self) -> bool:
        return self.settings.variant == "guided"

    def uses_word_numbers(self) -> bool:
        return self.settings.variant == "attention"

    def auxiliary(self, setup: "Setup") -> "Auxiliary":
        from synmt_plugins.methods.syntaligner.objective import MutualInformation

        return MutualInformation(self.settings, setup)
