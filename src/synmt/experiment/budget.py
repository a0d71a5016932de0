"""The size of the model and the length of its training, from the corpus, the machine and a time budget."""

import math
import os
from collections.abc import Sequence
from typing import Any, NamedTuple

from synmt.base.errors import SynmtError
from synmt.config.systems import System, method_from_entry
from synmt.engine.gpus import local_gpus

_HOUR = 3600
_USUAL_HOURS = 2  # without a budget, unless the next takes longer
_USUAL_EPOCHS = 5
_MOST_EPOCHS = 60
_FEWEST_UPDATES = 100
_FINE_TUNING_SHARE = 0.1  # of the parent's updates

# Rough figures from runs on a 2.6 GHz Xeon, with a small spaCy parser.
_SUBWORDS_A_WORD = 1.4
_PREPARED_WORDS_A_SECOND = 4000  # on one core: tokenised, parsed, split into subwords and linked
_FIXED_SECONDS = 60  # for starting, and for the report
_SECONDS_A_RUN = 10  # for starting its jobs, and for scoring
_SEARCH_COST = 3.0  # of translating a token, as a multiple of training on one
_VALIDATIONS = 10
_VALIDATION_COST = 0.3  # likewise


class CorpusSize(NamedTuple):
    pairs: int  # for training
    words: int  # of their longer sides
    characters: int  # the distinct ones of both sides
    valid_pairs: int
    test_pairs: int


class Budget(NamedTuple):
    """The settings that fit, and how long the whole run should take with them."""

    merges: int
    defaults: dict[str, dict[str, Any]]  # by group
    epochs: float
    hours: float


class _Shape(NamedTuple):
    """A Transformer. It is chosen if the corpus has `least_words`, and if the next smaller one could train on
    `least_tokens` in the time."""

    least_words: int
    least_tokens: float
    layers: int
    size: int
    feed_forward: int
    heads: int
    batch_tokens: int
    accumulate: int
    learning_rate: float


_SHAPES = (
    _Shape(0, 0, 2, 64, 256, 4, 512, 1, 0.01),
    _Shape(100_000, 2e6, 2, 128, 256, 4, 1024, 1, 0.006),
    _Shape(1_000_000, 5e7, 4, 256, 1024, 4, 4096, 1, 0.003),
    _Shape(20_000_000, 1e9, 6, 512, 2048, 8, 4096, 4, 0.001),
)
# The number of BPE merges, by the least number of words.
_MERGES = {0: 1000, 50_000: 2000, 300_000: 4000, 2_000_000: 8000, 5_000_000: 16_000, 20_000_000: 32_000}


def fit_budget(corpus: CorpusSize, systems: Sequence[System], seeds: int, hours: float | None) -> Budget:
    """Takes the largest model that the corpus and the time justify, and trains it for as long as the time allows."""
    merges = max(merges for least, merges in _MERGES.items() if corpus.words >= least)
    epoch = corpus.words * _SUBWORDS_A_WORD  # in tokens

    def afforded(shape: _Shape) -> tuple[float, _Clock]:
        clock = _Clock(corpus, systems, seeds, _tokens_a_second(shape, merges, corpus))
        if hours is None:
            return max(clock.tokens_within(_USUAL_HOURS * _HOUR), _USUAL_EPOCHS * epoch), clock
        return clock.tokens_within(hours * _HOUR), clock

    shape = _SHAPES[0]
    tokens, clock = afforded(shape)
    for larger in _SHAPES[1:]:
        if corpus.words < larger.least_words or tokens < larger.least_tokens:
            break
        larger_tokens, larger_clock = afforded(larger)
        if larger_tokens < epoch:
            break
        shape, tokens, clock = larger, larger_tokens, larger_clock

    update_tokens = shape.batch_tokens * shape.accumulate
    least_tokens = max(epoch, _FEWEST_UPDATES * update_tokens)
    if tokens < least_tokens:
        needed = math.ceil(11 * clock.seconds(least_tokens) / _HOUR) / 10  # with a tenth to spare
        raise SynmtError(
            f"--hours: {len(systems)} systems with {seeds} seeds need at least {needed:g} hours on this machine, "
            "even for the shortest useful training. Give more hours, fewer methods or a smaller corpus."
        )
    updates = max(min(tokens, _MOST_EPOCHS * epoch) / update_tokens, _FEWEST_UPDATES)
    updates = _FEWEST_UPDATES * int(updates / _FEWEST_UPDATES)
    epochs = updates * update_tokens / epoch
    return Budget(merges, _defaults(shape, updates, epochs), epochs, clock.seconds(updates * update_tokens) / _HOUR)


