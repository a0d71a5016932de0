"""OpenNMT-py's Transformer encoder, with scaled attention logits in its first layer."""

import math
from argparse import Namespace
from typing import Self

import torch
from onmt.encoders import register_encoder
from onmt.modules import Embeddings
from torch import Tensor, nn

from synmt.opennmt.fused_attention import PaddedEncoder
from synmt.subwords.vocabulary import PADDING

_REACH = 7  # further from its mean the density is below 1e-11, and soon a subnormal number, which is slow on a CPU


def parent_densities(word_numbers: Tensor, heads: Tensor, real: Tensor) -> Tensor:
    """D[i, j] = N(j; p_i, 1), where p_i is the mean position of i's parent. From three of (batch, length)."""
    positions = torch.arange(real.size(1), device=real.device, dtype=torch.float32)
    in_parent = (heads[:, :, None] == word_numbers[:, None]) & real[:, None]  # (batch, length, length)
    parents = (in_parent * positions).sum(-1) / in_parent.sum(-1).clamp(min=1)
    distances = (positions - parents[..., None]).abs().clamp(max=_REACH)
    return torch.exp(-(distances**2) / 2) / math.sqrt(2 * math.pi) * (distances < _REACH)


class ScaledSoftmax(nn.Module):
    """Takes the place of the softmax in OpenNMT-py's attention."""

    factors: Tensor  # set before each pass

    def forward(self, logits: Tensor) -> Tensor:
        """`logits` and `factors` are (batch, heads, length, length)."""
        return (logits * self.factors).softmax(-1)


@register_encoder("pascal")
class PascalEncoder(PaddedEncoder):
    """Embeds only the words. The other two columns of `src` say where each one's parent is."""

    @classmethod
    def from_opt(cls, opt: Namespace, embeddings: Embeddings) -> Self:
        """The stock encoder, with the first layer's softmax replaced."""
        encoder = super().from_opt(opt, embeddings)
        encoder.transformer[0].self_attn.softmax = ScaledSoftmax()
        encoder.parent_ignoring = opt.parent_ignoring
        encoder.register_buffer("is_scaled", torch.arange(opt.heads) < opt.parent_heads, persistent=False)
        return encoder

    def forward(self, src: Tensor, src_len: Tensor) -> tuple[Tensor, None, Tensor]:
        """The states (batch, length, size), no final state, and the lengths."""
        words, word_numbers, heads = src.unbind(-1)
        real = words.ne(PADDING)
        densities = parent_densities(word_numbers, heads, real)
        scaled = real[:, None]  # the logits of padding are masked already, and a factor of 0 would undo that
        if self.training and self.parent_ignoring:
            scaled = scaled & (torch.rand(*real.shape, 1, device=src.device) >= self.parent_ignoring)
        factors = torch.where(scaled[:, None] & self.is_scaled[:, None, None], densities[:, None], 1.0)
        self.transformer[0].self_attn.softmax.factors = factors
        return super().forward(src[..., :1], src_len)
