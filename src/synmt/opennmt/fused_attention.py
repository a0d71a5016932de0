"""OpenNMT-py's Transformer as it trains on a GPU: attention as one kernel, and an encoder that does not wait.

Its own `scaled-dot-flash` would be saved with the model, and applies attention dropout in evaluation too.
"""

from typing import Any

import torch
from onmt.encoders.transformer import TransformerEncoder
from onmt.modules import MultiHeadedAttention
from onmt.modules.multi_headed_attn import shape, unshape
from torch import Tensor, nn


class FusedAttention(MultiHeadedAttention):
    """It gives no attention weights while it trains, unless they are asked for with `return_attn`."""

    def forward(
        self, key: Tensor, value: Tensor, query: Tensor, mask: Tensor | None = None, **options: Any
    ) -> tuple[Tensor, Tensor | None]:
        """`mask` is true where a query must not attend."""
        if not self.training or options.get("return_attn"):
            return super().forward(key, value, query, mask, **options)
        context = nn.functional.scaled_dot_product_attention(
            shape(self.linear_query(query), self.dim_per_head),
            shape(self.linear_keys(key), self.dim_per_head),
            shape(self.linear_values(value), self.dim_per_head),
            attn_mask=None if mask is None else ~mask,
            dropout_p=self.dropout_p,
        )
        return self.final_linear(unshape(context)), None


class PaddedEncoder(TransformerEncoder):
    """The stock encoder, for a `src` that is as wide as its longest sentence. That one asks the GPU for the width."""

    def forward(self, src: Tensor, src_len: Tensor) -> tuple[Tensor, None, Tensor]:
        """The states (batch, length, size), no final state, and the lengths."""
        states, width = self.embeddings(src), src.size(1)
        is_padding = torch.arange(width, device=src.device) >= src_len[:, None]
        for layer in self.transformer:
            states = layer(states, is_padding[:, None, None].expand(-1, -1, width, -1))
        return self.layer_norm(states), None, src_len


def fuse_attention(network: nn.Module) -> None:
    """Swaps the stock modules. The kernel forms no logits for relative positions or another softmax."""
    for module in network.modules():
        if type(module) is TransformerEncoder:
            module.__class__ = PaddedEncoder
        is_stock = type(module) is MultiHeadedAttention and type(module.softmax) is nn.Softmax
        if is_stock and not module.max_relative_positions and not module.num_kv:
            module.__class__ = FusedAttention  # in place, since hooks and other modules may hold it
