"""Parsing with a loaded benepar model: batches of bounded cost, and each sentence's best tree by CKY."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
import torch
from benepar.parse_chart import ChartParser
from numpy.typing import NDArray
from torch import Tensor

from synmt.device import batch_for, explaining_memory
from synmt.plugin import Parse, Words
from synmt.trees.tree import NO_TAG, Span, Tree
from synmt_plugins.parsers.benepar.encoding import BertEncoder, Encoder
from synmt_plugins.parsers.benepar.scoring import PackedBert, Scores, score, span_ends

CHAIN = "::"  # between the labels of a unary chain
# A batch's limits. Its chart has count × length² cells, and half of them take a vector of the scorer's size.
_CHART_CELLS = 60_000
_SUBWORDS = 1536


def parser(model: ChartParser, lang: str, max_words: int) -> Parse:
    """The function that parses sentences with this model, which it puts in evaluation mode."""
    bert = PackedBert(model.pretrained_model) if PackedBert.can_run(model.pretrained_model) else None
    encoder = BertEncoder(model, lang) if bert else Encoder(model, lang)
    return partial(_parse, model.eval(), bert, encoder, max_words)


@torch.inference_mode()
@explaining_memory("lower the parser's `max_words`")
def _parse(
    model: ChartParser, bert: PackedBert | None, encoder: Encoder, max_words: int, sentences: Sequence[Words]
) -> list[Tree | None]:
    encoded, sizes = {}, {}
    for number, words in enumerate(sentences):
        inputs = encoder.encode(words) if len(words) <= max_words else None
        if inputs is not None:
            encoded[number] = inputs
            sizes[number] = len(inputs.get("input_ids", words)), len(words)

    trees: list[Tree | None] = [None] * len(sentences)
    for batch in _batches(sizes, batch_for(model.device, 1)):
        scores = score(model, encoder.pad([encoded[number] for number in batch]), bert)
        best_trees = _trees(model, [sentences[number] for number in batch], scores)
        for number, tree in zip(batch, best_trees, strict=True):
            trees[number] = tree
    return trees


def _batches(sizes: Mapping[int, tuple[int, int]], scale: int = 1) -> Iterator[list[int]]:
    """`sizes` has each sentence's subwords and words. Subwords sort first, since the encoder is most of the work.
    `scale` multiplies the limits."""
    batch: list[int] = []
    most_words = 0
    for number in sorted(sizes, key=sizes.__getitem__):
        subwords, words = sizes[number]
        most_words = max(most_words, words)
        count = len(batch) + 1
        if batch and (count * subwords > scale * _SUBWORDS or count * most_words**2 > scale * _CHART_CELLS):
            yield batch
            batch, most_words = [], words
        batch.append(number)
    if batch:
        yield batch


def _trees(model: ChartParser, sentences: Sequence[Words], scores: Scores) -> Iterator[Tree]:
    lengths = torch.tensor([len(words) for words in sentences])
    if model.decoder.force_root_constituent:  # the spans that start at word 0 come first
        scores.spans[torch.arange(len(sentences)), lengths - 1, 0] = -torch.inf
    # A span's best label does not depend on the rest of the tree.
    best_scores, best_labels = scores.spans.max(-1)
    longest = int(lengths.max())
    splits, labels = _best_splits(_chart(best_scores, longest)), _chart(best_labels, longest)
    tag_ids = None if scores.tags is None else scores.tags.argmax(-1).tolist()

    for row, words in enumerate(sentences):
        phrases = []
        for first, width in _spans_in_preorder(splits[row], len(words)):
            if chain := labels.item(row, first, width):
                for label in model.decoder.label_from_index[chain].split(CHAIN):
                    phrases.append(Span(label, first, first + width - 1))
        tags = [NO_TAG] * len(words)
        if tag_ids:
            tags = [model.tag_from_index[tag] for tag in tag_ids[row][1 : len(words) + 1]]
        yield Tree(tuple(words), tuple(tags), tuple(phrases))


def _chart(values: Tensor, longest: int) -> NDArray[Any]:
    """From (batch, spans), in the order of `span_ends`, to (batch, first word, words in the span)."""
    first, last = span_ends(longest)
    chart = torch.zeros(len(values), longest, longest + 1, dtype=values.dtype)
    chart[:, first, last - first + 1] = values.cpu()
    return chart.numpy()


def _best_splits(scores: NDArray[Any]) -> NDArray[np.int64]:
    """CKY, from a chart of scores to a chart of the number of words in each span's left child."""
    length = scores.shape[1]
    # The score of each span's best subtree, indexed by where the span starts and by where it ends.
    by_first, by_end = scores.astype(np.float64), np.zeros((len(scores), length + 1, length + 1))
    by_end[:, 1:, 1] = by_first[:, :, 1]
    splits = np.zeros(scores.shape, np.int64)
    for width in range(2, length + 1):
        count = length - width + 1
        children = by_first[:, :count, 1:width] + by_end[:, width:, width - 1 : 0 : -1]
        splits[:, :count, width] = children.argmax(-1) + 1
        by_first[:, :count, width] += children.max(-1)
        by_end[:, width:, width] = by_first[:, :count, width]
    return splits


def _spans_in_preorder(splits: NDArray[np.int64], words: int) -> Iterator[tuple[int, int]]:
    """One sentence's spans, as first word and width."""
    waiting = [(0, words)]
    while waiting:
        first, width = waiting.pop()
        yield first, width
        if left := splits.item(first, width):
            waiting += [(first + left, width - left), (first, left)]
