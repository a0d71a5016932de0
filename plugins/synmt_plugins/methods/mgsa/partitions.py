"""A batch's sentences cut into phrases at several levels, by their trees or as n-grams."""

from typing import NamedTuple

import torch
from torch import Tensor

from synmt.subwords.vocabulary import PADDING

NO_LABEL = -1


class Partitions(NamedTuple):
    """Both are (batch, levels, length)."""

    phrases: Tensor  # the number of each subword's phrase, and -1 at padding
    labels: Tensor  # by a phrase's number, its class in the label loss, or NO_LABEL


def ngram_partitions(words: Tensor, levels: int) -> Partitions:
    """Runs of 2, 3, ... subwords."""
    positions = torch.arange(words.size(1), device=words.device)
    sizes = torch.arange(2, 2 + levels, device=words.device)
    phrases = torch.where(words.eq(PADDING)[:, None], -1, positions // sizes[:, None])
    return Partitions(phrases, torch.full_like(phrases, NO_LABEL))


def span_partitions(words: Tensor, word_numbers: Tensor, tags: Tensor, spans: Tensor, levels: int) -> Partitions:
    """Each level splits every phrase of the level above into its children, but splits no word.

    The first three are (batch, length). `spans` is (batch, spans, 3): first subword, last subword and label, padded
    with -1. Tags and labels are classes of the label loss. A word that is no span has its tag as its label.
    """
    real, length = words.ne(PADDING), words.size(1)
    positions = torch.arange(length, device=words.device)
    first, last, label = spans.unbind(-1)  # each (batch, spans)
    is_whole_sentence = (first == 0) & (last == real.sum(1, keepdim=True) - 1)
    # (batch, length): how many spans below the whole sentence hold both a subword and the one before it.
    joins = ((first[..., None] < positions) & (positions <= last[..., None]) & ~is_whole_sentence[..., None]).sum(1)
    starts_word = (positions == 0) | (word_numbers != word_numbers.roll(1, 1))

    phrases, labels = [], []
    for level in range(levels):
        starts = starts_word & (joins <= level) & real
        ends = starts.roll(-1, 1) | ~real.roll(-1, 1)
        phrase = starts.cumsum(1) - 1
        # (batch, spans): whether a span is exactly one phrase, and which. The others go to a spare slot.
        opens, closes = first.clamp(min=0), last.clamp(min=0)
        number = phrase.gather(1, opens)
        is_phrase = starts.gather(1, opens) & ends.gather(1, closes) & (number == phrase.gather(1, closes))
        by_number = words.new_full((len(words), length + 1), NO_LABEL)
        by_number.scatter_(1, phrase.where(starts, length), tags)
        by_number.scatter_(1, number.where(is_phrase & (first >= 0), length), label)
        phrases.append(phrase.where(real, -1))
        labels.append(by_number[:, :length])
    return Partitions(torch.stack(phrases, dim=1), torch.stack(labels, dim=1))
