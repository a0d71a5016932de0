"""OpenNMT-py's training loop, with our updates, checkpoint averaging and exact resumption."""

import logging
import math
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from copy import deepcopy
from itertools import islice
from pathlib import Path
from statistics import fmean
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np
import torch
from onmt.trainer import Trainer as OpenNMTTrainer
from onmt.utils import Statistics
from onmt.utils.loss import LossCompute
from sacrebleu import BLEU
from torch import Tensor, nn

from synmt.base.console import Progress, warn_of
from synmt.base.errors import DivergedError
from synmt.config.schema import Decoding
from synmt.models.model import Model
from synmt.models.tensors import load_own_pickle, save_pickle
from synmt.opennmt.auxiliary import Auxiliary
from synmt.opennmt.batches import Batch, Examples, Indices, TrainingBatches, validation_batches
from synmt.plugin.settings import FineTuning, Optimization, Training
from synmt.subwords.vocabulary import PADDING
from synmt.training.board import Board
from synmt.training.distributed import Team
from synmt.training.update import Updater
from synmt.verdicts.notes import DESTROYED_PARENT, auxiliary_loss_notes, inherited_notes, training_notes

log = logging.getLogger(__name__)

# One validation: `update`, `valid_loss`, and whatever else was measured.
Record = Mapping[str, float]

_UPDATES_BETWEEN_CHECKS = 10


