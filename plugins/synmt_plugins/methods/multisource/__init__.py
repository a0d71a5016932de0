"""Multi-source syntactic NMT (Currey and Heafield 2018) and its baselines. They differ only in what they read."""

from collections.abc import Sequence
from typing import Annotated, Any, TypeVar

from pydantic import Field, NonNegativeFloat, NonNegativeInt, field_validator

from synmt.plugin import Method, Stream, Training, WithTrees


class RnnSettings(Training):
    """The settings that all three methods have."""

    group = "rnn"

    #: The size of the embeddings, the decoder, the attention, and the two directions of an encoder together.
    size: Annotated[int, Field(ge=2, multiple_of=2)] = 128
    learning_rate: Annotated[float, Field(gt=0)] = 0.004
    warmup: NonNegativeInt = 50
    max_grad_norm: NonNegativeFloat = 1.0
    #: Whether the decoder reads its previous context vector with each word. It then trains one step at a time.
    input_feeding: bool = False


class Parse2SeqSettings(RnnSettings, WithTrees):
    """The settings of the baseline that reads the parse alone."""

    @field_validator("unparsed")
    @classmethod
    def _needs_parses(cls, share: float) -> float:
        if share:
            raise ValueError("parse2seq reads only the parse, so every sentence needs one.")
        return share


class MultiSourceSettings(RnnSettings, WithTrees):
    """The settings of the model with two encoders."""

    #: The second encoder's input: a lexicalised (`lex`) or unlexicalised (`unlex`) parse, or `words` as the control.
    second: Stream = "lex"


S = TypeVar("S", bound=RnnSettings)


class _Rnn(Method[S]):
    architecture = "RNN"

    def register(self) -> None:
        """Makes the encoder and the decoder known to OpenNMT-py."""
        import synmt_plugins.methods.multisource.network  # noqa: F401

    def network(self, vocabularies: Sequence[Sequence[str]]) -> dict[str, Any]:
        """OpenNMT-py's options, for one encoder for each vocabulary."""
        return {
            "encoder_type": "multisource",
            "decoder_type": "multisource",
            "hidden_size": self.settings.size,
            "word_vec_size": self.settings.size,
            "share_decoder_embeddings": True,
            "dropout": [self.settings.dropout],
            "feeds_context": self.settings.input_feeding,
            "source_vocabulary_sizes": [len(tokens) for tokens in vocabularies],
        }


class Seq2Seq(_Rnn[RnnSettings]):
    """One encoder, which reads the sentence."""

    Settings = RnnSettings
    relative_cost = 0.6
    is_baseline = True


class Parse2Seq(_Rnn[Parse2SeqSettings]):
    """One encoder, which reads the lexicalised parse."""

    Settings = Parse2SeqSettings

    def streams(self) -> tuple[Stream, ...]:
        """What the encoder reads."""
        return ("lex",)


class MultiSource(_Rnn[MultiSourceSettings]):
    """One encoder for the sentence and one for its parse."""

    Settings = MultiSourceSettings
    relative_cost = 1.2

    def streams(self) -> tuple[Stream, ...]:
        """What each encoder reads."""
        return ("words", self.settings.second)

    def without_syntax(self) -> dict[str, Any]:
        """The control, whose second encoder reads the sentence again."""
        return {"second": "words", **WithTrees().model_dump()}
