"""benepar's two model formats, read without running code from them."""

import pickle
from pathlib import Path

import torch
from benepar.nkutil import HParams
from benepar.parse_chart import ChartParser
from transformers import AutoConfig

from synmt.errors import SynmtError

# The published layout: these weights, config.json with a `benepar` entry, and a tokenizer's files.
_WEIGHTS = "benepar_model.bin"
# A model without a pretrained encoder is one file.
_SINGLE_FILE = "benepar_model.pt"


def load_model(folder: Path) -> ChartParser:
    try:
        if (folder / _WEIGHTS).is_file():
            if any(b'"auto_map"' in path.read_bytes() for path in folder.glob("*config.json")):
                raise SynmtError(f"{folder} asks to run code of its own (`auto_map`), which synmt never does.")
            config = AutoConfig.from_pretrained(folder).benepar | {"pretrained_model_path": str(folder)}
            weights = torch.load(folder / _WEIGHTS, map_location="cpu", weights_only=True)
        elif (folder / _SINGLE_FILE).is_file():
            saved = torch.load(folder / _SINGLE_FILE, map_location="cpu", weights_only=True)
            config, weights = saved["config"], saved["state_dict"]
        else:
            raise SynmtError(f"{folder} is not a benepar model's folder: it has no {_WEIGHTS}.")
        model = ChartParser(**config | {"hparams": HParams(**{"force_root_constituent": True} | config["hparams"])})
        # The published models date from when transformers saved this constant with the weights.
        weights.pop("pretrained_model.embeddings.position_ids", None)
        model.load_state_dict(weights)
    except (OSError, ValueError, AttributeError, RuntimeError, pickle.UnpicklingError) as error:
        raise SynmtError(f"{folder} is not a whole benepar model: {error}") from None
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