class _Clock:
    """The time of a whole run, which grows in proportion to the tokens that each model is trained on."""

    def __init__(self, corpus: CorpusSize, systems: Sequence[System], seeds: int, tokens_a_second: float) -> None:
        cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
        workers = len(local_gpus()) or cores
        # The validation set is translated twice, first to choose the length penalty.
        sentences = _SEARCH_COST * (2 * corpus.valid_pairs + corpus.test_pairs)
        sentences += _VALIDATION_COST * _VALIDATIONS * corpus.valid_pairs
        scoring = _SECONDS_A_RUN + sentences * _sentence_length(corpus) / tokens_a_second
        preparing = corpus.words / _PREPARED_WORDS_A_SECOND / cores
        self._fixed = _FIXED_SECONDS + preparing + math.ceil(len(systems) * seeds / workers) * scoring

        costs = [system.method.relative_cost * (_FINE_TUNING_SHARE if system.parent else 1) for system in systems]
        loads = [0.0] * workers
        for cost in sorted(costs * seeds, reverse=True):  # each training goes to the worker that is free first
            loads[loads.index(min(loads))] += cost
        self._seconds_a_token = max(loads) / tokens_a_second

    def seconds(self, tokens: float) -> float:
        return self._fixed + tokens * self._seconds_a_token

    def tokens_within(self, seconds: float) -> float:
        return (seconds - self._fixed) / self._seconds_a_token


def _sentence_length(corpus: CorpusSize) -> int:
    return math.ceil(corpus.words / corpus.pairs * _SUBWORDS_A_WORD)


def _tokens_a_second(shape: _Shape, merges: int, corpus: CorpusSize) -> float:
    from synmt.training.timing import seconds_an_update

    transformer = method_from_entry({"method": "transformer", **_defaults(shape, 1000, _MOST_EPOCHS)["transformer"]})
    vocabulary = merges + 2 * corpus.characters  # a character can end a word, or not
    seconds = seconds_an_update(transformer, vocabulary, min(_sentence_length(corpus), shape.batch_tokens))
    return shape.batch_tokens * shape.accumulate / seconds


def _defaults(shape: _Shape, updates: int, epochs: float) -> dict[str, dict[str, Any]]:
    """The more often a model sees each pair, the more dropout it gets."""
    dropout = 0.0 if epochs < 6 else 0.05 if epochs < 15 else 0.1
    batch = {"batch_tokens": shape.batch_tokens, "accumulate": shape.accumulate}
    training = batch | {
        "updates": updates,
        "warmup": min(updates // 15, 2000),
        "decay": "linear",
        "max_grad_norm": 1.0,
        "validate_every": updates // _VALIDATIONS,
        "average": 1 if epochs < 15 else 2,
        "dropout": dropout,
    }
    transformer = {key: getattr(shape, key) for key in ("layers", "size", "feed_forward", "heads", "learning_rate")}
    transformer |= {"source_word_dropout": dropout, "target_word_dropout": dropout, "attention_dropout": 0.0}
    fine_tuning = max(round(updates * _FINE_TUNING_SHARE), _FEWEST_UPDATES)
    schedule: dict[str, Any] = {"updates": fine_tuning, "warmup": fine_tuning // 10, "validate_every": fine_tuning // 5}
    schedule |= {"learning_rate": round(0.0256 / shape.size, 6), "decay": "linear", "average": 1}
    return {
        "transformer": transformer | training,
        "rnn": {"size": shape.size, "learning_rate": 0.512 / shape.size} | training,
        "finetune": batch | schedule,
    }
