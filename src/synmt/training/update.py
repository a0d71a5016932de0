"""One update: accumulated batches, shared among the ranks, with an auxiliary loss, mixed precision and a schedule."""

import hashlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import torch
from torch import Tensor, nn

from synmt.device import mixes_precision
from synmt.models.model import Network
from synmt.opennmt.auxiliary import Auxiliary
from synmt.opennmt.batches import Batch, upload
from synmt.opennmt.fused_attention import fuse_attention
from synmt.plugin.settings import Optimization
from synmt.training.consistency import two_pass_losses
from synmt.training.distributed import Team
from synmt.training.dropout import add_word_dropout, cheapen_dropout, seed_dropout
from synmt.training.optimizer import Optimizer


@contextmanager
def _tensor_cores() -> Iterator[None]:
    """Lets a GPU multiply float32 matrices as TF32. Validation and search keep the full precision."""
    before, torch.backends.cuda.matmul.allow_tf32 = torch.backends.cuda.matmul.allow_tf32, True
    try:
        yield
    finally:
        torch.backends.cuda.matmul.allow_tf32 = before


class Updater:
    """Holds the optimiser, and makes one update at a time."""

    def __init__(
        self, network: Network, auxiliary: Auxiliary | None, settings: Optimization, team: Team, seed: Sequence[int]
    ) -> None:
        self._network = network
        self._auxiliary = auxiliary
        self._settings = settings
        self._team = team
        self._seed = seed
        self.is_mixed = mixes_precision(settings.precision, team.device)
        cheapen_dropout(network)
        add_word_dropout(network, settings.source_word_dropout, settings.target_word_dropout)
        self.trained = nn.ModuleDict({"network": network} | ({"auxiliary": auxiliary} if auxiliary else {}))
        self.optimizer = Optimizer(list(self.trained.parameters()), network, settings)
        if team.device.type == "cuda":
            fuse_attention(network)

    @property
    def updates(self) -> int:
        """How many updates have been made."""
        return self.optimizer.training_step - 1

    @_tensor_cores()
    def update(self, batches: Sequence[Batch], normalization: int) -> Tensor:
        """Trains on these batches of the CPU, and returns their summed cross-entropy.

        That stays on the device, so that a GPU never waits. Other ranks' batches are not read, and may be empty.
        Running out of memory is an error here, where OpenNMT-py's update would silently drop the batch.
        """
        auxiliary = self._auxiliary
        if auxiliary and auxiliary.alternates:
            self._auxiliary_update(auxiliary, batches)
        self.optimizer.zero_grad()
        total = torch.zeros((), device=self._team.device)
        for batch in self._share(batches, "cross-entropy"):
            with self._precision():
                cross_entropy, loss = self._translation_loss(batch)
            total += cross_entropy.detach()
            loss = loss / normalization
            if auxiliary:
                loss = auxiliary.cross_entropy_weight * loss
                if not auxiliary.alternates and (extra := auxiliary(batch, self.updates)) is not None:
                    loss = loss + auxiliary.weight * extra / len(batches)
            self.optimizer.backward(loss)
        self._team.sum_gradients(self.trained.parameters())
        self.optimizer.step()
        return self._team.sum(total)

    def _translation_loss(self, batch: Batch) -> tuple[Tensor, Tensor]:
        """The batch's cross-entropy, without and with the consistency loss."""
        settings = self._settings
        if not settings.consistency:
            cross_entropy = self._network.loss(batch, settings.label_smoothing)
            return cross_entropy, cross_entropy
        cross_entropy, divergence = two_pass_losses(self._network, batch, settings.label_smoothing)
        return cross_entropy, cross_entropy + settings.consistency * divergence

    def _auxiliary_update(self, auxiliary: Auxiliary, batches: Sequence[Batch]) -> None:
        self.optimizer.zero_grad()
        for batch in self._share(batches, "auxiliary"):
            with self._precision():
                self._network.states(batch)
            if (loss := auxiliary(batch, self.updates)) is not None:
                self.optimizer.backward(auxiliary.weight * loss / len(batches))
        self._team.sum_gradients(self.trained.parameters())
        if any(weights.grad is not None for weights in self.trained.parameters()):
            self.optimizer.uncounted_step()

    def _share(self, batches: Sequence[Batch], purpose: str) -> Iterator[Batch]:
        """This rank's batches. Each seeds its own dropout, so neither the ranks nor a resumption change a mask."""
        for number in range(self._team.rank, len(batches), self._team.size):
            place = f"{self._seed} {self.updates} {number} {purpose}"
            seed_dropout(int.from_bytes(hashlib.blake2b(place.encode(), digest_size=7).digest()), self._team.device)
            yield upload(batches[number], self._team.device)

    def _precision(self) -> torch.autocast:
        return torch.autocast(self._team.device.type, torch.bfloat16, enabled=self.is_mixed)
