"""A model that aligns spans, and what it makes of a set's sentences."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch

from synmt.base.errors import SynmtError, check_format
from synmt.models.model import Model
from synmt.models.tensors import load_own_pickle
from synmt.opennmt.auxiliary import FORMAT, Auxiliary, Setup
from synmt.opennmt.batches import Batch, Examples, Indices, by_size
from synmt.plugin.method import Method

# Alignment is measured on a set's first sentences.
_SENTENCES = 2000
_TIE = 1e-7


@dataclass(frozen=True)
class Aligner:
    """A network with the auxiliary objective that scores its span pairs."""

    model: Model
    auxiliary: Auxiliary

    @classmethod
    def load(cls, method: Method[Any], model: Model, path: Path, state: str = "state") -> "Aligner":
        """With the parent's model and the state `initial`, it is the aligner before any fine-tuning."""
        saved = load_own_pickle(path)
        check_format(path, saved["format"], FORMAT)
        auxiliary = method.auxiliary(Setup(model.network.eval(), saved["labels"], [], model.device))
        if auxiliary is None:
            raise SynmtError(f"{type(method).__name__} sets `aligns_spans`, but has no auxiliary objective.")
        auxiliary.load_state_dict(saved[state])
        return cls(model, auxiliary.eval())

    @torch.no_grad()
    def choices(self, examples: Examples, update: int) -> list[dict[str, list[list[int]]]]:
        """For each sentence: `best`, each source span's top target spans, and `confident`, pairs of the two."""
        count = min(len(examples.target), _SENTENCES)
        sources = examples.spans["source_spans"].lengths()[:count] // 3  # the number of spans in each sentence
        targets = examples.spans["target_spans"].lengths()[:count] // 3
        found: list[dict[str, list[list[int]]]] = [{"best": [], "confident": []} for _ in range(count)]
        for rows in by_size(np.flatnonzero(sources * targets), examples.sizes(), 1024):
            scores, confident = self.auxiliary.align(self._run(examples, rows), update)
            scores, confident = scores.cpu(), confident.cpu()
            for place, row in enumerate(rows):
                unpadded = scores[place, : sources[row], : targets[row]]
                ties = unpadded >= unpadded.max(-1, keepdim=True).values - _TIE
                found[row] = {
                    "best": [tied.nonzero()[:, 0].tolist() for tied in ties],
                    "confident": confident[place].nonzero().tolist(),
                }
        return found

    @torch.no_grad()
    def scores(self, examples: Examples, row: int, update: int) -> dict[str, Any]:
        """One sentence pair's `scores` and `confident` pairs, and its scores under other settings as `variants`."""
        batch = self._run(examples, np.array([row]))
        scores, confident = self.auxiliary.align(batch, update)
        variants = {name: other[0].tolist() for name, other in self.auxiliary.score_variants(batch).items()}
        return {"scores": scores[0].tolist(), "confident": confident[0].nonzero().tolist(), "variants": variants}

    def _run(self, examples: Examples, rows: Indices) -> Batch:
        batch = examples.batch(rows, self.model.device)
        self.model.network.states(batch)
        return batch
