"""OpenNMT-py's training loop, with a second objective, checkpoint averaging and exact resumption."""

import logging
import math
from collections.abc import Sequence
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import torch
from onmt.trainer import Trainer as OpenNMTTrainer
from onmt.utils import Statistics
from onmt.utils.loss import LossCompute
from torch import nn

from synmt.errors import SynmtError
from synmt.files import replacing, write_json
from synmt.opennmt.auxiliary import Auxiliary
from synmt.opennmt.batches import Batch, Examples, TrainingBatches, validation_batches
from synmt.opennmt.model import FORMAT, MODEL, Model
from synmt.opennmt.optimizer import Optimizer
from synmt.opennmt.search import greedy_bleu
from synmt.opennmt.selection import Record, average, chosen_updates, out_of_patience
from synmt.plugin.settings import Optimization, Training
from synmt.progress import Progress
from synmt.subwords.vocabulary import PADDING

log = logging.getLogger(__name__)

AUXILIARY = "auxiliary.pt"
CURVE = "curve.json"


def _cross_entropy(model: Model, label_smoothing: float) -> LossCompute:
    criterion = nn.CrossEntropyLoss(ignore_index=PADDING, reduction="sum", label_smoothing=label_smoothing)
    return LossCompute(criterion, model.network.generator)


