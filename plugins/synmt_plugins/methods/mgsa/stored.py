"""Models that synmt 0.2 trained get the lexicalised parse as their second stream. This turns it into spans."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from synmt.subwords.vocabulary import PADDING, UNKNOWN
from synmt.trees.linearize import CLOSE
from synmt.trees.tree import NO_TAG
from synmt_plugins.methods.mgsa.partitions import NO_LABEL, Partitions, span_partitions


class _Syntax(NamedTuple):
    word_numbers: list[int]
    spans: list[tuple[int, int, int]]  # each word is one too


def lex_partitions(words: Tensor, lex: Tensor, word_ids: int, brackets: Sequence[str], levels: int) -> Partitions:
    """In `lex`, the ids from `word_ids` on are `brackets`. Without a usable tree, each subword is a phrase."""
    numbers, spans = [], []
    for sentence, parse in zip(words.tolist(), lex.tolist(), strict=True):
        subwords = [token for token in sentence if token != PADDING]
        syntax = _read(subwords, [token for token in parse if token != PADDING], word_ids, brackets)
        numbers.append(torch.tensor(syntax.word_numbers))
        spans.append(torch.tensor([*syntax.spans, (-1, -1, NO_LABEL)]))
    word_numbers = pad_sequence(numbers, batch_first=True).to(words.device)
    padded_spans = pad_sequence(spans, batch_first=True, padding_value=-1).to(words.device)
    return span_partitions(words, word_numbers, torch.full_like(words, NO_LABEL), padded_spans, levels)


def _read(subwords: list[int], parse: list[int], word_ids: int, brackets: Sequence[str]) -> _Syntax:
    no_tree = _Syntax(list(range(len(subwords))), [])
    word_numbers: list[int] = []
    labels: dict[tuple[int, int], int] = {}
    unclosed: list[tuple[int, int]] = []  # each node's first subword and label
    closed = 0
    for token in parse:
        bracket = brackets[token - word_ids] if token >= word_ids else None
        if bracket == CLOSE:
            first, label = unclosed.pop() if unclosed else (0, NO_LABEL)
            if unclosed:  # ROOT is no span. A unary chain keeps its top label, which closes last.
                labels[first, len(word_numbers) - 1] = label
            closed += 1
        elif bracket:
            unclosed.append((len(word_numbers), NO_LABEL if bracket == f"({NO_TAG}" else token - word_ids))
        elif token == UNKNOWN and UNKNOWN not in subwords:  # an unknown label
            unclosed.append((len(word_numbers), NO_LABEL))
        elif unclosed:
            word_numbers.append(closed)  # only a closing bracket parts two words
        else:
            return no_tree
    if len(word_numbers) != len(subwords):  # the null parse, or both an unknown label and an unknown subword
        return no_tree
    return _Syntax(word_numbers, [(first, last, label) for (first, last), label in labels.items()])
