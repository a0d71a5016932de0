"""benepar's two model formats, read without running code from them."""

import pickle
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any
from unittest.mock import patch

import torch
from benepar.nkutil import HParams
from benepar.parse_chart import ChartParser
from transformers import AutoConfig, AutoModel, AutoTokenizer

from synmt.plugin import SynmtError

# The published layout: these weights, config.json with a `benepar` entry, and a tokenizer's files.
_WEIGHTS = "benepar_model.bin"
# A model without a pretrained encoder is one file.
_SINGLE_FILE = "benepar_model.pt"


def new_parser(*arguments: Any, **options: Any) -> ChartParser:
    """benepar cannot pass `trust_remote_code` on, and without it transformers asks on standard input."""
    loaders = [(kind, "from_pretrained") for kind in (AutoConfig, AutoModel, AutoTokenizer)]
    with ExitStack() as stack:
        for kind, name in [*loaders, (AutoModel, "from_config")]:
            stack.enter_context(patch.object(kind, name, partial(getattr(kind, name), trust_remote_code=False)))
        return ChartParser(*arguments, **options)


def refusal(folder: Path, expected: str, error: Exception) -> SynmtError:
    """Why a folder did not load, without transformers' advice to trust its code."""
    if "trust_remote_code" in str(error):
        return SynmtError(f"{folder} asks to run code of its own (`auto_map`), which synmt never does.")
    return SynmtError(f"{folder} is not {expected}: {error}")


def load_model(folder: Path) -> ChartParser:
    try:
        if (folder / _WEIGHTS).is_file():
            config = AutoConfig.from_pretrained(folder, trust_remote_code=False).benepar
            config |= {"pretrained_model_path": str(folder)}
            weights = torch.load(folder / _WEIGHTS, map_location="cpu", weights_only=True)
        elif (folder / _SINGLE_FILE).is_file():
            saved = torch.load(folder / _SINGLE_FILE, map_location="cpu", weights_only=True)
            config, weights = saved["config"], saved["state_dict"]
        else:
            raise SynmtError(f"{folder} is not a benepar model's folder: it has no {_WEIGHTS}.")
        model = new_parser(**config | {"hparams": HParams(**{"force_root_constituent": True} | config["hparams"])})
        # The published models date from when transformers saved this constant with the weights.
        weights.pop("pretrained_model.embeddings.position_ids", None)
        model.load_state_dict(weights)
    except (OSError, ValueError, AttributeError, RuntimeError, pickle.UnpicklingError) as error:
        raise refusal(folder, "a whole benepar model", error) from None
    return model.eval()


def save_model(model: ChartParser, folder: Path) -> None:
    model.cpu()
    if model.pretrained_model is None:
        torch.save({"config": model.config, "state_dict": model.state_dict()}, folder / _SINGLE_FILE)
        return
    model.pretrained_model.config.benepar = model.config
    model.pretrained_model.config.save_pretrained(folder)
    model.retokenizer.tokenizer.save_pretrained(folder)
    torch.save(model.state_dict(), folder / _WEIGHTS)
