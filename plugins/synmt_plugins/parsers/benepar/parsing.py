"""Parsing with a loaded benepar model, in batches of bounded cost."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from typing import Any

import transformers
from benepar import InputSentence
from benepar.parse_chart import ChartParser
from benepar.ptb_unescape import PTB_UNESCAPE_MAPPING, guess_space_after

from synmt.plugin.parser import Words
from synmt.trees.tree import NO_TAG, Span, Tree

# Its advice on how benepar should call tokenizers is nothing that a user can act on.
transformers.logging.set_verbosity_error()

# A batch's chart has count × length² cells, and each takes a vector of the model's size.
_CHART_CELLS = 12_000
_BRACKETS = {"(": "-LRB-", ")": "-RRB-", "[": "-LSB-", "]": "-RSB-", "{": "-LCB-", "}": "-RCB-"}


def encode(model: ChartParser, words: Words, lang: str) -> Any | None:
    """The model's input for a sentence, or None if it cannot read it."""
    if any(all(unicodedata.category(char)[0] in "CZ" for char in word) for word in words):
        return None
    if model.encoder is not None and len(words) + 2 > len(model.add_timing.timing_table):
        return None
    # The encoder reads running text, with quotes and spaces as in benepar's training.
    shown = [PTB_UNESCAPE_MAPPING.get(word, word) for word in words]
    spaces = guess_space_after([_BRACKETS.get(word, word) for word in shown], for_english=lang == "en")
    for position, following in enumerate(shown[1:]):
        if lang == "zh" or (lang == "en" and re.match(r"'[a-z]", following)):
            spaces[position] = False
        elif lang in ("ar", "he"):
            spaces[position] = True
    spaces[-1] = False
    try:
        return model.encode(InputSentence(words=shown, space_after=spaces))
    except (ValueError, AssertionError, StopIteration):
        # How benepar reports too many subwords, and a word that its tokenizer erases.
        return None


def parse(model: ChartParser, sentences: Sequence[Words], lang: str, max_words: int) -> list[Tree | None]:
    encoded = [encode(model, words, lang) if len(words) <= max_words else None for words in sentences]
    readable = sorted((n for n, inputs in enumerate(encoded) if inputs is not None), key=lambda n: len(sentences[n]))
    trees: list[Tree | None] = [None] * len(sentences)
    for batch in _batches(readable, sentences):
        examples = [InputSentence(words=list(sentences[n])) for n in batch]
        charts = model._parse_encoded(examples, [encoded[n] for n in batch], return_compressed=True)
        for n, chart in zip(batch, charts, strict=True):
            trees[n] = _tree(model, sentences[n], chart)
    return trees


def _batches(ascending: Sequence[int], sentences: Sequence[Words]) -> Iterator[list[int]]:
    batch: list[int] = []
    for n in ascending:
        if batch and (len(batch) + 1) * (len(sentences[n]) + 2) ** 2 > _CHART_CELLS:
            yield batch
            batch = []
        batch.append(n)
    if batch:
        yield batch


def _tree(model: ChartParser, words: Words, chart: Any) -> Tree:
    phrases = tuple(
        Span(label, int(start), int(end) - 1)
        for start, end, chain in zip(chart.starts, chart.ends, chart.labels, strict=True)
        for label in model.decoder.label_from_index[chain].split("::")
        if label
    )
    tags = [NO_TAG] * len(words) if chart.tags is None else [model.tag_from_index[tag] for tag in chart.tags]
    return Tree(tuple(words), tuple(tags), phrases)
