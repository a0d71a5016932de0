"""SyntAligner (Zhang, Huang, Feng and Cao 2021): fine-tuning that pulls aligned phrases together."""

from typing import TYPE_CHECKING, ClassVar

from synmt.plugin.method import Method
from synmt_plugins.methods.syntaligner.settings import SyntAlignerSettings

if TYPE_CHECKING:
    from synmt.opennmt.auxiliary import Auxiliary, Setup


class SyntAligner(Method[SyntAlignerSettings]):
    """Adds the mutual information (MIM) loss on pairs of spans to a trained Transformer."""

    Settings = SyntAlignerSettings
    architecture = "Transformer"
    uses_spans = True
    aligns_spans = True
    curves: ClassVar = {
        "fixed_pairs_mim": "MIM loss on fixed pairs",
        "whole_sentence_share": "share of pairs on the whole sentence",
    }

    def uses_span_pairs(self) -> bool:
        return self.settings.variant == "guided"

    def auxiliary(self, setup: "Setup") -> "Auxiliary":
        from synmt_plugins.methods.syntaligner.objective import MutualInformation

        return MutualInformation(self.settings, setup)
