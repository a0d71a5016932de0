"""The training pass of a plain OpenNMT-py Transformer, on its own weights, as one operation for each stack.

On a CPU, this spares a small model's step torch's bookkeeping for the many small operations of its modules.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any

import torch
from onmt.decoders.transformer import TransformerDecoder, TransformerDecoderLayer
from onmt.encoders.transformer import TransformerEncoder, TransformerEncoderLayer
from onmt.models import NMTModel
from onmt.modules import MultiHeadedAttention
from onmt.modules.position_ffn import PositionwiseFeedForward
from torch import Tensor, nn
from torch.autograd.function import once_differentiable

from synmt.opennmt.batches import Batch
from synmt.opennmt.dropout import Dropout
from synmt.opennmt.packing import Packing, Unpadded
from synmt.opennmt.sublayers import Attended, Backward, Gradients, States, attend, feed_forward, normalize
from synmt.opennmt.top_layer import TopLayer


def is_plain(network: Any) -> bool:
    """Whether it has only what is written out here, with no shared layer and no hook but `TopLayer`'s."""
    encoder, decoder = network.encoder, network.decoder
    if (type(network), type(encoder), type(decoder)) != (NMTModel, TransformerEncoder, TransformerDecoder):
        return False
    parts = nn.ModuleList([encoder.transformer, encoder.layer_norm, decoder.transformer_layers, decoder.layer_norm])
    return (
        min(len(encoder.transformer), len(decoder.transformer_layers)) > 0
        and len(list(parts.parameters())) == len(list(parts.named_parameters(remove_duplicate=False)))
        and all(map(_is_plain, parts.modules()))
        and not any(map(_is_hooked, (network, encoder, decoder, *parts.modules())))
    )


def _is_plain(module: Any) -> bool:
    kind = type(module)
    # `update_dropout` changes a layer's Dropout, and not the copy of its rate that is read here.
    if any(own.p != getattr(module, "dropout_p", None) for own in module.children() if isinstance(own, nn.Dropout)):
        return False
    if kind is MultiHeadedAttention:
        return not (module.max_relative_positions or module.relative_positions_buckets or module.num_kv)
    if kind is PositionwiseFeedForward:
        return module.activation is nn.functional.relu and not module.parallel_residual
    if kind is TransformerDecoderLayer:
        return not module.sliding_window
    if kind is nn.Linear:
        return module.bias is None
    return kind in (TransformerEncoderLayer, nn.LayerNorm, nn.ModuleList, nn.Softmax, Dropout)


def _is_hooked(module: nn.Module) -> bool:
    kinds = module._forward_pre_hooks, module._forward_hooks, module._backward_pre_hooks, module._backward_hooks
    return any(not isinstance(getattr(hook, "__self__", None), TopLayer) for own in kinds for hook in own.values())


class WrittenOut:
    """Gives the decoder's states in training mode. It draws the masks that the modules would."""

    def __init__(self, network: Any, top_layers: Sequence[TopLayer]) -> None:
        self._encoder, self._decoder, self._top_layers = network.encoder, network.decoder, top_layers
        self._heads = network.encoder.transformer[0].self_attn.head_count
        self._encoder_weights = [*self._encoder.transformer.parameters(), *self._encoder.layer_norm.parameters()]
        self._decoder_weights = [*self._decoder.transformer_layers.parameters(), *self._decoder.layer_norm.parameters()]

    def __call__(self, batch: Batch) -> Tensor:
        source, target = batch["src"], batch["tgt"][:, :-1]
        is_real, size = torch.arange(source.size(1)) < batch["srclen"][:, None], len(self._encoder.layer_norm.weight)
        sources, targets = Unpadded(is_real, self._heads, size), Packing(len(target), target.size(1), self._heads, size)
        source_bias = torch.where(is_real, 0, -math.inf).repeat_interleave(self._heads, 0)[:, None]
        # The target's padding comes last, so only its own states see it, and nothing reads those.
        future = torch.full((target.size(1),) * 2, -math.inf).triu_(1).expand(len(source_bias), -1, -1)
        tops: list[Attended] = []

        def encode(rows: Tensor, _memory: None) -> tuple[Tensor, list[Backward]]:
            x, backwards = States(rows, sources), []
            for layer in self._encoder.transformer:
                own = attend(x, None, layer.layer_norm, layer.self_attn, source_bias, layer.dropout_p)
                x, backward = feed_forward(own.states, layer.feed_forward)
                backwards += [own.backward, backward]
            tops.append(own)
            rows, backward = normalize(x.rows, self._encoder.layer_norm)
            return rows, [*backwards, backward]

        def decode(rows: Tensor, encoded: Tensor) -> tuple[Tensor, list[Backward]]:
            x, memory, backwards = States(rows, targets), States(encoded, sources), []
            for layer in self._decoder.transformer_layers:
                own = attend(x, None, layer.layer_norm_1, layer.self_attn, future, layer.dropout_p)
                other = attend(own.states, memory, layer.layer_norm_2, layer.context_attn, source_bias, layer.dropout_p)
                x, backward = feed_forward(other.states, layer.feed_forward)
                backwards += [own.backward, other.backward, backward]
            tops.append(own)
            rows, backward = normalize(x.rows, self._decoder.layer_norm)
            return rows, [*backwards, backward]

        encoded = _Stack.apply(encode, sources.pack(self._encoder.embeddings(source)), None, *self._encoder_weights)
        rows = _Stack.apply(decode, self._decoder.embeddings(target).flatten(0, 1), encoded, *self._decoder_weights)
        states = rows.unflatten(0, (len(source), -1))
        if self._top_layers:
            for layer, output, top in zip(self._top_layers, (sources.unpack(encoded), states), tops, strict=True):
                layer.keep(output, *(part.unflatten(0, (len(source), -1)) for part in (top.queries, top.keys)))
        return states


class _Stack(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, run: Callable[..., tuple[Tensor, list[Backward]]], x: Tensor, *others: Any) -> Tensor:
        """`others` are the memory, or None, and the weights."""
        y, context.backwards = run(x, others[0])
        context.others = others
        return y

    @staticmethod
    @once_differentiable
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        gradients: Gradients = {}
        while context.backwards:
            gradient = context.backwards.pop()(gradient, gradients)
        return None, gradient, *(None if other is None else gradients.pop(other) for other in context.others)
