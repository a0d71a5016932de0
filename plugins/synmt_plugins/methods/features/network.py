"""OpenNMT-py's Transformer encoder, with one embedding table for each column of `src`."""

from argparse import Namespace
from typing import Self

from onmt.encoders import register_encoder
from onmt.modules import Embeddings
from torch import nn

from synmt.opennmt.fused_attention import PaddedEncoder


@register_encoder("features")
class FeaturesEncoder(PaddedEncoder):
    """Its input is √d (E_word[w] + E_tag[t] + E_role[r]) + position."""

    @classmethod
    def from_opt(cls, opt: Namespace, embeddings: Embeddings) -> Self:
        """OpenNMT-py has built the words' table. It looks each further column up in the next table."""
        tables = embeddings.emb_luts
        for count in opt.feature_vocabulary_sizes:
            tables.append(nn.Embedding(count, opt.src_word_vec_size, embeddings.word_padding_idx))
        tables.merge = "sum"
        return super().from_opt(opt, embeddings)
