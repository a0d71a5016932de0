"""OpenNMT-py's beam search over a set's arrays."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from onmt.translate import BeamSearch, GNMTGlobalScorer
from torch import Tensor

from synmt.base.console import Progress
from synmt.config.schema import Decoding
from synmt.device import batch_for, explaining_memory
from synmt.evaluation.length_penalty import BLANK, Hypothesis
from synmt.models.cross_entropy import mixture
from synmt.opennmt.batches import Batch, Examples, by_size
from synmt.subwords.vocabulary import END, PADDING, POSITIONS, START, UNKNOWN

BATCH_TOKENS = 2048
_RULED_OUT = -60_000  # OpenNMT-py gives a beam that has ended, or has a banned token, a log-probability below this
_NO_PENALTY = GNMTGlobalScorer(0.0, 0.0, None, None)


class _Beams(BeamSearch):
    """Searches a sentence until its top beam ends and as many hypotheses have ended as there are beams.

    The beams that go on all have one length, so a length penalty changes nothing until the search is over.
    """

    def __init__(self, beam: int, sentences: int, limit: int) -> None:
        super().__init__(
            beam,
            sentences,
            pad=PADDING,
            bos=START,
            eos=END,
            unk=UNKNOWN,
            start=START,
            n_best=beam,
            global_scorer=_NO_PENALTY,
            min_length=0,
            max_length=min(limit, POSITIONS),
            return_attention=False,
            block_ngram_repeat=0,
            exclusion_tokens=set(),
            stepwise_penalty=False,
            ratio=0.0,
            ban_unk_token=True,
        )
        self.found: list[list[Hypothesis]] = [[] for _ in range(sentences)]

    def beams_non_finished(self, row: int, scores: list[list[float]], tokens: Tensor, _: Any, length: int) -> bool:
        """Keeps the hypotheses of one sentence that have just ended, and says whether its search goes on.

        `tokens` is (sentences, beams, length), and `length` counts the start and the end token.
        """
        has_ended = self.is_finished_list[row]
        if not any(has_ended):
            return True
        found = self.found[self.batch_offset[row]]
        for beam, score in enumerate(scores[row]):
            if has_ended[beam] and score > _RULED_OUT:
                ids = [number for number in tokens[row, beam, 1:].tolist() if number != END]
                found.append(Hypothesis(ids, score, length))
        return not (has_ended[0] and len(found) >= self.beam_size)


@torch.no_grad()
@explaining_memory("lower `decoding.beam` or `decoding.max_length`")
def beam_search(networks: Sequence[Any], examples: Examples, decoding: Decoding) -> list[list[Hypothesis]]:
    """Every hypothesis that the search finishes for each sentence. A blank sentence gets a blank one."""
    device = next(networks[0].parameters()).device
    sizes = np.max([stream.lengths() for stream in examples.streams], axis=0)
    found = [[BLANK] for _ in sizes]
    progress = Progress(len(sizes), "sentences")
    for limit, rows in decoding.rows_by_limit(examples.words.lengths()).items():
        for indices in by_size(np.array(rows), sizes, batch_for(device, BATCH_TOKENS)):
            beams = _Beams(decoding.beam, len(indices), limit)
            _search(networks, examples.source_batch(indices, device), beams)
            for index, hypotheses in zip(indices, beams.found, strict=True):
                found[index] = hypotheses or [BLANK]  # a model that has diverged may rule out all
            progress.advance(len(indices))
    return found


def _search(networks: Sequence[Any], batch: Batch, beams: _Beams) -> None:
    """One batch. Several networks are an ensemble, in which each keeps its own memory and its decoder's state."""
    memories = []
    for network in networks:
        memory, final_state, lengths = network.eval().encoder(batch["src"], batch["srclen"])
        network.decoder.init_state(batch["src"], memory, final_state)
        for_each_beam, memory, _ = beams.initialize(memory, lengths)
        network.decoder.map_state(for_each_beam)
        memories.append(memory)

    for step in range(beams.max_length):
        last_tokens = beams.current_predictions.view(-1, 1, 1)
        by_network = []
        for network, memory in zip(networks, memories, strict=True):
            states, _ = network.decoder(last_tokens, memory, src_len=beams.src_len, step=step, return_attn=False)
            by_network.append(network.generator(states.squeeze(1)).log_softmax(-1))
        beams.advance(mixture(by_network), None)
        any_ended = any(map(any, beams.is_finished_list))
        if any_ended:
            beams.update_finished()
            if beams.done:
                return
            memories = [_rows(memory, beams.select_indices) for memory in memories]
        if any_ended or beams.beam_size > 1:
            for network in networks:
                network.decoder.map_state(lambda state, dim: state[beams.select_indices])


def _rows(memory: Tensor | tuple[Tensor, ...], rows: Tensor) -> Tensor | tuple[Tensor, ...]:
    return tuple(part[rows] for part in memory) if isinstance(memory, tuple) else memory[rows]