class Trainer(OpenNMTTrainer):
    """`observe` is called by the leader at each validation, with the number of updates so far.
    With `pairs`, it trains on a random subset of that size."""

    def __init__(
        self,
        model: Model,
        settings: Optimization,
        auxiliary: Auxiliary | None,
        train: Examples,
        valid: Examples,
        seed: int,
        scratch: Path,
        team: Team,
        observe: Callable[[int], None] | None = None,
        pairs: int | None = None,
    ) -> None:
        self._model, self._settings, self._auxiliary = model, settings, auxiliary
        self._train, self._target_lengths = train, train.target.lengths().astype(np.int32)
        self._valid, self._team, self._observe = valid, team, observe
        # These depend on the seed and the parent's updates alone: a method and its control see the same batches.
        self._batches = TrainingBatches(train, settings, (seed, model.updates), pairs)
        self._updater = Updater(model.network, auxiliary, settings, team, (seed, model.updates))
        model.continue_optimizer(self._updater.optimizer)
        self._valid_batches = validation_batches(valid, settings.batch_tokens, team.device)
        self._valid_has_trees = valid.spans.keys() == train.spans.keys()
        self._checkpoints = Checkpoints(scratch)
        self._loss, self._tokens = torch.zeros((), dtype=torch.float64, device=team.device), 0  # since a validation
        self.history: list[Record] = []
        self._board: Board | None = None
        self._started = time.monotonic()
        loss = LossCompute(nn.CrossEntropyLoss(ignore_index=PADDING, reduction="sum"), model.network.generator)
        super().__init__(
            model.network,
            train_loss=loss,
            valid_loss=loss,
            scoring_preparator=SimpleNamespace(transforms=None),
            valid_scorers={},
            optim=self._updater.optimizer,
            norm_method="tokens",
            accum_count=[settings.accumulate],
            n_gpu=1,  # every rank knows all of an update's rows, so the loop needs to know of no other
            gpu_rank=0,
            earlystopper=_Patience(self._should_stop),
        )

    @property
    def updates(self) -> int:
        return self._updater.updates

    @property
    def seconds(self) -> float:
        """Of this attempt, and of earlier ones up to the checkpoint that it resumed from."""
        return time.monotonic() - self._started

    def run(self, board: Path | None = None) -> None:
        """Trains to the end, from the last checkpoint if there is one. Curves for TensorBoard go into `board`."""
        self._board = Board(board) if board and self._team.leads else None
        try:
            self._run()
        finally:
            if self._board:
                self._board.close()

    def _run(self) -> None:
        settings = self._settings
        log.info("%s parameters; an epoch is %s batches", f"{self._model.parameters:,}", f"{self._batches.per_epoch:,}")
        if self._team.leaders(self._checkpoints.exist()):
            self._resume()
        else:
            self.validate()
        self._progress = Progress(settings.updates, "updates", self.updates)
        if self.updates < settings.updates and not self._should_stop():
            rows = self._batches.starting_at(self.updates * settings.accumulate)
            self.train(rows, settings.updates, valid_iter=(), valid_steps=settings.validate_every)
        if self.history[-1]["update"] < self.updates:
            self.validate()
        if self.updates < settings.updates and out_of_patience(self.history, settings):
            log.info("stopped early: validation has not improved for `patience` validations")

    def _should_stop(self) -> bool:
        return out_of_patience(self.history, self._settings) or destroys_parent(self.history, self._settings)

    def finish(self, parent_notes: Sequence[str] = ()) -> dict[str, Any]:
        """For the leader: gives the model its averaged weights, and returns the run's figures."""
        chosen = chosen_updates(self.history, self._settings)
        self._updater.trained.load_state_dict(average(map(self._checkpoints.weights, chosen)))
        self._model.updates += self.updates
        valid_loss = self._valid_loss()
        log.info("averaged the checkpoints of updates %s: valid_loss %.3f", chosen, valid_loss)
        unigram_loss = self._unigram_loss() if isinstance(self._settings, Training) else None
        notes = inherited_notes(parent_notes) + training_notes(self.history, valid_loss, unigram_loss)
        if self.updates < self._settings.updates and destroys_parent(self.history, self._settings):
            notes.append(DESTROYED_PARENT)
        loss_ends = self._auxiliary_loss_ends()
        method_notes = self._auxiliary.notes() if self._auxiliary else []
        notes += method_notes or (auxiliary_loss_notes(*loss_ends) if loss_ends else [])
        warn_of(notes)
        return {
            "parameters": self._model.parameters,
            "training_parameters": sum(weights.numel() for weights in self._updater.trained.parameters()),
            "precision": "bfloat16" if self._updater.is_mixed else "float32",
            "pairs": self._batches.pairs,
            "updates": self.updates,
            "averaged": chosen,
            "valid_loss": round(valid_loss, 4),
            **({"second_loss": [round(loss, 4) for loss in loss_ends]} if loss_ends else {}),
            "notes": notes,
        }

    def _unigram_loss(self) -> float:
        """The entropy of the validation set's target tokens."""
        targets = torch.cat([batch["tgt"][:, 1:].flatten() for batch in self._valid_batches])
        counts = targets[targets != PADDING].bincount()
        return torch.special.entr(counts / counts.sum()).sum().item()

    def _auxiliary_loss_ends(self) -> tuple[float, float] | None:
        """The method's own loss at the first validation and at the last, if both measured it."""
        figure = (self._auxiliary and self._auxiliary.loss_figure) or "second_loss"
        first, last = self.history[0].get(figure), self.history[-1].get(figure)
        return None if first is None or last is None else (first, last)

    def _accum_batches(self, rows: Iterator[Indices]) -> Iterator[tuple[list[Batch], int]]:
        """Each update's batches and their target subwords, by which OpenNMT-py divides. A rank builds only its own."""
        while True:
            batches, normalization = [], 0
            for number, indices in enumerate(islice(rows, self._settings.accumulate)):
                is_own = number % self._team.size == self._team.rank
                batches.append(self._train.batch(indices, torch.device("cpu")) if is_own else {})
                subwords = int(self._target_lengths[indices].sum())
                normalization += subwords
                self._tokens += subwords + len(indices)  # the logged loss counts </s> too
            yield batches, normalization

    def _gradient_accumulation(self, batches: Sequence[Batch], normalization: int, *_statistics: Statistics) -> None:
        self._loss += self._updater.update(batches, normalization)
        if self.updates % _UPDATES_BETWEEN_CHECKS == 0:
            self._check_loss()
        self._progress.advance()

    def _check_loss(self) -> None:
        """The one place between two validations where the trainer waits for a GPU."""
        if not math.isfinite(loss := self._loss.item()):
            raise DivergedError(f"The loss is {loss} by update {self.updates}. Lower `learning_rate`.")

    def validate(self, *_iterator: object, **_options: object) -> None:
        self._check_loss()
        for counter in self._counters():
            counter.copy_(self._team.sum(counter) * self._team.leads)
        self.history.append(self._team.leaders(self._measure() if self._team.leads else {}))
        self._loss, self._tokens = torch.zeros_like(self._loss), 0
        if self._team.leads:
            state = {"optimizer": self.optim.state_dict(), "history": self.history, "seconds": self.seconds}
            keep = chosen_updates(self.history, self._settings)
            self._checkpoints.save(self.updates, self._updater.trained.state_dict(), state, keep)
            log.info(", ".join(f"{name} {round(value, 3)}" for name, value in self.history[-1].items()))
        if self._board:
            self._board.show(self.history)
        self.model.train()

    @torch.no_grad()
    def _valid_loss(self) -> float:
        network, total, tokens = self.model.eval(), 0.0, 0
        for batch in self._valid_batches:
            total += network.loss(batch).item()
            tokens += int(batch["tgt"][:, 1:].ne(PADDING).sum())
        return total / tokens

    @torch.no_grad()
    def _measure(self) -> Record:
        record = {"update": self.updates, "valid_loss": self._valid_loss()}
        if self.updates:
            record["train_loss"] = self._loss.item() / self._tokens
        if not isinstance(self._settings, Training) or (self.updates and self._settings.select_by == "bleu"):
            record["valid_bleu"] = greedy_bleu(self._model, self._valid)
        if self._auxiliary:
            record |= self._auxiliary.measure(self.updates)
            if not self._auxiliary.loss_figure and self._valid_has_trees:
                record |= self._measure_auxiliary_loss(self._auxiliary)
        if self._observe:
            self._observe(self.updates)
        return record

    def _measure_auxiliary_loss(self, auxiliary: Auxiliary) -> Record:
        state, losses = deepcopy(auxiliary.state_dict()), []
        with torch.enable_grad():  # as in training, since a loss may take gradients itself
            for batch in self._valid_batches:
                self.model.states(batch)
                # Always as at the last update, so that a schedule inside the loss does not look like progress.
                if (loss := auxiliary(batch, self._settings.updates - 1)) is not None:
                    losses.append(loss.item())
        auxiliary.load_state_dict(state)  # what it counts is training alone
        return {"second_loss": fmean(losses)} if losses else {}

    def _counters(self) -> list[torch.Tensor]:
        """The leader's hold the total at each validation; the others', only what they have counted since."""
        return [b for b in self._auxiliary.buffers() if not b.is_floating_point()] if self._auxiliary else []

    def _resume(self) -> None:
        state = self._checkpoints.state()
        self.optim.load_state_dict(state["optimizer"])
        self.history = state["history"]
        self._started -= state["seconds"]
        self._updater.trained.load_state_dict(self._checkpoints.weights(self.updates))
        for counter in self._counters():
            counter.mul_(self._team.leads)
        self.model.train()
        log.info("resuming after update %d", self.updates)


