"""MG-SA's label loss: each composed phrase vector predicts its node's label."""

import torch
from torch import Tensor, nn

from synmt.opennmt.auxiliary import Auxiliary, Setup
from synmt.opennmt.batches import Batch
from synmt.subwords.vocabulary import PADDING
from synmt_plugins.methods.mgsa.partitions import NO_LABEL


class LabelLoss(Auxiliary):
    """A classifier on the phrase vectors of the encoder's last pass, which a hook keeps."""

    def __init__(self, setup: Setup, size: int, weight: float) -> None:
        super().__init__()
        self.weight = weight
        self._setup = setup  # the network as an attribute would be saved among this module's weights
        self.classifier = nn.Linear(size, len(setup.network.encoder.brackets))
        setup.network.encoder.transformer[0].self_attn.composition.register_forward_hook(self._keep)

    def _keep(self, _composition: nn.Module, _inputs: object, vectors: Tensor) -> None:
        self._vectors = vectors  # (batch, levels, phrases, size)

    def _predictions(self, batch: Batch) -> tuple[Tensor, Tensor]:
        """The logits and the labels of the phrases that have a label."""
        labels = self._setup.network.encoder.partitions(batch["src"], batch["srclen"]).labels
        labels = labels[..., : self._vectors.size(2)]
        labelled = labels != NO_LABEL
        return self.classifier(self._vectors[labelled].float()), labels[labelled]

    def forward(self, batch: Batch, update: int) -> Tensor:
        """Summed over phrases and divided like cross-entropy, so that `weight` is the ratio of the two sums."""
        tokens = batch["tgt"][:, 2:].ne(PADDING).sum()  # OpenNMT-py counts neither <s> nor </s>
        return nn.functional.cross_entropy(*self._predictions(batch), reduction="sum") / tokens

    @torch.no_grad()
    def measure(self, update: int) -> dict[str, float]:
        right = total = 0
        for batch in self._setup.validation:
            self._setup.network.encoder(batch["src"], batch["srclen"])
            logits, labels = self._predictions(batch)
            right += int((logits.argmax(-1) == labels).sum())
            total += len(labels)
        return {"label_accuracy": right / total} if total else {}
