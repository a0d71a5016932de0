"""The encoders and the decoder, registered with OpenNMT-py. Each feature column of `src` is one source."""

import math
from argparse import Namespace
from collections.abc import Callable, Sequence
from typing import Any

import torch
from onmt.decoders import DecoderBase, register_decoder
from onmt.encoders import EncoderBase, register_encoder
from onmt.modules import Embeddings
from torch import Tensor, nn

from synmt_plugins.methods.multisource.attention import HierarchicalAttention, Memory


def _embed(embeddings: Embeddings, tokens: Tensor) -> Tensor:
    # The tables start as small as an output layer needs. Fed to a GRU at that scale, attention learns late.
    return embeddings(tokens) * math.sqrt(embeddings.embedding_size)


class BidirectionalEncoder(nn.Module):
    """Reverses each sentence within its own length, which on a CPU is faster than packing the batch."""

    def __init__(self, embeddings: Embeddings, size: int) -> None:
        super().__init__()
        self.embeddings = embeddings
        self.forwards = nn.GRU(embeddings.embedding_size, size // 2, batch_first=True)
        self.backwards = nn.GRU(embeddings.embedding_size, size // 2, batch_first=True)

    def forward(self, tokens: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The states (batch, length, size), their mask, and the final state (batch, size)."""
        lengths = tokens.ne(self.embeddings.word_padding_idx).sum(1, keepdim=True)
        positions = torch.arange(int(lengths.max()), device=tokens.device)
        mask = positions < lengths
        reverse = torch.where(mask, lengths - 1 - positions, positions)[..., None]
        embedded = _embed(self.embeddings, tokens[:, : len(positions), None])
        rightward = self.forwards(embedded)[0]
        leftward = _gather(self.backwards(_gather(embedded, reverse))[0], reverse)
        final = torch.cat([_gather(rightward, reverse[:, :1])[:, 0], leftward[:, 0]], dim=-1)
        return torch.cat([rightward, leftward], dim=-1), mask, final


def _gather(states: Tensor, positions: Tensor) -> Tensor:
    return states.gather(1, positions.expand(-1, -1, states.size(-1)))


@register_encoder("multisource")
class MultiSourceEncoder(EncoderBase):
    def __init__(self, encoders: Sequence[BidirectionalEncoder]) -> None:
        super().__init__()
        self.encoders = nn.ModuleList(encoders)

    @classmethod
    def from_opt(cls, opt: Namespace, embeddings: Embeddings) -> "MultiSourceEncoder":
        others = [
            Embeddings(opt.src_word_vec_size, size, embeddings.word_padding_idx, dropout=opt.dropout[0])
            for size in opt.source_vocabulary_sizes[1:]
        ]
        return cls([BidirectionalEncoder(table, opt.enc_hid_size) for table in (embeddings, *others)])

    def forward(self, src: Tensor, src_len: Tensor) -> tuple[tuple[Tensor, ...], Tensor, Tensor]:
        """The first result is one flat tuple, states then masks, which beam search can tile and reorder."""
        outputs = [encoder(tokens) for encoder, tokens in zip(self.encoders, src.unbind(-1), strict=True)]
        states, masks, finals = zip(*outputs, strict=True)
        return (*states, *masks), torch.cat(finals, dim=-1), src_len


@register_decoder("multisource")
class MultiSourceDecoder(DecoderBase):
    def __init__(self, embeddings: Embeddings, size: int, sources: int, dropout: float) -> None:
        super().__init__()
        self.embeddings = embeddings
        self.bridge = nn.Linear(sources * size, size)
        self.rnn = nn.GRU(embeddings.embedding_size, size, batch_first=True)
        self.attention = HierarchicalAttention(size, [size] * sources, size)
        # Not the usual tanh: under tied embeddings it saturates on word frequencies, and learning stalls.
        self.output = nn.Sequential(nn.Linear(2 * size, size), nn.LayerNorm(size), nn.Dropout(dropout))
        self.state: dict[str, Any] = {}

    @classmethod
    def from_opt(cls, opt: Namespace, embeddings: Embeddings) -> "MultiSourceDecoder":
        return cls(embeddings, opt.dec_hid_size, len(opt.source_vocabulary_sizes), opt.dropout[0])

    def init_state(self, _src: Tensor, encoded: Sequence[Tensor], finals: Tensor) -> None:
        memories = self.attention.remember(*_halves(encoded))
        self.state = {"hidden": self.bridge(finals), "keys": [memory.keys for memory in memories]}

    def map_state(self, reorder: Callable[[Tensor, int], Tensor]) -> None:
        self.state = {"hidden": reorder(self.state["hidden"], 0), "keys": [reorder(k, 0) for k in self.state["keys"]]}

    def forward(self, tgt: Tensor, encoded: Sequence[Tensor], **_options: Any) -> tuple[Tensor, dict[str, Tensor]]:
        states, _ = self.rnn(_embed(self.embeddings, tgt), self.state["hidden"][None])
        self.state["hidden"] = states[:, -1]
        values, masks = _halves(encoded)
        attended = self.attention(states, list(map(Memory, values, self.state["keys"], masks)))
        output = self.output(torch.cat([states, attended.context], dim=-1))
        return output, {"std": attended.alphas[0], "sources": attended.beta}


def _halves(encoded: Sequence[Tensor]) -> tuple[Sequence[Tensor], Sequence[Tensor]]:
    return encoded[: len(encoded) // 2], encoded[len(encoded) // 2 :]
