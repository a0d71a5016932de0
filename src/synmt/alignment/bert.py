"""Word alignment from multilingual BERT, which needs no training and gives the same links on every run."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from transformers import BertModel, BertTokenizerFast

from synmt.alignment.links import Link
from synmt.device import batch_for, explaining_memory

# As in Dou and Neubig (2021).
_LAYER = 8
_THRESHOLD = 1e-3

_POSITIONS = 512
_SORTED_AT_ONCE = 1024  # pairs
_SENTENCES_A_BATCH = 32

Words = Sequence[str]


class WordAlignment(NamedTuple):
    """Of one sentence pair."""

    weights: NDArray[np.float32]  # (source words, target words): soft links, from 0 to 1
    links: set[Link]


class _Subwords(NamedTuple):
    states: Tensor  # (subwords, size)
    words: Tensor  # (words, subwords): 1 where a subword is part of a word


class BertAligner:
    """Encodes each sentence by itself. Words past BERT's 512 positions get no link."""

    def __init__(self, folder: Path, device: torch.device | str = "cpu") -> None:
        # `transformers` takes a large vocabulary for Mistral's, and would warn of a fault that this one lacks.
        self._tokenizer = BertTokenizerFast.from_pretrained(folder, split_special_tokens=True, fix_mistral_regex=False)
        self._bert = BertModel.from_pretrained(
            folder, num_hidden_layers=_LAYER, add_pooling_layer=False, use_safetensors=True
        )
        self._bert.to(device).eval()

    def align(self, pairs: Iterable[tuple[Words, Words]]) -> Iterator[WordAlignment]:
        """One result for each pair of a source's and a target's words."""
        pairs = iter(pairs)
        while chunk := list(islice(pairs, _SORTED_AT_ONCE)):
            sources, targets = (self._encode(side) for side in zip(*chunk, strict=True))
            yield from map(_aligned, sources, targets)

    @torch.no_grad()
    @explaining_memory("set `word_aligner: eflomal`, which needs no GPU")
    def _encode(self, sentences: Sequence[Words]) -> list[_Subwords]:
        by_length, encoded = sorted(range(len(sentences)), key=lambda row: len(sentences[row])), {}
        at_once = batch_for(self._bert.device, _SENTENCES_A_BATCH)
        for start in range(0, len(by_length), at_once):
            rows = by_length[start : start + at_once]
            batch = self._tokenizer(
                [list(sentences[row]) or [""] for row in rows],
                is_split_into_words=True,
                padding=True,
                truncation=True,
                max_length=_POSITIONS,
                return_tensors="pt",
            )
            states = self._bert(**batch.to(self._bert.device)).last_hidden_state.cpu()
            for place, row in enumerate(rows):
                word_of = torch.tensor([-1 if word is None else word for word in batch.word_ids(place)])
                members = torch.arange(len(sentences[row]))[:, None] == word_of[word_of >= 0]
                encoded[row] = _Subwords(states[place, word_of >= 0], members.float())
        return [encoded[row] for row in range(len(sentences))]


def _aligned(source: _Subwords, target: _Subwords) -> WordAlignment:
    similarity = source.states @ target.states.T  # (source subwords, target subwords)
    forward, backward = similarity.softmax(1), similarity.softmax(0)
    weights = source.words @ (forward * backward).sqrt() @ target.words.T
    passing = ((forward > _THRESHOLD) & (backward > _THRESHOLD)).float()
    linked = (source.words @ passing @ target.words.T).nonzero().tolist()
    return WordAlignment(weights.clamp(max=1).numpy(), {(i, j) for i, j in linked})
