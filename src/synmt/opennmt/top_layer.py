"""What a Transformer computed in its latest pass: its top layers' states and attention, and its cross-attention.

Fused kernels return no attention weights, and a decoder's are causally masked, so logits are computed again from the
queries and keys. They never reach the model's states. All of this works on OpenNMT-py's and on published models.
"""

import math
from typing import Any

import torch
from onmt.modules.multi_headed_attn import gen_relative_positions, relative_matmul
from torch import Tensor, nn


class _Attention:
    """Hooks that keep what one attention module's queries and keys are made from. OpenNMT-py overwrites its queries."""

    def __init__(self, module: Any) -> None:
        if hasattr(module, "linear_query"):  # OpenNMT-py's
            projections, self._size = (module.linear_query, module.linear_keys), module.dim_per_head
        elif hasattr(module, "q_proj"):  # Marian's and M2M-100's
            projections, self._size = (module.q_proj, module.k_proj), module.head_dim
        else:  # T5's
            projections, self._size = (module.q, module.k), module.key_value_proj_dim
        self._divisor = 1.0 if hasattr(module, "q") else math.sqrt(self._size)  # T5 does not scale its logits
        self._projections = projections
        self._inputs: dict[nn.Module, Tensor] = {}
        for projection in projections:
            projection.register_forward_pre_hook(self._keep)

    def _keep(self, projection: nn.Module, inputs: tuple[Tensor, ...]) -> None:
        self._inputs[projection] = inputs[0]

    def queries_and_keys(self) -> tuple[Tensor, Tensor]:
        """Each is (batch, heads, length, size), and their product is the logits."""
        queries, keys = (p(self._inputs[p].float()).unflatten(-1, (-1, self._size)) for p in self._projections)
        return queries.transpose(1, 2) / self._divisor, keys.transpose(1, 2)


def is_published(network: Any) -> bool:
    """Whether the network is Hugging Face's, and not OpenNMT-py's."""
    return hasattr(network, "attentions")


class TopLayer:
    """Hooks that keep a stack's output, and what its last self-attention needs."""

    states: Tensor  # (batch, length, size), in float32 under mixed precision too

    def __init__(self, stack: nn.Module, attention: Any, first_attention: Any = None, skipped: int = 0) -> None:
        """A T5 keeps its biases for positions in its `first_attention`. `skipped` positions hold a language tag."""
        is_stock = hasattr(attention, "linear_query")
        if is_stock and (attention.max_relative_positions < 0 or attention.relative_attention_bias or attention.num_kv):
            raise ValueError("only absolute and Shaw's relative positions, with one key a head, are supported")
        self._module, self._first, self._skipped = attention, first_attention, skipped
        self._attention = _Attention(attention)
        stack.register_forward_hook(self._keep_states)

    @classmethod
    def of_encoder(cls, network: Any) -> "TopLayer":
        """Watches the encoder of this network."""
        if is_published(network):
            layers = network.attentions("encoder")
            return cls(network.model.get_encoder(), layers[-1], layers[0])
        return cls(network.encoder, network.encoder.transformer[-1].self_attn)

    @classmethod
    def of_decoder(cls, network: Any) -> "TopLayer":
        """Watches the decoder of this network."""
        if is_published(network):
            layers = network.attentions("decoder")
            return cls(network.model.get_decoder(), layers[-1], layers[0], len(network.lead) - 1)
        return cls(network.decoder, network.decoder.transformer_layers[-1].self_attn)

    def _keep_states(self, _module: nn.Module, _inputs: object, outputs: Any) -> None:
        self.states = outputs[0][:, self._skipped :].float()

    def attention_logits(self) -> Tensor:
        """The last self-attention's logits, (batch, heads, length, length), with no mask."""
        queries, keys = self._attention.queries_and_keys()
        logits, length = queries @ keys.mT, keys.size(2)
        if (table := getattr(self._module, "relative_positions_embeddings", None)) is not None:
            distances = gen_relative_positions(length, self._module.max_relative_positions, device=logits.device)
            logits = logits + relative_matmul(queries, table(distances), True)
        elif hasattr(self._first, "compute_bias"):
            logits = logits + self._first.compute_bias(length, length)
        return logits[:, :, self._skipped :, self._skipped :]


class CrossAttention:
    """Watches the decoder's attention to the source, in every layer."""

    def __init__(self, network: Any) -> None:
        if is_published(network):
            modules, self._skipped = network.attentions("cross"), len(network.lead) - 1
        else:
            modules, self._skipped = [layer.context_attn for layer in network.decoder.transformer_layers], 0
        self._layers = [_Attention(module) for module in modules]

    @torch.no_grad()
    def weights(self, source_lengths: Tensor) -> Tensor:
        """(batch, target positions, source positions): the mean over layers and heads, before dropout."""
        by_layer = []
        for layer in self._layers:
            queries, keys = layer.queries_and_keys()
            padding = torch.arange(keys.size(2), device=keys.device) >= source_lengths[:, None]
            by_layer.append((queries @ keys.mT).masked_fill(padding[:, None, None], -math.inf).softmax(-1).mean(1))
        return torch.stack(by_layer).mean(0)[:, self._skipped :]
