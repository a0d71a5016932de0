"""A batch's sentences cut into phrases at several levels, by their trees or as n-grams."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from synmt.subwords.vocabulary import PADDING, UNKNOWN
from synmt.trees.linearize import CLOSE
from synmt.trees.tree import NO_TAG

NO_LABEL = -1

_NEVER = 1 << 30  # a depth that no tree reaches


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


def tree_partitions(words: Tensor, lex: Tensor, word_ids: int, brackets: Sequence[str], levels: int) -> Partitions:
    """The same partitions for a model of synmt 0.1, which gets the lexicalised parse in place of tags and spans.

    In `lex`, the ids from `word_ids` on are `brackets`. Without a usable tree, each subword is a phrase with no label.
    """
    real, length = words.ne(PADDING), words.size(1)
    closes = lex == word_ids + brackets.index(CLOSE)
    # An unknown id is a label unless the sentence has an unknown subword. If it has both, the leaves do not add up.
    opens = (lex >= word_ids) & ~closes | lex.eq(UNKNOWN) & words.ne(UNKNOWN).all(1, keepdim=True)
    leaves = lex.ne(PADDING) & ~opens & ~closes
    usable = opens[:, :1] & (leaves.sum(1) == real.sum(1))[:, None]
    known = opens & usable & lex.ne(UNKNOWN)
    if f"({NO_TAG}" in brackets:
        known &= lex != word_ids + brackets.index(f"({NO_TAG}")

    depth = (opens.long() - closes.long()).cumsum(1)  # of each token of `lex`; ROOT's is 1
    subword = (leaves.cumsum(1) - leaves.long()).clamp(max=length)  # the one that each token is, or comes before
    # The depth of the lowest node over a subword and the one before it. Only a closing bracket parts two words.
    joint = _least(depth.where(closes, _NEVER), subword, length).where(real, _NEVER)
    subword = subword.clamp(max=length - 1)

    starts = (torch.arange(length, device=words.device) == 0) | ~usable
    node_depth = torch.full_like(words, 2)  # of the node that is each subword's phrase
    phrases, labels = [], []
    for _ in range(levels):
        above, inner = starts.cumsum(1) - 1, joint.masked_fill(starts, _NEVER)
        fork = _least(inner, above, length).gather(1, above)  # the depth at which the phrase above branches
        starts = starts | (inner == fork) & (fork < _NEVER)
        node_depth = torch.where(fork < _NEVER, fork + 1, node_depth)
        phrase = starts.cumsum(1) - 1
        names_phrase = known & (depth == node_depth.gather(1, subword))
        label = _least((lex - word_ids).where(names_phrase, _NEVER), phrase.gather(1, subword), length)
        phrases.append(phrase.where(real, -1))
        labels.append(label.where(label < _NEVER, NO_LABEL))
    return Partitions(torch.stack(phrases, dim=1), torch.stack(labels, dim=1))


def _least(values: Tensor, groups: Tensor, count: int) -> Tensor:
    """The least value in each of a row's first `count` groups. Group `count` is thrown away."""
    return values.new_full((len(values), count + 1), _NEVER).scatter_reduce(1, groups, values, "amin")[:, :count]
