"""Multi-source syntactic NMT (Currey and Heafield 2018) in a Transformer: a second encoder reads the parse."""

from collections.abc import Sequence
from typing import Any

from synmt.plugin import Method, Stream, WithTrees
from synmt_plugins.methods.transformer import Transformer, TransformerSettings


class MultiSourceTransformerSettings(TransformerSettings, WithTrees):
    """The Transformer's settings, which hold for both encoders."""

    #: The second encoder's input: a lexicalised (`lex`) or unlexicalised (`unlex`) parse, or `words` as the control.
    second: Stream = "lex"


class MultiSourceTransformer(Method[MultiSourceTransformerSettings]):
    """One encoder for the sentence and one for its parse, with hierarchical attention in each decoder layer."""

    Settings = MultiSourceTransformerSettings
    architecture = "multi-source Transformer"
    relative_cost = 2.5

    def streams(self) -> tuple[Stream, ...]:
        """What each encoder reads."""
        return ("words", self.settings.second)

    def without_syntax(self) -> dict[str, Any]:
        """The control, whose second encoder reads the sentence again."""
        return {"second": "words", **WithTrees().model_dump()}

    def register(self) -> None:
        """Makes the encoder and the decoder known to OpenNMT-py."""
        import synmt_plugins.methods.multisource_transformer.network  # noqa: F401

    def network(self, vocabularies: Sequence[Sequence[str]]) -> dict[str, Any]:
        """The Transformer's options, with the size of the second encoder's embedding table."""
        return Transformer(self.settings).network(vocabularies) | {
            "encoder_type": "multisource-transformer",
            "decoder_type": "multisource-transformer",
            "second_vocabulary_size": len(vocabularies[1]),
        }
