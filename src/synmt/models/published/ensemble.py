"""An ensemble in Hugging Face's search: a rule that mixes the other networks' probabilities into each step's."""

import math
from collections.abc import Sequence
from typing import Any

from torch import Tensor
from transformers import LogitsProcessor

from synmt.models.cross_entropy import mixture
from synmt.models.published.network import PublishedNetwork


class Partners(LogitsProcessor):
    """For one call of `generate`, on the sources `src`. Each partner keeps its own cache."""

    def __init__(self, networks: Sequence[PublishedNetwork], src: Tensor, beam: int) -> None:
        self._networks = networks
        self._beam = beam
        self._encoded = [
            [part.repeat_interleave(beam, 0) for part in network.eval().encode(src)] for network in networks
        ]
        self._caches: list[Any] = [None] * len(networks)
        self._last_written: Tensor | None = None

    def __call__(self, written: Tensor, scores: Tensor) -> Tensor:
        """`written` is (sentences * beam, length). `scores` are logits in greedy search, and else log-probabilities."""
        self._follow_beams(written)
        by_network = [scores.log_softmax(-1) if self._beam == 1 else scores]
        for number, (network, (memory, mask)) in enumerate(zip(self._networks, self._encoded, strict=True)):
            step = network.model(
                attention_mask=mask,
                encoder_outputs=(memory,),
                decoder_input_ids=written[:, -1:],
                past_key_values=self._caches[number],
                use_cache=True,
            )
            self._caches[number] = step.past_key_values
            by_network.append(step.logits[:, -1].log_softmax(-1))
        if written.size(1) < len(self._networks[0].lead):  # the language tag is forced
            return scores
        return mixture(by_network).masked_fill(scores.isneginf(), -math.inf)

    def _follow_beams(self, written: Tensor) -> None:
        """The search does not say which beam each row continues, so that is found from the tokens."""
        before, self._last_written = self._last_written, written.clone()
        if before is None or self._beam == 1:
            return
        prefixes = written[:, :-1].unflatten(0, (-1, self._beam))  # (sentences, beam, length)
        continues = (prefixes[:, :, None] == before.unflatten(0, (-1, self._beam))[:, None]).all(-1)
        first_rows = written.new_tensor(range(0, len(written), self._beam))
        rows = (first_rows[:, None] + continues.int().argmax(-1)).flatten()
        for cache in self._caches:
            cache.reorder_cache(rows)
