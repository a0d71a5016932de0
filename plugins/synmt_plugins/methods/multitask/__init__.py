"""Multi-task syntactic NMT (after Currey and Heafield 2019): one Transformer learns to translate and to parse."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from pydantic import PositiveFloat

from synmt.plugin import Annotation, FineTuning, Method, Stream, WithTrees
from synmt_plugins.methods.transformer import Transformer, TransformerSettings

if TYPE_CHECKING:
    from synmt.opennmt.auxiliary import Auxiliary, Setup


class TwoTasks(WithTrees):
    """The balance of the two tasks."""

    #: The weight of the parsing loss (a mean over bracket tokens) against the translation loss (a mean over subwords).
    parse_weight: PositiveFloat = 1.0


class MultiTaskSettings(TransformerSettings, TwoTasks):
    """With the Transformer's settings."""


class MultiTaskFineTuningSettings(FineTuning, TwoTasks):
    """With the settings of a fine-tuning."""


class MultiTask(Method[MultiTaskSettings]):
    """Only training reads trees, and the model that it leaves is a plain Transformer."""

    Settings = MultiTaskSettings
    architecture = "Transformer"
    fine_tuning = "multitask-finetune"
    relative_cost = 2.5

    def training_streams(self) -> tuple[Stream | Annotation, ...]:
        """The second task's target."""
        return ("unlex",)

    def network(self, vocabularies: Sequence[Sequence[str]]) -> dict[str, Any]:
        """The Transformer's options."""
        return Transformer(self.settings).network(vocabularies)

    def auxiliary(self, setup: "Setup") -> "Auxiliary":
        """The second task's loss."""
        from synmt_plugins.methods.multitask.parsing import ParsingLoss

        return ParsingLoss(self.settings, setup)


class MultiTaskFineTuning(Method[MultiTaskFineTuningSettings]):
    """`multitask` with `from`. The model that it leaves has its parent's form."""

    Settings = MultiTaskFineTuningSettings
    architecture = "Transformer"
    relative_cost = 2.5

    def training_streams(self) -> tuple[Stream | Annotation, ...]:
        """The second task's target."""
        return ("unlex",)

    def auxiliary(self, setup: "Setup") -> "Auxiliary":
        """The second task's loss."""
        from synmt_plugins.methods.multitask.parsing import AddedParsingLoss

        return AddedParsingLoss(self.settings, setup)
