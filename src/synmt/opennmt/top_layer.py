"""What the top layers of an OpenNMT-py Transformer computed in its latest pass."""

import math
from typing import Any

from onmt.modules.multi_headed_attn import gen_relative_positions, relative_matmul, shape
from torch import Tensor, nn


class TopLayer:
    """Hooks that keep a stack's output, and the input of its last self-attention.

    OpenNMT-py returns no attention weights on its fused GPU path, and the decoder's are causally masked,
    so the logits are computed again from that input. They never reach the model's states.
    """

    states: Tensor  # (batch, length, size), in float32 under mixed precision too

    def __init__(self, stack: nn.Module, attention: Any) -> None:
        if attention.max_relative_positions < 0 or attention.relative_attention_bias or attention.num_kv:
            raise ValueError("only absolute and Shaw's relative positions, with one key a head, are supported")
        self._attention = attention
        attention.register_forward_pre_hook(self._keep_input)
        stack.register_forward_hook(self._keep_states)

    @classmethod
    def of_encoder(cls, network: Any) -> "TopLayer":
        """Watches the encoder of this network."""
        return cls(network.encoder, network.encoder.transformer[-1].self_attn)

    @classmethod
    def of_decoder(cls, network: Any) -> "TopLayer":
        """Watches the decoder of this network."""
        return cls(network.decoder, network.decoder.transformer_layers[-1].self_attn)

    def _keep_input(self, _module: nn.Module, inputs: tuple[Tensor, ...]) -> None:
        self._input = inputs[0].float()

    def _keep_states(self, _module: nn.Module, _inputs: object, outputs: tuple[Tensor, ...]) -> None:
        self.states = outputs[0].float()

    def attention_logits(self) -> Tensor:
        """The last self-attention's logits, (batch, heads, length, length), with no mask."""
        attention, size = self._attention, self._attention.dim_per_head
        queries = shape(attention.linear_query(self._input), size) / math.sqrt(size)
        keys = shape(attention.linear_keys(self._input), size)
        logits = queries @ keys.mT
        if attention.relative_positions_embeddings is not None:
            distances = gen_relative_positions(logits.size(-1), attention.max_relative_positions, device=logits.device)
            logits = logits + relative_matmul(queries, attention.relative_positions_embeddings(distances), True)
        return logits
