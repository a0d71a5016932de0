"""A Hugging Face encoder-decoder behind the calls that synmt's trainer makes of an OpenNMT-py network."""

import math
from collections.abc import Sequence
from typing import Any, Literal

import torch
from torch import Tensor, nn

from synmt.models.cross_entropy import IGNORED
from synmt.models.model import Network
from synmt.models.published.codec import ID_OFFSET
from synmt.opennmt.top_layer import Attention, Stack
from synmt.subwords.vocabulary import END, PADDING


class OutputLayer:
    """The model's own output weights, as a linear layer with a bias. It holds no weights of its own."""

    def __init__(self, model: Any) -> None:
        self._model, self.in_features = model, model.config.d_model

    @property
    def weight(self) -> Tensor:
        """(vocabulary, size)"""
        return self._model.lm_head.weight

    @property
    def bias(self) -> Tensor:
        """(vocabulary,). Only Marian has one."""
        is_marian = self._model.config.model_type == "marian"
        return self._model.final_logits_bias[0] if is_marian else self.weight.new_zeros(len(self.weight))

    def __call__(self, states: Tensor) -> Tensor:
        return nn.functional.linear(states, self.weight, self.bias)


class PublishedNetwork(Network):
    """Its inputs have synmt's ids. `lead` is what its decoder reads in place of our one start token."""

    has_unit_states = False

    def __init__(self, model: Any, lead: Sequence[int]) -> None:
        super().__init__()
        self.model = model
        self.lead = list(lead)
        self.generator = OutputLayer(model)
        self.is_t5 = model.config.model_type == "t5"
        self._scale = model.config.d_model**-0.5 if self.is_t5 and model.config.tie_word_embeddings else 1.0
        self.features = nn.ModuleList()  # an embedding table for each further column of `src`
        self.feature_scale = 1.0
        for stack in (model.get_encoder(), model.get_decoder()):
            stack.layerdrop = 0.0  # an objective that watches a layer needs it to run

    def own_ids(self, ids: Tensor, padding: int) -> Tensor:
        """The model's ids for ours."""
        own = (ids - ID_OFFSET).masked_fill(ids == END, self.model.config.eos_token_id)
        return own.masked_fill(ids == PADDING, padding)

    def expected(self, targets: Tensor) -> Tensor:
        return self.own_ids(targets, IGNORED)

    def encode(self, src: Tensor) -> tuple[Tensor, Tensor]:
        """The encoder's states, (batch, length, size), and the mask that is true for real tokens."""
        words, *columns = src.unbind(-1)
        mask = words != PADDING
        inputs = {"input_ids": self.own_ids(words, self.model.config.pad_token_id), "attention_mask": mask}
        if not self.features:
            return self.model.get_encoder()(**inputs).last_hidden_state, mask
        features = sum(table(column) for table, column in zip(self.features, columns, strict=True))
        with self.changed_embeddings(lambda embedded: embedded + self.feature_scale * features):
            return self.model.get_encoder()(**inputs).last_hidden_state, mask

    def forward(self, src: Tensor, tgt: Tensor, srclen: Tensor) -> tuple[Tensor, dict[str, Tensor]]:
        """The states from which `generator` predicts `tgt[:, 1:]`, as (batch, length, size), and no attention."""
        pad = self.model.config.pad_token_id
        memory, mask = self.encode(src)
        lead = [torch.full_like(tgt[:, :1, 0], token) for token in self.lead]
        read = torch.cat([*lead, self.own_ids(tgt[:, 1:-1, 0], pad)], dim=1)
        decoded = self.model.get_decoder()(
            input_ids=read, encoder_hidden_states=memory, encoder_attention_mask=mask, use_cache=False
        )
        return self._scale * decoded.last_hidden_state[:, len(self.lead) - 1 :], {}

    def halves(self) -> tuple[nn.Module, nn.Module]:
        return self.model.get_encoder(), self.model.get_decoder()

    def word_tables(self) -> list[nn.Module]:
        return list(dict.fromkeys(half.get_submodule("embed_tokens") for half in self.halves()))

    def stack(self, name: Literal["encoder", "decoder"]) -> Stack:
        stack = self.model.get_encoder() if name == "encoder" else self.model.get_decoder()
        skipped = 0 if name == "encoder" else len(self.lead) - 1
        if not self.is_t5:
            cross = [_marian_parts(layer.encoder_attn) for layer in stack.layers] if name == "decoder" else []
            return Stack(stack, _marian_parts(stack.layers[-1].self_attn), lambda _: 0.0, cross, skipped)
        first = stack.block[0].layer[0].SelfAttention  # it has the biases for positions of all layers

        def position_logits(queries: Tensor) -> Tensor:
            return first.compute_bias(queries.size(2), queries.size(2))

        cross = [_t5_parts(block.layer[1].EncDecAttention) for block in stack.block] if name == "decoder" else []
        return Stack(stack, _t5_parts(stack.block[-1].layer[0].SelfAttention), position_logits, cross, skipped)


def _marian_parts(attention: Any) -> Attention:
    """M2M-100 has the same."""
    return Attention(attention.q_proj, attention.k_proj, attention.head_dim, math.sqrt(attention.head_dim))


def _t5_parts(attention: Any) -> Attention:
    return Attention(attention.q, attention.k, attention.key_value_proj_dim, divisor=1.0)
