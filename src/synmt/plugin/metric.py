"""The interface of a metric. Importing a metric must not import torch, since every plan does it."""

from collections.abc import Sequence
from typing import Any, ClassVar, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

References = Sequence[Sequence[str]]  # as sacreBLEU takes them: for each reference, its line of every sentence
Statistics = NDArray[Any]  # numbers that add up over sentences, on the last axis
Scores = NDArray[np.float64]


class Scoring(NamedTuple):
    """What the settings say about the text that is scored."""

    lang: str  # the target's
    tokenizer: str  # the name of the sacreBLEU tokeniser that finds its words
    lowercase: bool


class Metric:
    """A corpus score that is a function of sums over sentences, so that it can be resampled and cut into buckets."""

    name: ClassVar[str]  # only for a plugin in an experiment's plugins/ folder; an entry point has its own
    title: ClassVar[str] = ""  # in the report, if that is not its name
    higher_is_better: ClassVar[bool] = True
    libraries: ClassVar[tuple[str, ...]] = ()  # distributions whose version decides its scores

    def __init__(self, scoring: Scoring) -> None:
        self.scoring = scoring

    def statistics(self, sources: Sequence[str], hypotheses: Sequence[str], references: References) -> ArrayLike:
        """A row of numbers for each sentence. For the default `score`, that is the sentence's score and then 1."""
        raise NotImplementedError(f"{type(self).__name__} gives no statistics")

    def score(self, sums: Statistics) -> Scores:
        """The corpus score of summed rows: (..., numbers) to (...). By default, the mean of the sentences' scores."""
        return sums[..., 0] / sums[..., 1]

    def signature(self) -> str:
        """What a reader needs to reproduce the score. It is asked for after `statistics`."""
        return ""
