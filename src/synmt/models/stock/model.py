"""A checkpoint of stock OpenNMT-py, with the step, the learning rate and Adam's state at which its training stopped."""

import logging
import zipfile
from argparse import Namespace
from collections.abc import Iterable, Mapping
from functools import cache
from pathlib import Path
from typing import Any, NoReturn

import torch
from onmt import opts
from onmt.utils.optimizers import make_learning_rate_decay_fn
from onmt.utils.parse import ArgumentParser

from synmt.base.errors import SynmtError
from synmt.base.files import MODEL
from synmt.models.own.model import OwnModel
from synmt.models.tensors import check_torch_for, load_own_pickle, save_pickle
from synmt.subwords.vocabulary import SPECIALS, START

log = logging.getLogger(__name__)

_UNSUPPORTED = (
    *("model_task", "n_src_feats", "copy_attn", "generator_function", "lambda_align"),
    *("relative_positions_buckets", "multiquery", "num_kv", "sliding_window", "num_experts"),
    *("lora_layers", "lora_embedding", "quant_layers", "freeze_word_vecs_enc", "freeze_word_vecs_dec"),
)
# The model is whole and on one device, however it was trained. `scaled-dot-flash` is the same sum by another kernel.
_ONE_DEVICE = {"self_attn_type": "scaled-dot", "parallel_mode": "data_parallel", "world_size": 1, "use_ckpting": []}
_OPTIMIZER_OPTIONS = (
    *("optim", "learning_rate", "decay_method", "warmup_steps", "learning_rate_decay", "start_decay_steps"),
    *("decay_steps", "adam_beta1", "adam_beta2", "max_grad_norm"),
)
_NOT_A_CHECKPOINT = "not a whole checkpoint of OpenNMT-py 3."


class StockModel(OwnModel):
    """As `onmt_train` would take it up with the options of the YAML, `given`."""

    def __init__(self, checkpoint: Mapping[str, Any], given: Namespace) -> None:
        _check_vocabularies(checkpoint["vocab"])
        try:
            super().__init__(_model_options(checkpoint, given), checkpoint["vocab"])
            self.load_weights(checkpoint)
        except (AssertionError, RuntimeError, ValueError) as error:
            detail = str(error).strip().rpartition("\n")[2].strip()
            whose = "the YAML's, with `override_opts`" if given.override_opts else "its own"
            raise SynmtError(f"its weights do not fit the model's options ({whose}): {detail}") from None
        saved = vars(checkpoint["opt"])
        reset = given.reset_optim if "optim" in checkpoint else "all"
        state = {} if reset == "all" else checkpoint["optim"] or {}  # a released or averaged model has None
        self.updates = self.first_step = state.get("training_step", 1) - 1
        self.schedule = _optimizer_options(given, saved if reset in ("none", "states") else {})
        self.schedule.hidden_size = self.network.generator.in_features
        self.moments = {}  # Adam's, by the parameter's number
        # Gradients that were normalised by sentences are of another scale than ours.
        if reset != "states" and state and (saved["optim"], saved["normalization"]) == ("adam", "tokens"):
            numbers = state["optimizer"]["param_groups"][0]["params"]
            if len(numbers) == len(list(self.network.parameters())):  # or else a part was frozen
                self.moments = state["optimizer"]["state"]

    def rate_scale(self, update: int) -> float:
        """The factor on `learning_rate` at an update of this run, counted from 1."""
        decay = make_learning_rate_decay_fn(self.schedule)
        return decay(self.first_step + update) if decay else 1.0

    def continue_optimizer(self, optimizer: Any) -> None:
        """The optimiser must hold the network's parameters ahead of any others."""
        self._optimizer = optimizer
        optimizer._learning_rate_decay_fn = self.rate_scale
        state = optimizer.state_dict()
        state["optimizer"]["state"] = self.moments
        state["optimizer"]["param_groups"][0]["betas"] = self.schedule.adam_beta1, self.schedule.adam_beta2
        optimizer.load_state_dict(state)

    def save(self, folder: Path) -> None:
        """With the state of a stock optimiser that knows only the network, and with nothing that is synmt's."""
        ours = self._optimizer.state_dict()["optimizer"]
        adam = torch.optim.Adam(self.network.parameters(), betas=ours["param_groups"][0]["betas"]).state_dict()
        for number in ours["state"].keys() & adam["param_groups"][0]["params"]:
            adam["state"][number] = {name: value.cpu() for name, value in ours["state"][number].items()}
        state = {"training_step": self.updates + 1, "decay_step": self.updates + 1, "optimizer": adam}
        save_pickle(self.checkpoint(**vars(self.schedule)) | {"optim": state}, folder / MODEL)


def _model_options(checkpoint: Mapping[str, Any], given: Namespace) -> Namespace:
    """As in `onmt_train`, they are the checkpoint's unless the YAML has `override_opts`."""
    saved = {} if given.override_opts else vars(ArgumentParser.ckpt_model_opts(checkpoint["opt"]))
    options = Namespace(**vars(given) | saved)
    vars(options).pop("_all_transform", None)  # a set, which stock tools could not load safely; they do without
    ArgumentParser.update_model_opts(options)
    _check_network(options)
    vars(options).update(_ONE_DEVICE, update_vocab=False)
    for name in ("dropout", "attention_dropout"):
        if changed(given, [name]) and getattr(given, name) != getattr(options, name):
            log.warning("not used: the YAML's `%s`; as in onmt_train, it needs `override_opts: true`", name)
    # What OpenNMT-py's own loader does for the checkpoints of its earlier 3.x releases.
    options.add_ffnbias = any("w_1.bias" in name for name in checkpoint["model"])
    return options


def _optimizer_options(given: Namespace, inherited: Mapping[str, Any]) -> Namespace:
    chosen = {name: inherited.get(name, getattr(given, name)) for name in _OPTIMIZER_OPTIONS}
    if chosen["optim"] not in ("adam", "fusedadam", "sparseadam"):
        raise SynmtError(
            f"only Adam is supported, and {'this checkpoint' if inherited else 'the YAML'} has "
            f"`optim: {chosen['optim']}`. Put `optim: adam`, a `learning_rate` and `reset_optim: all` in the YAML."
        )
    if ignored := changed(given, [name for name in chosen if getattr(given, name) != chosen[name]]):
        reason = "as in onmt_train, the checkpoint's values are used unless `reset_optim` is `keep_states` or `all`"
        log.warning("not used: %s; %s", ", ".join(ignored), reason)
    return Namespace(**chosen | {"optim": "adam", "normalization": "tokens"})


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


def load_stock(path: Path) -> dict[str, Any]:
    """The checkpoint's dictionary. Messages leave out the path, which the caller puts in front."""
    if not path.is_file():
        raise SynmtError("no such file. Paths are relative to the current folder.")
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


class _Parser(ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise SynmtError(message)


@cache
def option_parser() -> Any:
    """That of `onmt_train`."""
    parser = _Parser()
    opts.train_opts(parser)
    return parser


def changed(options: Namespace, names: Iterable[str]) -> list[str]:
    """Those of these options that are set to something other than their default, as they would be written."""
    values = {name: getattr(options, name, None) for name in names}
    return [
        f"`{name}: {value}`" for name, value in values.items() if value not in (None, option_parser().get_default(name))
    ]
