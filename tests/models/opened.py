"""A trained system's model and data, as its jobs see them."""

from unittest.mock import patch

import numpy as np
import torch

from synmt.models import load_model
from synmt.stages.arrays import SetArrays

CPU = torch.device("cpu")


def opened(experiment, name, set_name="valid"):
    system = next(system for system in experiment.config.systems if system.name == name)
    system.root.method.register()
    folder = experiment.make(f"models/{name}/seed1")
    arrays = SetArrays(**getattr(experiment.jobs[f"models/{name}/seed1"].step, set_name).model_dump())
    for _, source in arrays:
        if source:
            source.folder = experiment.store.folder(source.origin)
    examples = arrays.open(system.reader.method.streams())
    model = load_model(folder)
    model.network.eval()
    return model, examples


def whole_batch(examples):
    return examples.batch(np.arange(len(examples.target)), CPU)


def weights(experiment, name):
    return opened(experiment, name)[0].network.state_dict()


def same_weights(first, second):
    return first.keys() == second.keys() and all(torch.equal(first[name], second[name]) for name in first)


def search(model, examples, decoding, batch_tokens=2048):
    with patch("synmt.models.own.search.BATCH_TOKENS", batch_tokens):
        return model.search(examples, decoding)
