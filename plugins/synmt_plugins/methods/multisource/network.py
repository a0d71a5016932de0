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
from synmt_plugins.methods.multisource.recurrence import run_grus


def _embed(embeddings: Embeddings, tokens: Tensor) -> Tensor:
    # The tables start as small as an output layer needs. Fed to a GRU at that scale, attention learns late.
    return embeddings(tokens) * math.sqrt(embeddings.embedding_size)


class BidirectionalEncoder(nn.Module):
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
        sizes = mask.sum(0)
        # (batch, length): each token's row once packed, step by step with the longest sentence first.
        starts, order = sizes.cumsum(0) - sizes, lengths[:, 0].argsort(descending=True, stable=True)
        ranks, inside = order.argsort()[:, None], positions.minimum(lengths - 1)
        rightward, leftward = starts[inside] + ranks, starts[lengths - 1 - inside] + ranks
        real = mask[order].T
        embedded = _embed(self.embeddings, tokens[order, : len(positions)].T[real][None, :, None])[0]
        inputs = torch.stack([embedded, _rows(embedded, leftward[order].T[real])])
        initial = embedded.new_zeros(2, len(tokens), self.forwards.hidden_size)
        right, left = run_grus([self.forwards, self.backwards], inputs, sizes.tolist(), initial)
        states = torch.cat([_rows(right, rightward), _rows(left, leftward)], dim=-1)
        return states, mask, torch.cat([_rows(side, leftward[:, 0]) for side in (right, left)], dim=-1)


def _rows(table: Tensor, indices: Tensor) -> Tensor:
    return table.index_select(0, indices.flatten()).unflatten(0, indices.shape)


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
        self.attention = HierarchicalAttention(size, [size] * sources, size, written_out=True)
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
        batch, steps, _ = tgt.shape
        inputs = _embed(self.embeddings, tgt.transpose(0, 1)).flatten(0, 1)
        packed = run_grus([self.rnn], inputs[None], [batch] * steps, self.state["hidden"][None])
        states = packed.view(steps, batch, -1).transpose(0, 1).contiguous()
        self.state["hidden"] = states[:, -1]
        values, masks = _halves(encoded)
        attended = self.attention(states, list(map(Memory, values, self.state["keys"], masks)))
        output = self.output(torch.cat([states, attended.context], dim=-1))
        return output, {"std": attended.alphas[0], "sources": attended.beta}


def _halves(encoded: Sequence[Tensor]) -> tuple[Sequence[Tensor], Sequence[Tensor]]:
    return encoded[: len(encoded) // 2], encoded[len(encoded) // 2 :]
