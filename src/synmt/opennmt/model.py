"""An OpenNMT-py model, and its checkpoint: in the layout that stock OpenNMT-py loads, and read without running code."""

from argparse import Namespace
from collections import OrderedDict
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import torch
from onmt import opts
from onmt.inputters.inputter import dict_to_vocabs, vocabs_to_dict
from onmt.model_builder import build_base_model
from onmt.utils.parse import ArgumentParser
from torch import nn

from synmt.base.errors import check_format
from synmt.base.files import DESCRIPTION, MODEL, PUBLISHED, WEIGHTS, read_json, write_json
from synmt.subwords.vocabulary import Vocabulary
from synmt.tensors import load_own_pickle, read_safetensors, save_pickle, write_safetensors

if TYPE_CHECKING:
    from synmt.published.model import PublishedModel

FORMAT = 1

_GENERATOR = "generator."
# The model builder reads these, although OpenNMT-py lists them among its training options.
_OUTSIDE_MODEL_OPTS = {
    "dropout": [0.0],
    "attention_dropout": [0.0],
    "optim": "adam",
    "freeze_word_vecs_enc": False,
    "freeze_word_vecs_dec": False,
    "n_src_feats": 0,
    "use_ckpting": [],
    "world_size": 1,
    "parallel_mode": "data_parallel",
    "gpu_ranks": [],
}


@dataclass
class Model:
    """A network with the options and vocabularies that rebuild it, and the updates that it has had."""

    network: Any  # onmt.models.NMTModel
    options: Namespace
    vocabs: dict[str, Any]
    updates: int = 0

    @classmethod
    def create(cls, overrides: Mapping[str, Any], source: Vocabulary, target: Vocabulary) -> "Model":
        """A network with random weights. `overrides` replace OpenNMT-py's default model options."""
        options = ArgumentParser.defaults(opts.model_opts)
        # With `scaled-dot`, attention is the same computation on every device.
        vars(options).update({"self_attn_type": "scaled-dot", **_OUTSIDE_MODEL_OPTS, **overrides})
        ArgumentParser.update_model_opts(options)
        ArgumentParser.validate_model_opts(options)
        vocabs = dict_to_vocabs({"src": source.tokens, "tgt": target.tokens, "data_task": "seq2seq"})
        network = build_base_model(options, vocabs)
        _initialize(network)
        return cls(network, options, vocabs)

    @classmethod
    def load(cls, path: Path, device: torch.device | str = "cpu") -> "Model":
        """Reads what `save` wrote."""
        return cls.from_checkpoint(load_own_pickle(path), path, device)

    @classmethod
    def from_checkpoint(cls, checkpoint: Mapping[str, Any], path: Path, device: torch.device | str) -> "Model":
        """`path` is where it came from."""
        check_format(path, checkpoint["synmt"]["format"], FORMAT)
        options, vocabs = Namespace(**vars(checkpoint["opt"])), dict_to_vocabs(checkpoint["vocab"])
        network = build_base_model(options, vocabs)
        load_weights(network, checkpoint)
        return cls(network.to(device), options, vocabs, checkpoint["synmt"]["updates"])

    @classmethod
    def load_export(cls, folder: Path, device: torch.device | str = "cpu") -> "Model":
        """Reads what `export` wrote, and no pickle."""
        description = read_json(folder / DESCRIPTION)
        options = Namespace(**description["options"])
        vocabs = dict_to_vocabs(description["vocab"])
        network = build_base_model(options, vocabs)
        nn.Module.load_state_dict(network, read_safetensors(folder / WEIGHTS))
        return cls(network.to(device), options, vocabs, description["updates"])

    def export(self, folder: Path) -> None:
        """Writes the weights as safetensors, and the rest as JSON.

        For `onmt_translate` the rest is also in a `model.pt` without weights, which finds them beside it.
        """
        checkpoint = self.checkpoint()
        write_safetensors(self.network.state_dict(), folder / WEIGHTS)
        description = {"options": vars(self.options), "vocab": checkpoint["vocab"], "updates": self.updates}
        write_json(folder / DESCRIPTION, description, None)
        if self.is_plain_transformer:
            save_pickle({"vocab": checkpoint["vocab"], "opt": checkpoint["opt"]}, folder / MODEL)

    @property
    def is_plain_transformer(self) -> bool:
        """Whether stock OpenNMT-py and CTranslate2 can run it."""
        return self.options.encoder_type == self.options.decoder_type == "transformer"

    def save(self, path: Path) -> None:
        """Writes a stock checkpoint, with one more entry for synmt's format and the updates."""
        save_pickle(self.checkpoint() | {"synmt": {"format": FORMAT, "updates": self.updates}}, path)

    def checkpoint(self, **more_options: Any) -> dict[str, Any]:
        """The dictionary that stock OpenNMT-py saves, less the optimiser. It moves the network to the CPU."""
        # OpenNMT-py only asks that `opt` has attributes. Its usual Namespace is refused by `torch.load`
        # since torch 2.6; an OrderedDict with attributes is not, so stock tools need no unsafe loading.
        options: OrderedDict[str, Any] = OrderedDict()
        vars(options).update(vars(self.options) | more_options)
        weights = self.network.cpu().state_dict()
        return {
            "model": {name: value for name, value in weights.items() if not name.startswith(_GENERATOR)},
            "generator": self.network.generator.state_dict(),
            "vocab": vocabs_to_dict(self.vocabs),
            "opt": options,
        }

    def vocabulary(self, side: str) -> Vocabulary:
        """`side` is `src` or `tgt`."""
        return Vocabulary(self.vocabs[side].ids_to_tokens)

    @property
    def parameters(self) -> int:
        """The number of weights. Shared ones count once."""
        return sum(weights.numel() for weights in self.network.parameters())

    @property
    def device(self) -> torch.device:
        return next(self.network.parameters()).device


AnyModel: TypeAlias = "Model | PublishedModel"


def load_model(folder: Path, device: torch.device | str = "cpu") -> AnyModel:
    """The model in a job's folder, of either kind."""
    if not (folder / PUBLISHED).exists():
        return Model.load(folder / MODEL, device)
    from synmt.published.model import PublishedModel  # importing `transformers` takes seconds

    return PublishedModel.load(folder / PUBLISHED, device)


def save_auxiliary(path: Path, auxiliary: nn.Module, initial: dict[str, Any], labels: dict[str, list[str]]) -> None:
    """Saves an objective's weights after training and before it, apart from the stock checkpoint."""
    save_pickle({"format": FORMAT, "state": auxiliary.cpu().state_dict(), "initial": initial, "labels": labels}, path)


def load_weights(network: nn.Module, checkpoint: Mapping[str, Any]) -> None:
    """OpenNMT-py's own method cuts a weight that is too large down to size, and says nothing."""
    # Its earlier 3.x releases had the output layer inside a Sequential.
    generator = {_GENERATOR + name.removeprefix("0."): value for name, value in checkpoint["generator"].items()}
    nn.Module.load_state_dict(network, checkpoint["model"] | generator)


def _initialize(network: nn.Module) -> None:
    """OpenNMT-py's builder leaves these weights as uninitialised memory."""
    for module in network.modules():
        if isinstance(module, nn.Linear):
            nn.init.xavier_uniform_(module.weight)
            if module.bias is not None:
                nn.init.zeros_(module.bias)
    # Last, since the output layer shares them. Glorot's scale would shrink them as the vocabulary grows,
    # until position encodings drown the words.
    for module in network.modules():
        if isinstance(module, nn.Embedding):
            nn.init.normal_(module.weight, std=module.embedding_dim**-0.5)
