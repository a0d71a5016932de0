"""The interface of a model's network: its states and its loss, its search, and its files."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any, Literal

import numpy as np
import torch
from torch import Tensor, nn

from synmt.config.schema import Decoding
from synmt.device import batch_for
from synmt.evaluation.length_penalty import Hypothesis, best_first
from synmt.models.cross_entropy import IGNORED, cross_entropy, log_probabilities, mixture
from synmt.opennmt.batches import Batch, Examples, by_size
from synmt.opennmt.top_layer import Stack
from synmt.subwords.vocabulary import PADDING

_SCORED_TOKENS = 1024  # in one batch

Change = Callable[[Tensor], Tensor]


class Network(nn.Module):
    """It is called as OpenNMT-py's: `network(src, tgt, srclen)` gives the decoder's states and its attention."""

    generator: Any  # the output layer, with `weight`, `bias` and `in_features`
    has_unit_states = True  # whether the numbers in its top layers' states are of about size 1

    def states(self, batch: Batch) -> Tensor:
        """The decoder's states, (batch, target length, size), from which `generator` predicts each next token."""
        return self(batch["src"], batch["tgt"], batch["srclen"])[0]

    def loss(self, batch: Batch, smoothing: float = 0.0) -> Tensor:
        """Runs the network, and gives the cross-entropy summed over the batch's target tokens."""
        return cross_entropy(self.generator, self.states(batch), self.expected(batch["tgt"][:, 1:, 0]), smoothing)

    def expected(self, targets: Tensor) -> Tensor:
        """The output layer's row for each of these ids, and `IGNORED` for padding."""
        return targets.masked_fill(targets == PADDING, IGNORED)

    def halves(self) -> tuple[nn.Module, nn.Module]:
        """The encoder and the decoder."""
        raise NotImplementedError

    def word_tables(self) -> list[nn.Module]:
        """The modules that look up the embeddings of source and target tokens, each once."""
        raise NotImplementedError

    def changed_embeddings(self, source: Change, target: Change = lambda words: words) -> ExitStack:
        """Each side's word embeddings, (batch, length, size), pass through that function until the result is closed."""
        running = source  # both sides may look their tokens up in one module

        def start(change: Change, *_: object) -> None:
            nonlocal running
            running = change

        hooks = ExitStack()
        for half, change in zip(self.halves(), (source, target), strict=True):
            hooks.enter_context(half.register_forward_pre_hook(partial(start, change)))
        for table in self.word_tables():
            hooks.enter_context(table.register_forward_hook(lambda _table, _ids, words: running(words)))
        return hooks

    @torch.no_grad()
    def embedding_scale(self) -> float:
        """The mean length of a word's embedding. New embeddings are multiplied by it, so that they learn as fast as
        those of a Transformer whose words have a length of 1."""
        table = self.word_tables()[0]
        weights = table.get_parameter("weight")
        words = table(torch.arange(len(weights), device=weights.device))  # M2M-100's table scales its weights
        return words.norm(dim=-1).mean().item()

    def stack(self, name: Literal["encoder", "decoder"]) -> Stack:
        """A Transformer's parts, for `TopLayer` and `CrossAttention`."""
        raise NotImplementedError


class Model(ABC):
    """A network, with all that rebuilds it."""

    def __init__(self, network: Network, updates: int) -> None:
        self.network = network
        self.updates = updates  # that it has had so far
        self.partners: list[Network] = []  # in an ensemble, the other networks, which join in searching and scoring

    @property
    def parameters(self) -> int:
        """The number of weights. Shared ones count once."""
        return sum(weights.numel() for weights in self.network.parameters())

    @property
    def device(self) -> torch.device:
        return next(self.network.parameters()).device

    @abstractmethod
    def all_hypotheses(self, examples: Examples, decoding: Decoding) -> list[list[Hypothesis]]:
        """The hypotheses that beam search finishes for each sentence. A blank sentence gets a blank one."""

    def n_best(self, examples: Examples, decoding: Decoding) -> list[list[Hypothesis]]:
        """The same, with the best under the length penalty first."""
        return [best_first(found, decoding.penalty) for found in self.all_hypotheses(examples, decoding)]

    def search(self, examples: Examples, decoding: Decoding) -> list[list[int]]:
        """The ids of each sentence's best hypothesis."""
        return [found[0].ids for found in self.n_best(examples, decoding)]

    @torch.no_grad()
    def log_probabilities(self, examples: Examples) -> list[float]:
        """That of each pair's target with its end token. A blank source has only the blank translation."""
        found = np.where(examples.target.lengths() == 0, 0.0, -math.inf)
        sizes = np.max([examples.sizes(), *(stream.lengths() for stream in examples.streams)], axis=0)
        for indices in by_size(np.flatnonzero(examples.words.lengths()), sizes, batch_for(self.device, _SCORED_TOKENS)):
            batch = examples.batch(indices, self.device)
            targets = self.network.expected(batch["tgt"][:, 1:, 0])
            by_network = []
            for network in (self.network, *self.partners):
                by_network.append(log_probabilities(network.generator, network.eval().states(batch), targets))
            found[indices] = mixture(by_network).masked_fill(targets == IGNORED, 0).double().sum(1).tolist()
        return found.tolist()

    @abstractmethod
    def add_features(self, sizes: Sequence[int]) -> None:
        """Gives the encoder an embedding table of each size, for more columns of `src`. They start at zero, and are
        added to the words' embeddings."""

    @abstractmethod
    def tokens(self, ids: Sequence[int]) -> list[str]:
        """A target as the tokens on which validation BLEU is computed during training."""

    @abstractmethod
    def save(self, folder: Path) -> None:
        """Into a job's folder. It moves the network to the CPU."""

    @abstractmethod
    def export(self, folder: Path, decoding: Decoding) -> list[str]:
        """Into an export, as safetensors. Returns the model card's lines on using it with other tools."""

    def continue_optimizer(self, optimizer: Any) -> None:  # noqa: B027
        """Gives a new optimiser the state and the schedule of the model's earlier training, if it has kept them."""

    @torch.no_grad()
    def source_weights(self, examples: Examples, max_length: int) -> list[float]:
        """The mean weight on each encoder while the decoder reads the references, if it reports one as `sources`.

        Pairs over `max_length` are left out: reading one at once can take more memory than translating it.
        """
        sizes = examples.sizes()
        usable = examples.whole_pairs() & (sizes <= max_length)
        weights = []
        for indices in by_size(np.flatnonzero(usable), sizes, 512):
            batch = examples.batch(indices, self.device)
            attention = self.network.eval()(batch["src"], batch["tgt"], batch["srclen"])[1]
            if "sources" not in attention:
                return []
            weights.append(attention["sources"][batch["tgt"][:, 1:, 0].ne(PADDING)])  # (tokens, encoders)
        return torch.cat(weights).mean(0).tolist() if weights else []
