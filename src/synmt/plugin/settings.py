"""Settings that methods share. A `group` is a key under `defaults` in `params.yaml`."""

from typing import Annotated, ClassVar, Literal

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from synmt.section import Section

Fraction = Annotated[float, Field(ge=0, lt=1)]

PARSED = "parsed"


class Optimization(Section):
    group: ClassVar[str | None] = None

    updates: PositiveInt = 2000
    batch_tokens: PositiveInt = 512
    batch_sentences: PositiveInt | None = None  # instead of `batch_tokens`
    accumulate: PositiveInt = 1
    precision: Literal["float32", "bfloat16"] = "float32"
    learning_rate: PositiveFloat = 0.003
    warmup: NonNegativeInt = 300
    decay: Literal["inverse_sqrt", "linear", "none"] = "inverse_sqrt"
    adam_beta2: Fraction = 0.98
    max_grad_norm: NonNegativeFloat = 0.0
    label_smoothing: Fraction = 0.1
    validate_every: PositiveInt = 200
    average: PositiveInt = 4


class Training(Optimization):
    """A model that starts from random weights. It stops early, and averages its best checkpoints."""

    dropout: Fraction = 0.1
    patience: PositiveInt | None = 5
    select_by: Literal["loss", "bleu"] = "loss"


class FineTuning(Optimization):
    """A model that starts from another. It never stops early, and averages its last checkpoints,
    so that a method and its control are compared after the same updates."""

    group = "finetune"

    updates: PositiveInt = 300
    learning_rate: PositiveFloat = 0.0005
    warmup: NonNegativeInt = 30
    validate_every: PositiveInt = 50


class WithTrees(Section):
    """`trees` is `parsed`, for each language's parser, or the name of a parser such as `shuffled`."""

    trees: str = PARSED
    binarize: bool = False
    unparsed: Annotated[float, Field(ge=0, le=1)] = 0.0  # the share of training pairs that get no tree
