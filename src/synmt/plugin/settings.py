"""Settings that methods share. A `group` is a key under `defaults` in `params.yaml`."""

from typing import Annotated, ClassVar, Literal

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from synmt.base.settings import Section

Fraction = Annotated[float, Field(ge=0, lt=1)]

PARSED = "parsed"


class Optimization(Section):
    """What every method has, whether it trains from scratch or fine-tunes."""

    group: ClassVar[str | None] = None

    #: The maximum number of cross-entropy updates in training.
    updates: PositiveInt = 2000
    #: The size of a batch in tokens: its number of sentences times the longer side's length in subwords. Parses do not
    #: count, so all systems get the same batches.
    batch_tokens: PositiveInt = 512
    #: The size of a training batch in sentences. If set, it is used in place of `batch_tokens`.
    batch_sentences: PositiveInt | None = None
    #: The number of batches per update, summed over all devices.
    accumulate: PositiveInt = 1
    #: `bfloat16` is mixed precision, and `auto` uses it on a GPU that supports it. Weights, validation and
    #: SyntAligner's scores stay in float32.
    precision: Literal["auto", "float32", "bfloat16"] = "auto"
    #: The peak learning rate, for both Adam and Muon. Fine-tuning starts with a new optimiser state.
    learning_rate: PositiveFloat = 0.003
    #: The number of updates over which the learning rate rises to its peak.
    warmup: NonNegativeInt = 300
    #: How the learning rate falls after its peak. `linear` reaches zero just after the last update.
    decay: Literal["inverse_sqrt", "linear", "none"] = "inverse_sqrt"
    #: Adam's second decay rate. The first is 0.9.
    adam_beta2: Fraction = 0.98
    #: The gradient's norm is clipped to this value. 0 turns clipping off.
    max_grad_norm: NonNegativeFloat = 0.0
    #: The label smoothing of the training loss. The validation loss has none.
    label_smoothing: Fraction = 0.1
    #: `muon` updates the weight matrices of the hidden layers with Muon, and all other parameters with Adam. Both use
    #: `learning_rate`.
    optimizer: Literal["adam", "muon"] = "adam"
    #: Decoupled weight decay: each update multiplies the weight matrices and embeddings by 1 minus this value times the
    #: current learning rate.
    weight_decay: NonNegativeFloat = 0.0
    #: The share of source tokens whose embedding is set to zero in training.
    source_word_dropout: Fraction = 0.0
    #: The share of target tokens whose embedding is set to zero in training.
    target_word_dropout: Fraction = 0.0
    #: The weight of the loss between two passes with different dropout (R-Drop). Any value above 0 makes an update
    #: take two to three times as long.
    consistency: NonNegativeFloat = 0.0
    #: The number of updates between validations. Each validation saves a checkpoint.
    validate_every: PositiveInt = 200
    #: The number of checkpoints averaged into the model: the best ones on validation, or the last ones in fine-tuning.
    average: PositiveInt = 4


class Training(Optimization):
    """A model that starts from random weights. It stops early, and averages its best checkpoints."""

    #: The dropout rate. Fine-tuning uses the parent system's rate.
    dropout: Fraction = 0.1
    #: Training stops after this many validations without improvement. `null` turns early stopping off.
    patience: PositiveInt | None = 5
    #: The validation score that ranks checkpoints. `bleu` is computed on tokens, with greedy search.
    select_by: Literal["loss", "bleu"] = "loss"


class FineTuning(Optimization):
    """A model that starts from another. It has no patience, and averages its last checkpoints,
    so that a method and its control are compared after the same updates."""

    group = "finetune"

    updates: PositiveInt = 300
    learning_rate: PositiveFloat = 0.0005
    warmup: NonNegativeInt = 30
    validate_every: PositiveInt = 50
    #: Fine-tuning stops if its greedy validation BLEU is this many points below its parent's at two validations in a
    #: row. The system then gets a note instead of a verdict. If unset, it never stops early.
    max_bleu_drop: PositiveFloat | None = None


class Published(Section):
    """A Hugging Face model, which is taken as it is."""

    #: A Hugging Face name such as `google-t5/t5-small`, or a folder. T5, Marian and M2M-100 or NLLB are supported.
    model: Annotated[str, Field(min_length=1)]
    #: The full commit hash of a Hugging Face model. If unset, the first run takes the latest and records it in
    #: `models.lock`.
    revision: Annotated[str, Field(pattern="^[0-9a-f]{40}$")] | None = None
    #: The text to put before every source sentence, such as `'translate English to German: '`. If unset, a T5 model
    #: uses its own prefix for the two languages.
    prefix: str | None = None
    #: A multilingual model's tags for the source and the target, such as `[eng_Latn, zho_Hans]`. If unset, they
    #: follow `data.langs`.
    tags: Annotated[list[str], Field(min_length=2, max_length=2)] | None = None


class WithTrees(Section):
    """Mixed into the settings of a method that reads trees."""

    #: The trees to use: `parsed` (the parser's), or control trees: `tagged`, `lexical`, `shuffled`, `random`,
    #: `balanced`, `right`, `chain`.
    trees: str = PARSED
    #: A second parser for the source: a name from `parsing.named`, or a parser with its default settings, such as
    #: `benepar`. If unset, it is the source language's parser.
    parser: str | None = None
    #: The share of each tree's tags, arcs and phrases that is made wrong, in training and in translation.
    tree_noise: Annotated[float, Field(ge=0, le=1)] = 0.0
    #: Whether trees are binarised to the right: `(X a b c)` becomes `(X a (@X b c))`.
    binarize: bool = False
    #: The share of training pairs left unparsed: they get the null parse, no spans, and a flat tree's tags and heads.
    unparsed: Annotated[float, Field(ge=0, le=1)] = 0.0


def tree_settings(settings: Optimization) -> WithTrees:
    """The part of the settings that is about trees, or the defaults for a method that reads none."""
    return WithTrees(**settings.model_dump(include=set(WithTrees.model_fields)))
