"""A benepar model's scores for spans and tags, with less work than its own forward pass takes."""

from collections.abc import Mapping
from typing import NamedTuple

import torch
from benepar.parse_chart import ChartParser
from torch import Tensor

from synmt_plugins.parsers.benepar.bert import PackedBert

_ENCODER_INPUTS = ("input_ids", "attention_mask", "token_type_ids", "decoder_input_ids", "decoder_attention_mask")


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
