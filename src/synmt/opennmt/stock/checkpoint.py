"""From a checkpoint of stock OpenNMT-py to a model, without running code from it, and back into one."""

import logging
import zipfile
from argparse import Namespace
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch
from onmt.inputters.inputter import dict_to_vocabs
from onmt.model_builder import build_base_model
from onmt.utils.parse import ArgumentParser

from synmt.base.errors import SynmtError
from synmt.opennmt.model import Model, load_weights
from synmt.opennmt.stock.options import changed
from synmt.subwords.vocabulary import SPECIALS, START
from synmt.tensors import check_torch_for, load_own_pickle, save_pickle

log = logging.getLogger(__name__)

_UNSUPPORTED = (
    *("model_task", "n_src_feats", "copy_attn", "generator_function", "lambda_align"),
    *("relative_positions_buckets", "multiquery", "num_kv", "sliding_window", "num_experts"),
    *("lora_layers", "lora_embedding", "quant_layers", "freeze_word_vecs_enc", "freeze_word_vecs_dec"),
)
# The model is whole and on one device, however it was trained. `scaled-dot-flash` is the same sum by another kernel.
_ONE_DEVICE = {"self_attn_type": "scaled-dot", "parallel_mode": "data_parallel", "world_size": 1, "use_ckpting": []}


def build_model(checkpoint: Mapping[str, Any], given: Namespace) -> Model:
    """As in `onmt_train`, the model's options are the checkpoint's unless the YAML, `given`, has `override_opts`."""
    saved = {} if given.override_opts else vars(ArgumentParser.ckpt_model_opts(checkpoint["opt"]))
    options = Namespace(**vars(given) | saved)
    vars(options).pop("_all_transform", None)  # a set, which older torch does not load safely; stock does without
    ArgumentParser.update_model_opts(options)
    _check_network(options)
    _check_vocabularies(checkpoint["vocab"])
    vars(options).update(_ONE_DEVICE, update_vocab=False)
    for name in ("dropout", "attention_dropout"):
        if changed(given, [name]) and getattr(given, name) != getattr(options, name):
            log.warning("not used: the YAML's `%s`; as in onmt_train, it needs `override_opts: true`", name)
    # What OpenNMT-py's own loader does for the checkpoints of its earlier 3.x releases.
    options.add_ffnbias = any("w_1.bias" in name for name in checkpoint["model"])
    vocabs = dict_to_vocabs(checkpoint["vocab"])
    try:
        network = build_base_model(options, vocabs)
        load_weights(network, checkpoint)
    except (AssertionError, RuntimeError, ValueError) as error:
        detail = str(error).strip().rpartition("\n")[2].strip()
        whose = "the YAML's, with `override_opts`" if given.override_opts else "its own"
        raise SynmtError(f"its weights do not fit the model's options ({whose}): {detail}") from None
    return Model(network, options, vocabs)


def _check_network(options: Namespace) -> None:
    if (options.encoder_type, options.decoder_type) != ("transformer", "transformer"):
        raise SynmtError(
            f"only Transformers are supported, and this has `encoder_type: {options.encoder_type}` "
            f"and `decoder_type: {options.decoder_type}`."
        )
    faults = changed(options, _UNSUPPORTED)
    if options.max_relative_positions < 0:
        faults.append(f"rotary or ALiBi positions (`max_relative_positions: {options.max_relative_positions}`)")
    if options.self_attn_type == "average":
        faults.append("`self_attn_type: average`")
    if faults:
        raise SynmtError(f"synmt finetune does not support a model with {', '.join(faults)}.")


def _check_vocabularies(vocab: Mapping[str, Any]) -> None:
    for side in ("src", "tgt"):
        first = tuple(vocab[side][: len(SPECIALS)])
        if first != SPECIALS:
            raise SynmtError(
                f"its {side} vocabulary starts with {' '.join(first)}. Only OpenNMT-py's default is supported: "
                f"{' '.join(SPECIALS)}."
            )
    start = vocab.get("decoder_start_token", SPECIALS[START])
    if start != SPECIALS[START]:
        raise SynmtError(f"its `decoder_start_token` is {start!r}. Only {SPECIALS[START]} is supported.")


def save_stock(path: Path, model: Model, optimizer_options: Namespace, optimizer: Mapping[str, Any]) -> None:
    """Writes the model with its optimiser's options and state, and nothing that is synmt's."""
    save_pickle(model.checkpoint(**vars(optimizer_options)) | {"optim": optimizer}, path)


_NOT_A_CHECKPOINT = "not a whole checkpoint of OpenNMT-py 3."


def load_stock(path: Path) -> dict[str, Any]:
    """The checkpoint's dictionary. Messages leave out the path, which the caller puts in front."""
    if not path.is_file():
        raise SynmtError("no such file. Paths start from the current folder.")
    if not zipfile.is_zipfile(path):
        raise SynmtError(_NOT_A_CHECKPOINT)
    check_torch_for(path)
    try:
        with torch.serialization.safe_globals([Namespace, set]):
            checkpoint = load_own_pickle(path)
    except SynmtError:
        raise SynmtError("it holds objects other than tensors and options, and loading those could run code.") from None
    except (RuntimeError, ValueError, EOFError, OSError):
        raise SynmtError(_NOT_A_CHECKPOINT) from None
    if not isinstance(checkpoint, dict) or not {"opt", "vocab"} <= set(checkpoint):
        raise SynmtError(_NOT_A_CHECKPOINT)
    if "model" not in checkpoint:
        raise SynmtError("its weights are in safetensors files. Only `save_format: pytorch` is supported.")
    return checkpoint