def greedy_bleu(model: Model, examples: Examples) -> float:
    """BLEU of greedy search on tokens: quick, for curves and for choosing checkpoints, never for a table."""
    decoding = Decoding(beam=1, max_length=int(examples.target.lengths().max()) + 10)
    found = [" ".join(model.tokens(ids)) for ids in model.search(examples, decoding)]
    wanted = [" ".join(model.tokens(ids)) for ids in examples.target.tolist()]
    return BLEU(tokenize="none", force=True).corpus_score(found, [wanted]).score


class _Patience(NamedTuple):
    """What OpenNMT-py's loop asks of an early stopper. Its own keeps state that a resumed run forgets."""

    has_stopped: Callable[[], bool]

    def __call__(self, _statistics: object, _step: int) -> None:
        pass


class Checkpoints:
    def __init__(self, folder: Path) -> None:
        self._folder, self._state = folder, folder / "resume.pt"

    def exist(self) -> bool:
        return self._state.exists()

    def save(self, update: int, weights: Mapping[str, Tensor], state: Mapping[str, Any], keep: Iterable[int]) -> None:
        """Whenever this is cut short, the last state that was written still has its weights."""
        save_pickle(weights, self._path(update))
        save_pickle(state, self._state)
        needed = {self._path(kept) for kept in (update, *keep)}
        for path in {*self._folder.glob("weights-*.pt"), *self._folder.glob(".*.pt.*")} - needed:
            path.unlink()

    def state(self) -> dict[str, Any]:
        return load_own_pickle(self._state)

    def weights(self, update: int) -> dict[str, Tensor]:
        return load_own_pickle(self._path(update))

    def _path(self, update: int) -> Path:
        return self._folder / f"weights-{update}.pt"


def _ranked(history: Sequence[Record], settings: Optimization) -> list[Record]:
    """The checkpoints, best first. The record of update 0 has none."""
    records = [record for record in history if record["update"]]
    if not isinstance(settings, Training):
        return records[::-1]
    if settings.select_by == "bleu":
        return sorted(records, key=lambda record: (-record["valid_bleu"], record["valid_loss"]))
    return sorted(records, key=lambda record: record["valid_loss"])


def chosen_updates(history: Sequence[Record], settings: Optimization) -> list[int]:
    return sorted(int(record["update"]) for record in _ranked(history, settings)[: settings.average])


def out_of_patience(history: Sequence[Record], settings: Optimization) -> bool:
    ranked = _ranked(history, settings)
    if not ranked or not isinstance(settings, Training) or settings.patience is None:
        return False
    return sum(record["update"] > ranked[0]["update"] for record in history) >= settings.patience


def destroys_parent(history: Sequence[Record], settings: Optimization) -> bool:
    """Whether a fine-tuning has lost too much at two validations in a row. One may be the dip of its warm-up."""
    if not isinstance(settings, FineTuning) or settings.max_bleu_drop is None or len(history) < 3:
        return False
    return all(record["valid_bleu"] < history[0]["valid_bleu"] - settings.max_bleu_drop for record in history[-2:])


def average(states: Iterable[Mapping[str, Tensor]]) -> dict[str, Tensor]:
    """The mean of the weights; of counters, the last value."""
    total: dict[str, Tensor] = {}
    count = 0
    for state in states:
        count += 1
        for name, value in state.items():
            total[name] = total.get(name, 0) + value.double() if value.is_floating_point() else value
    return {name: value / count if value.is_floating_point() else value for name, value in total.items()}
