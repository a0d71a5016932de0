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
    #: What is subtracted from a span's last state: its first, or the one before it.
    span_vector: Literal["endpoints", "fencepost"] = "endpoints"
    #: The size that a learned map takes each side's span vectors to. If unset, there is no map.
    projection: PositiveInt | None = None
    #: Which of the decoder's states stands for a subword.
    target_state: Literal["predicts", "reads"] = "predicts"
    #: The score that a pair needs at first.
    gate_initial: Share = 1.0
    #: What the gate is multiplied by at each interval.
    gate_decay: Share = 0.8
    #: How often the gate falls, at even distances. The paper's falls about four times. With `null`, it falls after each
    #: tenth of the updates and never stops.
    gate_falls: PositiveInt | None = 4
    #: The update at which the gate first falls. If unset, it follows from `gate_falls`.
    gate_start: NonNegativeInt | None = None
    #: The number of updates between the gate's falls. If unset, it follows from `gate_falls`.
    gate_interval: PositiveInt | None = None
    #: The temperature of the MIM loss. The paper's is 1. `auto` is a 64th of the model's size. With `null`, and for
    #: `auto` with a `projection`, it is the square root of a span vector's size.
    temperature: PositiveFloat | Literal["auto"] | None = "auto"
    #: The weight of the MIM loss. From 0.1, small models take the loss's shortcut.
    lambda_mim: NonNegativeFloat = 0.02
    #: The weight of cross-entropy.
    lambda_ce: NonNegativeFloat = 1.0
    #: `joint` adds the two losses. `alternate` takes turns, as the paper does.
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
