"""How long one update of a model takes on this machine."""

from statistics import median
from time import perf_counter
from typing import Any

import torch

from synmt.device import choose_device
from synmt.models import create_model
from synmt.plugin.method import Method
from synmt.subwords.vocabulary import SPECIALS, Vocabulary
from synmt.training.distributed import Team
from synmt.training.update import Updater

_SECONDS = 1.0  # for which it goes on timing
_FEWEST_UPDATES = 3


def seconds_an_update(method: Method[Any], vocabulary_size: int, length: int) -> float:
    """On one thread or one GPU, with random sentences of this length. The method must read only words."""
    torch.set_num_threads(1)
    device = choose_device("auto")
    vocabulary = Vocabulary([*SPECIALS, *map(str, range(vocabulary_size))])
    network = create_model(method.network([vocabulary.tokens]), vocabulary, vocabulary).network.to(device).train()
    updater = Updater(network, None, method.settings, Team(device), seed=(0,))

    sentences = max(method.settings.batch_tokens // length, 1)
    tokens = torch.randint(len(SPECIALS), vocabulary_size, (sentences, length + 1, 1))
    batch = {"src": tokens[:, :length], "srclen": torch.full((sentences,), length), "tgt": tokens}
    seconds: list[float] = []
    while len(seconds) < _FEWEST_UPDATES or sum(seconds[1:]) < _SECONDS:  # the first one also warms up
        started = perf_counter()
        updater.update([batch] * method.settings.accumulate, sentences * length).item()
        seconds.append(perf_counter() - started)
    return median(seconds[1:])
