"""Two stock Transformer encoders, and the stock decoder with attention to both. Each column of `src` is a source."""

from argparse import Namespace
from collections.abc import Callable, Sequence
from typing import Any, Self

import torch
from onmt.decoders import register_decoder
from onmt.decoders.transformer import TransformerDecoder
from onmt.encoders import EncoderBase, register_encoder
from onmt.encoders.transformer import TransformerEncoder
from onmt.modules import Embeddings, MultiHeadedAttention
from onmt.modules.embeddings import SequenceTooLongError
from torch import Tensor, nn

from synmt.plugin import SynmtError
from synmt.subwords.vocabulary import PADDING
from synmt_plugins.methods.multisource_transformer.attention import SourceAttention

# Both sources' states (batch, length, size), and then their padding (batch, length). Beam search reorders a flat tuple.
Encoded = tuple[Tensor, ...]


@register_encoder("multisource-transformer")
class TwoEncoders(EncoderBase):
    """They share no parameter. The first has the decoder's embeddings, as in the plain Transformer."""

    def __init__(self, encoders: Sequence[TransformerEncoder]) -> None:
        super().__init__()
        self.encoders = nn.ModuleList(encoders)

    @classmethod
    def from_opt(cls, opt: Namespace, embeddings: Embeddings) -> Self:
        """OpenNMT-py builds the first source's embeddings, and the second's are built here."""
        size, count = opt.src_word_vec_size, opt.second_vocabulary_size
        second = Embeddings(size, count, PADDING, position_encoding=opt.position_encoding, dropout=opt.dropout[0])
        return cls([TransformerEncoder.from_opt(opt, table) for table in (embeddings, second)])

    def forward(self, src: Tensor, src_len: Tensor) -> tuple[Encoded, None, Tensor]:
        """What the decoder attends to, no final state, and the first source's lengths."""
        memories, paddings = [], []
        for encoder, tokens in zip(self.encoders, src.unbind(-1), strict=True):
            lengths = tokens.ne(PADDING).sum(1)
            tokens = tokens[:, : int(lengths.max())]  # `src` is as long as the longer source
            try:
                memories.append(encoder(tokens[..., None], lengths)[0])
            except SequenceTooLongError:
                raise SynmtError(
                    f"A sentence or its parse has {tokens.size(1):,} tokens, which is over the Transformer's position "
                    "limit. Give one sentence per line."
                ) from None
            paddings.append(tokens.eq(PADDING))
        return (*memories, *paddings), None, src_len


class HierarchicalAttention(nn.Module):
    """Takes the place of a decoder layer's cross-attention: it attends within each source, and then over the two."""

    # OpenNMT-py's decoder looks for keys to reorder here. They are in the caches of `within`.
    layer_cache = False, {"keys": torch.empty(0)}
    source_weights: Tensor  # of the last pass: (batch, steps, sources), the mean over heads

    def __init__(self, size: int, heads: int, dropout: float) -> None:
        super().__init__()
        self.within = nn.ModuleList(MultiHeadedAttention(heads, size, dropout, attn_type="context") for _ in range(2))
        self.across = SourceAttention(size, heads)

    def forward(self, encoded: Encoded, _values: Encoded, states: Tensor, **_options: Any) -> tuple[Tensor, None]:
        """The context (batch, steps, size) of the decoder's `states`, and no weights over positions."""
        contexts = []
        for attention, memory, padding in zip(self.within, encoded[:2], encoded[2:], strict=True):
            contexts.append(attention(memory, memory, states, mask=padding[:, None, None])[0])
        context, beta = self.across(states, torch.stack(contexts))
        self.source_weights = beta.detach().mean(-1).permute(1, 2, 0)
        return context, None


@register_decoder("multisource-transformer")
class TwoSourceDecoder(TransformerDecoder):
    """The stock decoder hands the encoders' output to each layer's cross-attention as it is."""

    @classmethod
    def from_opt(cls, opt: Namespace, embeddings: Embeddings) -> Self:
        """The stock decoder, with each layer's cross-attention replaced."""
        decoder = super().from_opt(opt, embeddings)
        for layer in decoder.transformer_layers:
            layer.context_attn = HierarchicalAttention(opt.dec_hid_size, opt.heads, opt.attention_dropout[0])
        return decoder

    def init_state(self, src: Tensor, encoded: Encoded, final: None) -> None:
        """Forgets the keys and values of the batch before."""
        super().init_state(src, encoded, final)
        self._empty_caches(active=False)

    def map_state(self, reorder: Callable[[Tensor, int], Tensor]) -> None:
        """For beam search, which repeats and reorders the sentences."""
        super().map_state(reorder)
        for attention in self._attentions():
            active, cache = attention.layer_cache
            if active:
                attention.layer_cache = active, {name: reorder(tensor, 0) for name, tensor in cache.items()}

    def forward(self, tgt: Tensor, encoded: Encoded, **options: Any) -> tuple[Tensor, dict[str, Tensor]]:
        """The output states (batch, steps, size), and the attention over the sources, as a mean over layers."""
        states, _ = super().forward(tgt, encoded, **options)
        weights = [layer.context_attn.source_weights for layer in self.transformer_layers]
        return states, {"sources": torch.stack(weights).mean(0)}

    def _init_cache(self, encoded: Encoded) -> None:
        """OpenNMT-py calls this at the first step of a search."""
        super()._init_cache(encoded[0])
        self._empty_caches(active=True)

    def _empty_caches(self, active: bool) -> None:
        for attention in self._attentions():
            attention.layer_cache = active, {"keys": torch.empty(0), "values": torch.empty(0)}

    def _attentions(self) -> list[MultiHeadedAttention]:
        return [attention for layer in self.transformer_layers for attention in layer.context_attn.within]
