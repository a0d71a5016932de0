"""A Hugging Face encoder-decoder behind the calls that synmt's trainer makes of an OpenNMT-py network."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn

from synmt.published.tokenizer import ID_OFFSET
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


class Network(nn.Module):
    """Its inputs have synmt's ids. `lead` is what its decoder reads in place of our one start token."""

    def __init__(self, model: Any, lead: Sequence[int]) -> None:
        super().__init__()
        self.model, self.lead, self.generator = model, list(lead), OutputLayer(model)
        self.is_t5 = model.config.model_type == "t5"
        self._scale = model.config.d_model**-0.5 if self.is_t5 and model.config.tie_word_embeddings else 1.0
        for stack in (model.get_encoder(), model.get_decoder()):
            stack.layerdrop = 0.0  # an objective that watches a layer needs it to run

    def own_ids(self, ids: Tensor, padding: int) -> Tensor:
        """The model's ids for ours."""
        own = (ids - ID_OFFSET).masked_fill(ids == END, self.model.config.eos_token_id)
        return own.masked_fill(ids == PADDING, padding)

    def forward(self, src: Tensor, tgt: Tensor, srclen: Tensor) -> tuple[Tensor, dict[str, Tensor]]:
        """The states from which `generator` predicts `tgt[:, 1:]`, as (batch, length, size), and no attention."""
        pad, source = self.model.config.pad_token_id, src[..., 0]
        mask = source != PADDING
        memory = self.model.get_encoder()(input_ids=self.own_ids(source, pad), attention_mask=mask).last_hidden_state
        lead = [torch.full_like(tgt[:, :1, 0], token) for token in self.lead]
        read = torch.cat([*lead, self.own_ids(tgt[:, 1:-1, 0], pad)], dim=1)
        decoded = self.model.get_decoder()(
            input_ids=read, encoder_hidden_states=memory, encoder_attention_mask=mask, use_cache=False
        )
        return self._scale * decoded.last_hidden_state[:, len(self.lead) - 1 :], {}

    def attentions(self, kind: str) -> list[Any]:
        """Each layer's attention module, for the kind `encoder`, `decoder` or `cross`."""
        stack = self.model.get_encoder() if kind == "encoder" else self.model.get_decoder()
        if self.is_t5:
            return [b.layer[1].EncDecAttention if kind == "cross" else b.layer[0].SelfAttention for b in stack.block]
        return [layer.encoder_attn if kind == "cross" else layer.self_attn for layer in stack.layers]
