"""A training YAML as `onmt_train` reads it, and the step, learning rate and Adam state that it would take up."""

import logging
from argparse import Namespace
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, NoReturn

import torch
from onmt import opts
from onmt.utils.optimizers import Optimizer, make_learning_rate_decay_fn
from onmt.utils.parse import ArgumentParser
from torch import Tensor

from synmt.base.errors import SynmtError
from synmt.config.load import load_yaml

log = logging.getLogger(__name__)

_OPTIONS = (
    *("optim", "learning_rate", "decay_method", "warmup_steps", "learning_rate_decay", "start_decay_steps"),
    *("decay_steps", "adam_beta1", "adam_beta2", "max_grad_norm"),
)
Moments = dict[int, dict[str, Tensor]]


class _Parser(ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise SynmtError(message)


@cache
def _parser() -> Any:
    parser = _Parser()
    opts.train_opts(parser)
    return parser


def read_options(path: Path) -> Namespace:
    """The options that `onmt_train -config PATH` would have, with `data` parsed into a mapping."""
    if not path.is_file():
        raise SynmtError("no such file.")
    load_yaml(path.read_bytes())  # OpenNMT-py's own reader has no limit on aliases
    try:
        options, unknown = _parser().parse_known_args(["-config", str(path)])
    except UnicodeError as error:
        raise SynmtError(f"not readable as YAML in UTF-8: {error}") from None
    options.data = load_yaml(options.data)
    if not isinstance(options.data, dict):
        raise SynmtError("`data` needs a name for each corpus, with `path_src` and `path_tgt` under it.")
    if names := dict.fromkeys(f"`{word[2:].partition('=')[0]}`" for word in unknown if word.startswith("--")):
        log.warning("not used, and unknown to onmt_train too: %s", ", ".join(names))
    return options


def changed(options: Namespace, names: Iterable[str]) -> list[str]:
    """Those of these options that are set to something other than their default, as they would be written."""
    values = {name: getattr(options, name, None) for name in names}
    return [f"`{name}: {value}`" for name, value in values.items() if value not in (None, _parser().get_default(name))]


@dataclass(frozen=True)
class Schedule:
    """Where a stock training stopped, and how its learning rate goes on from there."""

    options: Namespace  # those of the optimiser
    step: int  # the updates so far
    moments: Moments  # Adam's, by the parameter's number

    @classmethod
    def after(cls, checkpoint: Mapping[str, Any], given: Namespace, network: Any) -> "Schedule":
        """Follows `reset_optim` of the YAML, `given`."""
        saved = vars(checkpoint["opt"])
        reset = given.reset_optim if "optim" in checkpoint else "all"
        state = {} if reset == "all" else checkpoint["optim"] or {}  # a released or averaged model has None
        inherits = reset in ("none", "states")
        chosen = vars(given) | (saved if inherits else {})
        if chosen["optim"] not in ("adam", "fusedadam", "sparseadam"):
            raise SynmtError(
                f"only Adam is supported, and {'this checkpoint' if inherits else 'the YAML'} has "
                f"`optim: {chosen['optim']}`. Put `optim: adam`, a `learning_rate` and `reset_optim: all` in the YAML."
            )
        if ignored := changed(given, [name for name in _OPTIONS if getattr(given, name) != chosen[name]]):
            log.warning(
                "not used: %s; as in onmt_train, the checkpoint's hold unless `reset_optim` is `keep_states` or `all`",
                ", ".join(ignored),
            )
        options = Namespace(**{name: chosen[name] for name in _OPTIONS})
        vars(options).update(optim="adam", normalization="tokens", hidden_size=network.generator.in_features)
        # Gradients that were normalised by sentences are of another scale than ours.
        usable = reset != "states" and state and (saved["optim"], saved["normalization"]) == ("adam", "tokens")
        return cls(options, state.get("training_step", 1) - 1, _moments(state["optimizer"], network) if usable else {})

    def scale(self, update: int) -> float:
        """The factor on `learning_rate` at an update of this run, counted from 1."""
        decay = make_learning_rate_decay_fn(self.options)
        return decay(self.step + update) if decay else 1.0

    def recipe(self) -> dict[str, Any]:
        """What must be unchanged for an interrupted run to resume."""
        return {**vars(self.options), "reset_optim": [self.step, bool(self.moments)]}

    def describe(self, updates: int) -> str:
        """One line for the log, about the next `updates` steps."""
        rate = self.options.learning_rate
        first, last = rate * self.scale(1), rate * self.scale(updates)
        return (
            f"steps {self.step + 1} to {self.step + updates}, at a learning rate from {first:.3g} to {last:.3g} "
            f"(decay_method {self.options.decay_method}); "
            f"Adam's state {'continues' if self.moments else 'starts anew'}"
        )

    def continue_in(self, optimizer: Optimizer) -> None:
        """The optimiser must hold the network's parameters ahead of any others."""
        optimizer._learning_rate_decay_fn = self.scale
        state = optimizer.state_dict()
        state["optimizer"]["state"] = self.moments
        state["optimizer"]["param_groups"][0]["betas"] = self._betas()
        optimizer.load_state_dict(state)

    def final_state(self, optimizer: Optimizer, network: Any) -> dict[str, Any]:
        """The state of a stock optimiser that has made these updates, and knows only the network."""
        state, adam = optimizer.state_dict(), torch.optim.Adam(network.parameters(), betas=self._betas()).state_dict()
        adam["state"] = {
            number: {name: value.cpu() for name, value in moments.items()}
            for number, moments in state["optimizer"]["state"].items()
            if number < len(adam["param_groups"][0]["params"])
        }
        step = self.step + state["training_step"]
        return {"training_step": step, "decay_step": step, "optimizer": adam}

    def _betas(self) -> tuple[float, float]:
        return self.options.adam_beta1, self.options.adam_beta2


def _moments(adam: Mapping[str, Any], network: Any) -> Moments:
    """Empty if a part of the network was frozen, since the numbers then mean other parameters."""
    return adam["state"] if len(adam["param_groups"][0]["params"]) == len(list(network.parameters())) else {}
