"""OpenNMT-py's attention as one kernel, for training on a GPU.

Its own `scaled-dot-flash` would be saved with the model, and applies attention dropout in evaluation too.
"""

from typing import Any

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


def fuse_attention(network: nn.Module) -> None:
    """Fuses the stock attention modules. The kernel forms no logits for relative positions or another softmax."""
    for module in network.modules():
        is_stock = type(module) is MultiHeadedAttention and type(module.softmax) is nn.Softmax
        if is_stock and not module.max_relative_positions and not module.num_kv:
            module.__class__ = FusedAttention  # in place, since hooks and other modules may hold it
