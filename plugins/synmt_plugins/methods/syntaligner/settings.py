"""SyntAligner's settings. docs/methods.md says which defaults are the paper's."""

from typing import Annotated, Literal

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from synmt.plugin.settings import FineTuning, WithTrees

Share = Annotated[float, Field(gt=0, le=1)]


class SyntAlignerSettings(FineTuning, WithTrees):
    group = "syntaligner"

    variant: Literal["base", "src", "tgt", "bi", "guided"] = "bi"
    w_src: PositiveFloat = 1000.0
    w_tgt: PositiveFloat = 1000.0
    span_vector: Literal["endpoints", "fencepost"] = "endpoints"
    projection: PositiveInt | None = None  # the size that each side's span vectors are mapped to; None: not mapped
    target_state: Literal["predicts", "reads"] = "predicts"
    gate_initial: Share = 1.0
    gate_decay: Share = 0.8
    gate_start: NonNegativeInt | None = None  # None: a tenth of the updates
    gate_interval: PositiveInt | None = None  # None: a tenth of the updates
    temperature: PositiveFloat | None = None  # None: the square root of a span vector's size
    lambda_mim: NonNegativeFloat = 0.1
    lambda_ce: NonNegativeFloat = 1.0
    schedule: Literal["joint", "alternate"] = "joint"
