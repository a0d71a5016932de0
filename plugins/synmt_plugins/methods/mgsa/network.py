"""OpenNMT-py's Transformer with MG-SA in its bottom encoder layer. The columns of `src` are words and `lex`."""

from argparse import Namespace
from typing import Self

from onmt.decoders import register_decoder
from onmt.decoders.transformer import TransformerDecoder
from onmt.encoders import register_encoder
from onmt.encoders.transformer import TransformerEncoder
from onmt.modules import Embeddings
from torch import Tensor

from synmt.subwords.vocabulary import PADDING
from synmt_plugins.methods.mgsa.attention import MultiGranularityAttention
from synmt_plugins.methods.mgsa.partitions import Partitions, ngram_partitions, tree_partitions


@register_encoder("mg-sa")
class MultiGranularityEncoder(TransformerEncoder):
    """Embeds only the words. The parse decides which of them form a phrase."""

    brackets: list[str]
    levels: int

    @classmethod
    def from_opt(cls, opt: Namespace, embeddings: Embeddings) -> Self:
        encoder = super().from_opt(opt, embeddings)
        encoder.brackets, encoder.levels = opt.brackets, opt.phrase_levels
        attention = MultiGranularityAttention(opt.enc_hid_size, opt.heads, opt.phrase_levels, opt.attention_dropout[0])
        encoder.transformer[0].self_attn = attention
        return encoder

    def partitions(self, src: Tensor, src_len: Tensor) -> Partitions:
        """The phrases of each level, from `src` of (batch, length, streams)."""
        words = src[:, : int(src_len.max()), 0]
        if not self.brackets:
            return ngram_partitions(words, self.levels)
        return tree_partitions(words, src[..., 1], self.embeddings.word_lut.num_embeddings, self.brackets, self.levels)

    def forward(self, src: Tensor, src_len: Tensor) -> tuple[Tensor, None, Tensor]:
        words = src[:, : int(src_len.max()), :1]
        bottom, *others = self.transformer
        states = self.embeddings(words)
        context = bottom.self_attn(bottom.layer_norm(states), self.partitions(src, src_len).phrases)
        states = bottom.feed_forward(states + bottom.dropout(context))
        for layer in others:
            states = layer(states, words[:, None, None, :, 0].eq(PADDING))
        return self.layer_norm(states), None, src_len


@register_decoder("mg-sa")
class WordDecoder(TransformerDecoder):
    """The stock decoder sizes its mask by `src`, which is as long as the longest parse. This one sees the words."""

    def init_state(self, src: Tensor, encoded: Tensor, final: None) -> None:
        super().init_state(src[:, : encoded.size(1), :1], encoded, final)