class Trainer(OpenNMTTrainer):
    def __init__(
        self,
        model: Model,
        settings: Optimization,
        auxiliary: Auxiliary | None,
        valid: Examples,
        scratch: Path,
    ) -> None:
        self._model, self._settings, self._auxiliary, self._scratch = model, settings, auxiliary, scratch
        self._valid = valid
        self._valid_batches = validation_batches(valid, settings.batch_tokens, model.device)
        self._trained = nn.ModuleDict({"network": model.network} | ({"auxiliary": auxiliary} if auxiliary else {}))
        self._history: list[Record] = []
        self._since_validation = Statistics()
        super().__init__(
            model.network,
            train_loss=_cross_entropy(model, settings.label_smoothing),
            valid_loss=_cross_entropy(model, 0.0),
            scoring_preparator=SimpleNamespace(transforms=None),
            valid_scorers={},
            optim=Optimizer(self._trained.parameters(), settings),
            norm_method="tokens",
            accum_count=[settings.accumulate],
            n_gpu=1,
            gpu_rank=0,
            earlystopper=_Patience(self),
        )

    @property
    def updates(self) -> int:
        return self.optim.training_step - 1

    def out_of_patience(self) -> bool:
        return out_of_patience(self._history, self._settings)

    def run(self, batches: TrainingBatches, output: Path) -> dict[str, Any]:
        """Trains, writes the averaged model into `output`, and returns the run's figures."""
        settings = self._settings
        parameters = sum(weights.numel() for weights in self.model.parameters())
        log.info("%s parameters; an epoch is %s batches", f"{parameters:,}", f"{batches.per_epoch:,}")
        if not self._resume():
            self.validate()
        self._progress = Progress(settings.updates, "updates", self.updates)
        if self.updates < settings.updates and not self.out_of_patience():
            stream = ((batch, 0) for batch in batches.starting_at(self.updates * settings.accumulate))
            self.train(stream, settings.updates, valid_iter=(), valid_steps=settings.validate_every)
        if self._history[-1]["update"] < self.updates:
            self.validate()
        if self.updates < settings.updates:
            log.info("stopped early: validation has not improved for the length of `patience`")

        notes = self._auxiliary.notes() if self._auxiliary else []
        for note in notes:
            log.warning("WARNING: %s", note)
        chosen = chosen_updates(self._history, settings)
        self._trained.load_state_dict(average(_load(self._snapshot(update)) for update in chosen))
        valid_loss = super().validate((batch, 0) for batch in self._valid_batches).xent()
        log.info("averaged the checkpoints of updates %s: valid_loss %.3f", chosen, valid_loss)
        self._write(output)
        return {
            "parameters": parameters,
            "updates": self.updates,
            "averaged": chosen,
            "valid_loss": round(valid_loss, 4),
            "notes": notes,
        }

    def _gradient_accumulation(self, batches: Sequence[Batch], normalization: int, *_statistics: Statistics) -> None:
        """One update. Unlike OpenNMT-py's, it does not drop a batch silently when memory runs out."""
        auxiliary = self._auxiliary
        if auxiliary and auxiliary.alternates:
            self._auxiliary_update(auxiliary, batches)
        self.optim.zero_grad()
        for batch in batches:
            loss, statistics = self.train_loss(batch, *self.model(batch["src"], batch["tgt"], batch["srclen"]))
            self._since_validation.update(statistics)
            if not math.isfinite(statistics.loss):
                raise SynmtError(f"The loss is {statistics.loss} at update {self.updates + 1}. Lower `learning_rate`.")
            loss = loss / normalization
            if auxiliary:
                loss = auxiliary.cross_entropy_weight * loss
                if not auxiliary.alternates and (extra := auxiliary(batch, self.updates)) is not None:
                    loss = loss + auxiliary.weight * extra / len(batches)
            self.optim.backward(loss)
        self.optim.step()
        self._progress.advance()

    def _auxiliary_update(self, auxiliary: Auxiliary, batches: Sequence[Batch]) -> None:
        self.optim.zero_grad()
        has_gradient = False
        for batch in batches:
            self.model(batch["src"], batch["tgt"], batch["srclen"])
            if (loss := auxiliary(batch, self.updates)) is not None:
                self.optim.backward(auxiliary.weight * loss / len(batches))
                has_gradient = True
        if has_gradient:
            self.optim.uncounted_step()

    def validate(self, *_iterator: object, **_options: object) -> Statistics:
        statistics = super().validate((batch, 0) for batch in self._valid_batches)
        record = {"update": self.updates, "valid_loss": statistics.xent()}
        if self.updates:
            record["train_loss"] = self._since_validation.xent()
            self._since_validation = Statistics()
        self.model.eval()
        if self.updates and isinstance(self._settings, Training) and self._settings.select_by == "bleu":
            record["valid_bleu"] = greedy_bleu(self._model, self._valid)
        if self._auxiliary:
            with torch.no_grad():
                record |= self._auxiliary.measure(self.updates)
        self.model.train()
        log.info(", ".join(f"{name} {round(value, 3)}" for name, value in record.items()))
        self._history.append(record)
        self._save_progress()
        return statistics

    def _snapshot(self, update: int) -> Path:
        return self._scratch / f"weights-{update}.pt"

    def _save_progress(self) -> None:
        with replacing(self._snapshot(self.updates)) as temporary:
            torch.save(self._trained.state_dict(), temporary)
        state = {
            "optimizer": self.optim.state_dict(),
            "history": self._history,
            "random": torch.get_rng_state(),
            "cuda_random": torch.cuda.get_rng_state() if self._model.device.type == "cuda" else None,
        }
        with replacing(self._scratch / "resume.pt") as temporary:
            torch.save(state, temporary)
        needed = {self._snapshot(update) for update in (self.updates, *chosen_updates(self._history, self._settings))}
        for path in set(self._scratch.glob("weights-*.pt")) - needed:
            path.unlink()

    def _resume(self) -> bool:
        if not (self._scratch / "resume.pt").exists():
            return False
        state = _load(self._scratch / "resume.pt")
        self.optim.load_state_dict(state["optimizer"])
        self._history = state["history"]
        self._trained.load_state_dict(_load(self._snapshot(self.updates)))
        torch.set_rng_state(state["random"])
        if state["cuda_random"] is not None and self._model.device.type == "cuda":
            torch.cuda.set_rng_state(state["cuda_random"])
        log.info("resuming after update %d", self.updates)
        return True

    def _write(self, output: Path) -> None:
        self._trained.cpu()
        self._model.updates += self.updates
        self._model.save(output / MODEL)
        if self._auxiliary:
            torch.save({"format": FORMAT, "state": self._auxiliary.state_dict()}, output / AUXILIARY)
        write_json(output / CURVE, self._history)


class _Patience:
    """What OpenNMT-py's loop asks of an early stopper. Its own keeps state that a resumed run forgets."""

    def __init__(self, trainer: Trainer) -> None:
        self.has_stopped = trainer.out_of_patience

    def __call__(self, _statistics: Statistics, _step: int) -> None:
        pass


def _load(path: Path) -> Any:
    return torch.load(path, map_location="cpu", weights_only=True)
