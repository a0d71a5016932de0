"""benepar's model formats, read without running code from them."""

from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any
from unittest.mock import patch

from benepar.nkutil import HParams
from benepar.parse_chart import ChartParser
from transformers import AutoConfig, AutoModel, AutoTokenizer

from synmt.base.files import read_json, write_json
from synmt.models.tensors import load_foreign_pickle, read_safetensors, save_pickle, write_safetensors
from synmt.plugin import SynmtError

# The published layout: these weights, config.json with a `benepar` entry, and a tokenizer's files.
_WEIGHTS = "benepar_model.bin"
# A model without a pretrained encoder is one file.
_SINGLE_FILE = "benepar_model.pt"
# What stands for those pickles in a model that synmt has trained or exported.
_SAFE_WEIGHTS = "benepar_model.safetensors"
_CHARACTER_CONFIG = "benepar_model.json"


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
        return SynmtError(f"{folder} needs to run its own code (`auto_map`), which synmt does not allow.")
    return SynmtError(f"{folder} is not {expected}: {error}")


def load_model(folder: Path) -> ChartParser:
    """From safetensors if the folder has them, and otherwise from benepar's own pickle."""
    try:
        config, weights = _config_and_weights(folder)
        model = new_parser(**config | {"hparams": HParams(**{"force_root_constituent": True} | config["hparams"])})
        # The published models date from when transformers saved this constant with the weights.
        weights.pop("pretrained_model.embeddings.position_ids", None)
        model.load_state_dict(weights)
    except (OSError, ValueError, AttributeError, RuntimeError) as error:
        raise refusal(folder, "a whole benepar model", error) from None
    return model.eval()


def _config_and_weights(folder: Path) -> tuple[dict[str, Any], dict[str, Any]]:
    if (folder / _CHARACTER_CONFIG).is_file():
        return read_json(folder / _CHARACTER_CONFIG), read_safetensors(folder / _SAFE_WEIGHTS)
    if (folder / _SINGLE_FILE).is_file():
        saved = load_foreign_pickle(folder / _SINGLE_FILE)
        return saved["config"], saved["state_dict"]
    if (folder / _SAFE_WEIGHTS).is_file():
        weights = read_safetensors(folder / _SAFE_WEIGHTS)
    elif (folder / _WEIGHTS).is_file():
        weights = load_foreign_pickle(folder / _WEIGHTS)
    else:
        raise SynmtError(f"{folder} is not a benepar model's folder: it has no {_WEIGHTS}.")
    config = AutoConfig.from_pretrained(folder, trust_remote_code=False).benepar
    return config | {"pretrained_model_path": str(folder)}, weights


def save_model(model: ChartParser, folder: Path) -> None:
    """As synmt loads it: with no pickle."""
    write_safetensors(model.state_dict(), folder / _SAFE_WEIGHTS)
    if model.pretrained_model is None:
        write_json(folder / _CHARACTER_CONFIG, model.config)
        return
    model.pretrained_model.config.benepar = model.config
    model.pretrained_model.config.save_pretrained(folder)
    model.retokenizer.tokenizer.save_pretrained(folder)


def save_for_benepar(model: ChartParser, folder: Path) -> None:
    """Adds the pickle that benepar itself loads."""
    weights = model.cpu().state_dict()
    if model.pretrained_model is None:
        save_pickle({"config": model.config, "state_dict": weights}, folder / _SINGLE_FILE)
    else:
        save_pickle(weights, folder / _WEIGHTS)
