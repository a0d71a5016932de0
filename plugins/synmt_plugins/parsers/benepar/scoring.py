"""A benepar model's scores for spans and tags, with less work than its own forward pass takes."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import torch
from benepar.parse_chart import ChartParser
from torch import Tensor, nn
from torch.nn.functional import gelu

_ENCODER_INPUTS = ("input_ids", "attention_mask", "token_type_ids", "decoder_input_ids", "decoder_attention_mask")


class PackedBert:
    """Runs a Hugging Face BERT's own layers on one row for each real subword. For inference only."""

    def __init__(self, encoder: Any) -> None:
        self._embeddings = encoder.embeddings
        self._layers = encoder.encoder.layer
        self._heads = encoder.config.num_attention_heads

    @staticmethod
    def can_run(encoder: Any) -> bool:
        """Whether this is a standard BERT on a CPU."""
        if encoder is None or encoder.config.model_type != "bert" or encoder.device.type != "cpu":
            return False
        config = encoder.config
        positions = getattr(config, "position_embedding_type", "absolute")
        return positions == "absolute" and config.hidden_act == "gelu" and not config.is_decoder

    def __call__(self, inputs: Mapping[str, Tensor]) -> Tensor:
        """The last layer's states, (batch, subwords, size). Sentences of one length are faster side by side."""
        ids, is_real = inputs["input_ids"], inputs["attention_mask"].bool()
        lengths, counts = is_real.sum(1).unique_consecutive(return_counts=True)
        runs = list(zip(counts.tolist(), lengths.tolist(), strict=True))

        # Until the first attention, a subword at one position is the same in every sentence.
        width = ids.size(1)
        distinct, rows = (ids * width + torch.arange(width))[is_real].unique(return_inverse=True)
        subwords, positions = distinct[None] // width, distinct[None] % width
        embedded = self._embeddings(subwords, torch.zeros_like(subwords), positions)[0]
        first, *others = self._layers
        projections = [projection.index_select(0, rows) for projection in _project(first, embedded)]

        states = self._finish(first, embedded.index_select(0, rows), projections, runs)  # (real subwords, size)
        for layer in others:
            states = self._finish(layer, states, _project(layer, states), runs)
        return states.new_zeros(*ids.shape, states.size(1)).index_put_((is_real,), states)

    def _finish(self, layer: Any, states: Tensor, projections: list[Tensor], runs: list[tuple[int, int]]) -> Tensor:
        """A layer, from its queries, keys and values on. A run is a number of sentences, and their common length."""
        context, start = torch.empty_like(states), 0
        for count, length in runs:
            rows = slice(start, start + count * length)
            shape = count, length, self._heads, -1
            queries, keys, values = (projection[rows].view(shape).transpose(1, 2) for projection in projections)
            weights = (queries @ keys.mT).mul_(queries.size(-1) ** -0.5).softmax(-1)
            context[rows].view(shape).copy_((weights @ values).transpose(1, 2))
            start = rows.stop
        states = _add_and_normalize(layer.attention.output, context, states)
        return _add_and_normalize(layer.output, gelu(layer.intermediate.dense(states)), states)


def _project(layer: Any, states: Tensor) -> list[Tensor]:
    attention = layer.attention.self
    return [attention.query(states), attention.key(states), attention.value(states)]


def _add_and_normalize(block: Any, inputs: Tensor, residual: Tensor) -> Tensor:
    dense: nn.Linear = block.dense
    return block.LayerNorm((residual + dense.bias).addmm_(inputs, dense.weight.T))


class Scores(NamedTuple):
    """What the model makes of a batch of sentences."""

    spans: Tensor  # (batch, spans, labels), in the order of `span_ends`. Label 0, no phrase, scores zero.
    tags: Tensor | None  # (batch, words + 2, tags), with the marks before and after the sentence


def span_ends(words: int) -> tuple[Tensor, Tensor]:
    """The first and last word of every span."""
    first, last = torch.triu_indices(words, words)
    return first, last


def score(model: ChartParser, batch: Mapping[str, Tensor], bert: PackedBert | None = None) -> Scores:
    """The scores of every label for every span, and of every tag for every word.

    benepar runs its whole scorer on the difference of every two fenceposts, in both orders. The first layer is
    linear, so here it runs once for each fencepost, and the rest once for each real span.
    """
    states = _word_states(model, batch, bert)
    forwards, backwards = states.chunk(2, -1)
    linear, rest = model.f_label[0], model.f_label[1:]
    posts = torch.cat([forwards[:, :-1], backwards[:, 1:]], -1) @ linear.weight.T  # (batch, words + 1, hidden)
    first, last = (ends.to(posts.device) for ends in span_ends(posts.size(1) - 1))
    spans = rest((posts + linear.bias).index_select(1, last + 1).sub_(posts.index_select(1, first)))
    return Scores(torch.nn.functional.pad(spans, (1, 0)), None if model.f_tag is None else model.f_tag(states))


def _word_states(model: ChartParser, batch: Mapping[str, Tensor], bert: PackedBert | None) -> Tensor:
    real = batch["valid_token_mask"].to(model.device)
    if model.pretrained_model is None:
        states = model.char_encoder(batch["char_ids"].to(model.device), real)
    else:
        inputs = {name: batch[name].to(model.device) for name in _ENCODER_INPUTS if name in batch}
        subwords = bert(inputs) if bert else model.pretrained_model(**inputs).last_hidden_state
        chosen = batch["words_from_tokens"].to(model.device).clamp(min=0)
        sentences = torch.arange(len(chosen), device=model.device)[:, None]
        states = model.project_pretrained(subwords[sentences, chosen] * real[..., None])
    if model.encoder is None:
        return states
    states = model.encoder(model.add_timing(model.morpho_emb_dropout(states)), real)
    return states.unflatten(-1, (-1, 2)).mT.flatten(-2)  # the even features, then the odd ones
