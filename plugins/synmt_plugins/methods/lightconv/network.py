"""OpenNMT-py's Transformer, with a convolution wherever a layer calls its `self_attn`."""

from argparse import Namespace
from collections.abc import Callable
from typing import Any, Self

import torch
from onmt.decoders import register_decoder
from onmt.decoders.transformer import TransformerDecoder
from onmt.encoders import register_encoder
from onmt.encoders.transformer import TransformerEncoder
from onmt.modules import Embeddings
from torch import Tensor

from synmt_plugins.methods.lightconv.convolution import LightweightConvolution


class EncoderConvolution(LightweightConvolution):
    """Takes the arguments of OpenNMT-py's self-attention, and returns no attention weights."""

    def forward(self, states: Tensor, *_same_states: Tensor, mask: Tensor) -> tuple[Tensor, None]:
        return self.centred(states, mask[:, 0, 0]), None


class DecoderConvolution(LightweightConvolution):
    """The same, but causal. During search, `past` carries its last inputs from step to step."""

    past: Tensor | None = None
    # OpenNMT-py's decoder reorders the keys that it finds here.
    layer_cache = False, {"keys": torch.empty(0)}

    def forward(self, states: Tensor, *_same_states: Tensor, step: int | None, **_options: Any) -> tuple[Tensor, None]:
        outputs, past = self.causal(states, self.past)
        self.past = None if step is None else past
        return outputs, None


@register_encoder("lightconv")
class LightConvEncoder(TransformerEncoder):
    @classmethod
    def from_opt(cls, opt: Namespace, embeddings: Embeddings) -> Self:
        encoder = super().from_opt(opt, embeddings)
        for layer, width in zip(encoder.transformer, opt.kernel_widths, strict=True):
            layer.self_attn = EncoderConvolution(opt.enc_hid_size, opt.heads, width, opt.glu, opt.attention_dropout[0])
        return encoder


@register_decoder("lightconv")
class LightConvDecoder(TransformerDecoder):
    @classmethod
    def from_opt(cls, opt: Namespace, embeddings: Embeddings) -> Self:
        decoder = super().from_opt(opt, embeddings)
        for layer, width in zip(decoder.transformer_layers, opt.kernel_widths, strict=True):
            layer.self_attn = DecoderConvolution(opt.dec_hid_size, opt.heads, width, opt.glu, opt.attention_dropout[0])
        return decoder

    def init_state(self, src: Tensor, encoded: Tensor, final: None) -> None:
        super().init_state(src, encoded, final)
        for layer in self.transformer_layers:
            layer.self_attn.past = None

    def map_state(self, reorder: Callable[[Tensor, int], Tensor]) -> None:
        super().map_state(reorder)
        for layer in self.transformer_layers:
            if layer.self_attn.past is not None:
                layer.self_attn.past = reorder(layer.self_attn.past, 0)
