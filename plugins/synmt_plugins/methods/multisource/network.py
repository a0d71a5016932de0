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

from synmt.opennmt.batches import upload
from synmt_plugins.methods.multisource.attention import Attended, HierarchicalAttention, Memory
from synmt_plugins.methods.multisource.recurrence import run_grus


def _embed(embeddings: Embeddings, tokens: Tensor) -> Tensor:
    # The tables start as small as an output layer needs. Fed to a GRU at that scale, attention learns late.
    return embeddings(tokens) * math.sqrt(embeddings.embedding_size)


class BidirectionalEncoder(nn.Module):
    """A GRU in each direction over one source."""

    def __init__(self, embeddings: Embeddings, size: int) -> None:
        super().__init__()
        self.embeddings = embeddings
        self.forwards = nn.GRU(embeddings.embedding_size, size // 2, batch_first=True)
        self.backwards = nn.GRU(embeddings.embedding_size, size // 2, batch_first=True)

    def forward(self, tokens: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The states (batch, length, size), their mask, and the final state (batch, size)."""
        lengths = tokens.ne(self.embeddings.word_padding_idx).sum(1, keepdim=True)
        layout, sizes = _packed_layout(lengths.cpu(), tokens.size(1))  # a GPU waits here, for cuDNN's `sizes`
        layout = upload(layout, tokens.device)

        packed_tokens = _rows(tokens.flatten(), layout["places"])
        embedded = _embed(self.embeddings, packed_tokens[None, :, None])[0]  # (rows, embedding size)
        initial = embedded.new_zeros(2, len(tokens), self.forwards.hidden_size)
        packed = run_grus([self.forwards, self.backwards], _rows(embedded, layout["inputs"]), sizes, initial)

        packed = packed.flatten(0, 1)  # the rows of one direction, and then those of the other
        return _rows(packed, layout["states"]).flatten(2), layout["mask"], _rows(packed, layout["final"]).flatten(1)


def _packed_layout(lengths: Tensor, width: int) -> tuple[dict[str, Tensor], list[int]]:
    """The GRUs read packed rows: step 0 of every sentence, then step 1, and so on, the longest sentence first.
    From the lengths, (batch, 1), this gives the indices that pack and unpack, and the sentences at each step."""
    positions = torch.arange(int(lengths.max()))
    mask = positions < lengths
    order = lengths[:, 0].argsort(descending=True, stable=True)
    sizes = mask.sum(0)
    step_starts, ranks = sizes.cumsum(0) - sizes, order.argsort()[:, None]
    steps = positions.minimum(lengths - 1)  # padding repeats the last token
    rightward = step_starts[steps] + ranks  # (batch, length): each token's row, in each direction
    leftward = step_starts[lengths - 1 - steps] + ranks
    is_real = mask[order].T
    mirrored = leftward[order].T[is_real]  # (rows,): the row of the token that is as far from the other end
    rows = len(mirrored)
    layout = {
        "mask": mask,
        "places": (order * width + positions[:, None])[is_real],  # (rows,): each row's place among the batch's tokens
        "inputs": torch.stack([torch.arange(rows), mirrored]),  # (2, rows): what each direction reads
        "states": torch.stack([rightward, rows + leftward], dim=-1),  # (batch, length, 2): each token's two rows
        "final": torch.stack([leftward[:, 0], rows + leftward[:, 0]], dim=-1),  # (batch, 2): each sentence's last
    }
    return layout, sizes.tolist()


def _rows(table: Tensor, indices: Tensor) -> Tensor:
    return table.index_select(0, indices.flatten()).unflatten(0, indices.shape)


@register_encoder("multisource")
class MultiSourceEncoder(EncoderBase):
    """One encoder for each source."""

    def __init__(self, encoders: Sequence[BidirectionalEncoder]) -> None:
        super().__init__()
        self.encoders = nn.ModuleList(encoders)

    @classmethod
    def from_opt(cls, opt: Namespace, embeddings: Embeddings) -> "MultiSourceEncoder":
        """OpenNMT-py builds the first source's embeddings, and the others' are built here."""
        tables = [embeddings]
        for size in opt.source_vocabulary_sizes[1:]:
            tables.append(Embeddings(opt.src_word_vec_size, size, embeddings.word_padding_idx, dropout=opt.dropout[0]))
        return cls([BidirectionalEncoder(table, opt.enc_hid_size) for table in tables])

    def forward(self, src: Tensor, src_len: Tensor) -> tuple[tuple[Tensor, ...], Tensor, Tensor]:
        """All states and then all masks, in one flat tuple that beam search can reorder; the final states; lengths."""
        outputs = [encoder(tokens) for encoder, tokens in zip(self.encoders, src.unbind(-1), strict=True)]
        states, masks, finals = zip(*outputs, strict=True)
        return (*states, *masks), torch.cat(finals, dim=-1), src_len


@register_decoder("multisource")
class MultiSourceDecoder(DecoderBase):
    """A GRU, and hierarchical attention over the sources. With input feeding, the GRU also reads the last context."""

    def __init__(
        self, embeddings: Embeddings, size: int, sources: int, dropout: float, input_feeding: bool = False
    ) -> None:
        super().__init__()
        self.embeddings = embeddings
        self.input_feeding = input_feeding
        self.bridge = nn.Linear(sources * size, size)
        self.rnn: Any = (
            nn.GRUCell(embeddings.embedding_size + size, size)
            if input_feeding
            else nn.GRU(embeddings.embedding_size, size, batch_first=True)
        )
        self.attention = HierarchicalAttention(size, [size] * sources, size)
        # Not the usual tanh: under tied embeddings it saturates on word frequencies, and learning stalls.
        self.output = nn.Sequential(nn.Linear(2 * size, size), nn.LayerNorm(size), nn.Dropout(dropout))
        self.state: dict[str, Any] = {}

    @classmethod
    def from_opt(cls, opt: Namespace, embeddings: Embeddings) -> "MultiSourceDecoder":
        """The decoder that OpenNMT-py's options describe."""
        return cls(embeddings, opt.dec_hid_size, len(opt.source_vocabulary_sizes), opt.dropout[0], opt.feeds_context)

    def init_state(self, _src: Tensor, encoded: Sequence[Tensor], finals: Tensor) -> None:
        """Starts the GRU from the encoders' final states, and computes attention's keys once."""
        memories = self.attention.remember(*_halves(encoded))
        self.state = {"hidden": self.bridge(finals), "keys": [memory.keys for memory in memories]}
        if self.input_feeding:
            self.state["context"] = torch.zeros_like(self.state["hidden"])

    def map_state(self, reorder: Callable[[Tensor, int], Tensor]) -> None:
        """For beam search, which repeats and reorders the sentences."""
        self.state["hidden"] = reorder(self.state["hidden"], 0)
        self.state["keys"] = [reorder(keys, 0) for keys in self.state["keys"]]
        if self.input_feeding:
            self.state["context"] = reorder(self.state["context"], 0)

    def forward(self, tgt: Tensor, encoded: Sequence[Tensor], **_options: Any) -> tuple[Tensor, dict[str, Tensor]]:
        """The output states (batch, steps, size), and the attention within the first source and over the sources."""
        values, masks = _halves(encoded)
        memories = list(map(Memory, values, self.state["keys"], masks))
        states, attended = self._step_by_step(tgt, memories) if self.input_feeding else self._at_once(tgt, memories)
        output = self.output(torch.cat([states, attended.context], dim=-1))
        return output, {"std": attended.alphas[0], "sources": attended.beta}

    def _at_once(self, tgt: Tensor, memories: Sequence[Memory]) -> tuple[Tensor, Attended]:
        """s_t = GRU(y_t, s_t-1). No state depends on attention, so all steps attend together."""
        batch, steps, _ = tgt.shape
        inputs = _embed(self.embeddings, tgt.transpose(0, 1)).flatten(0, 1)
        packed = run_grus([self.rnn], inputs[None], [batch] * steps, self.state["hidden"][None])
        states = packed.view(steps, batch, -1).transpose(0, 1).contiguous()
        self.state["hidden"] = states[:, -1]
        return states, self.attention(states, memories)

    def _step_by_step(self, tgt: Tensor, memories: Sequence[Memory]) -> tuple[Tensor, Attended]:
        """s_t = GRU([y_t ; context_t-1], s_t-1), from a context of zeros."""
        hidden, context = self.state["hidden"], self.state["context"]  # each (batch, size)
        states, steps = [], []
        for word in _embed(self.embeddings, tgt).unbind(1):
            with torch.autocast(word.device.type, enabled=False):  # as in `run_grus`
                hidden = self.rnn(torch.cat([word, context.to(word.dtype)], dim=-1), hidden.to(word.dtype))
            attended = self.attention(hidden[:, None], memories)
            context = attended.context[:, 0]
            states.append(hidden)
            steps.append(attended)
        self.state["hidden"], self.state["context"] = hidden, context
        contexts, alphas, betas = zip(*steps, strict=True)
        alphas_by_source = [torch.cat(of_source, dim=1) for of_source in zip(*alphas, strict=True)]
        return torch.stack(states, dim=1), Attended(
            torch.cat(contexts, dim=1), alphas_by_source, torch.cat(betas, dim=1)
        )


def _halves(encoded: Sequence[Tensor]) -> tuple[Sequence[Tensor], Sequence[Tensor]]:
    return encoded[: len(encoded) // 2], encoded[len(encoded) // 2 :]
