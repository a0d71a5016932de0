"""What a training YAML of stock OpenNMT-py means here: its model, its corpora, and our settings."""

import logging
import math
from argparse import Namespace
from pathlib import Path
from typing import Any, NamedTuple

from synmt.base.errors import SynmtError, prefixed
from synmt.base.files import checksum
from synmt.config.load import load_yaml
from synmt.models.stock.codec import StockCodec
from synmt.models.stock.model import StockModel, changed, load_stock, option_parser

log = logging.getLogger(__name__)

_REFUSED = (
    *("n_src_feats", "update_vocab", "single_pass", "n_sample", "parallel_mode", "truncated_decoder"),
    *("src_seq_length_trunc", "tgt_seq_length_trunc", "lambda_align", "lambda_coverage", "lm_prior_lambda"),
    *("freeze_encoder", "freeze_decoder", "freeze_word_vecs_enc", "freeze_word_vecs_dec"),
    *("lora_layers", "lora_embedding", "quant_layers", "zero_out_prompt_loss"),
)
_IGNORED = (
    *("early_stopping", "average_decay", "keep_checkpoint", "save_format", "valid_metrics", "valid_batch_size"),
    *("batch_size_multiple", "bucket_size", "dropout_steps", "tensorboard", "log_file", "report_every"),
)


class Corpus(NamedTuple):
    """A source and a target file, with the most subwords that a line of each may have."""

    paths: tuple[Path, Path]
    longest: tuple[float, float]


class StockTraining:
    """`corpora` has those of `train`, in the YAML's order, and that of `valid`."""

    def __init__(self, config: Path) -> None:
        with prefixed(config):
            self.options = options = _read_options(config)
            _check_options(options)
            self.corpora = _corpora(options)
        with prefixed(options.train_from):
            checkpoint = load_stock(Path(options.train_from))
            self.model = StockModel(checkpoint, options)
        self.codec = StockCodec(checkpoint["vocab"])
        self.output = Path(f"{options.save_model}_step_{options.train_steps}.pt")

    def settings(self) -> dict[str, Any]:
        """The YAML's options as our settings. The model scales the learning rate, so our warm-up and decay are off."""
        options = self.options
        schedule = self.model.schedule
        step = self.model.first_step
        updates = options.train_steps - step
        if updates < 1:
            raise SynmtError(
                f"`train_steps` is {options.train_steps}, and the checkpoint is at step {step}. Raise `train_steps`: "
                "it includes the checkpoint's steps."
            )
        rates = [f"{schedule.learning_rate * self.model.rate_scale(update):.3g}" for update in (1, updates)]
        log.info("steps %d to %d, at a learning rate from %s to %s", step + 1, options.train_steps, *rates)
        log.info("Adam's state %s", "continues" if self.model.moments else "starts anew")
        intervals = (options.valid_steps, options.save_checkpoint_steps, updates)
        return {
            "updates": updates,
            "batch_tokens" if options.batch_type == "tokens" else "batch_sentences": options.batch_size,
            # One device takes every rank's batches, so an update is as large as in stock training.
            "accumulate": _accumulation(options, step + 1) * max(len(options.gpu_ranks), 1),
            "label_smoothing": options.label_smoothing,
            "validate_every": min(interval for interval in intervals if interval > 0),
            "learning_rate": schedule.learning_rate,
            "warmup": 0,
            "decay": "none",
            "adam_beta2": schedule.adam_beta2,
            "max_grad_norm": schedule.max_grad_norm,
        }

    def recipe(self) -> dict[str, Any]:
        """What must be unchanged, beside the settings, for an interrupted run to resume."""
        recipe = vars(self.model.schedule) | {"reset_optim": [self.model.first_step, bool(self.model.moments)]}
        recipe["train_from"] = checksum(Path(self.options.train_from))
        for name, parts in self.corpora.items():
            recipe[f"the {name} corpus"] = [[*map(checksum, part.paths), *map(str, part.longest)] for part in parts]
        if self.options.override_opts:
            recipe["the YAML, with override_opts"] = checksum(Path(self.options.config))
        return recipe


def _read_options(path: Path) -> Namespace:
    """The options that `onmt_train -config PATH` would have, with `data` parsed into a mapping."""
    if not path.is_file():
        raise SynmtError("no such file.")
    load_yaml(path.read_bytes())  # OpenNMT-py's own reader has no limit on aliases
    try:
        options, unknown = option_parser().parse_known_args(["-config", str(path)])
    except UnicodeError as error:
        raise SynmtError(f"not readable as YAML in UTF-8: {error}") from None
    options.data = load_yaml(options.data)
    if not isinstance(options.data, dict):
        raise SynmtError("`data` needs a name for each corpus, with `path_src` and `path_tgt` under it.")
    if names := dict.fromkeys(f"`{word[2:].partition('=')[0]}`" for word in unknown if word.startswith("--")):
        log.warning("not used, and unknown to onmt_train too: %s", ", ".join(names))
    return options


def _check_options(options: Namespace) -> None:
    """Refuses the options that synmt cannot honour, and warns of those that it ignores."""
    if not options.train_from:
        raise SynmtError("`train_from` is required: the checkpoint to fine-tune.")
    if refused := changed(options, _REFUSED):
        raise SynmtError(f"synmt finetune does not support {', '.join(refused)}.")
    if ignored := changed(options, _IGNORED):
        log.warning("not used: %s", ", ".join(ignored))
    if options.normalization != "tokens":
        log.warning("not used: `normalization: sents`; the loss is a mean over tokens")
    if len(options.gpu_ranks) > 1:
        log.warning("one GPU takes the batches of all %d `gpu_ranks`", len(options.gpu_ranks))
    if options.model_dtype == "fp16":
        log.warning("not used: `model_dtype: fp16`; for mixed precision, add --set precision=bfloat16")


def _corpora(options: Namespace) -> dict[str, list[Corpus]]:
    corpora = {name: _corpus(f"data.{name}", entry, options) for name, entry in options.data.items()}
    valid = corpora.pop("valid", None)
    if not valid or not corpora:
        raise SynmtError("`data` needs a training corpus and one named `valid`.")
    if len(corpora) > 1:
        log.warning("not used: corpus weights; %s are shuffled as one corpus", ", ".join(map(str, corpora)))
    return {"train": list(corpora.values()), "valid": [valid]}


def _corpus(where: str, entry: Any, options: Namespace) -> Corpus:
    if not isinstance(entry, dict) or not entry.get("path_src") or not entry.get("path_tgt"):
        raise SynmtError(f"{where} needs `path_src` and `path_tgt`.")
    transforms = options.transforms if entry.get("transforms") is None else entry["transforms"]
    if others := [str(name) for name in transforms if name != "filtertoolong"]:
        raise SynmtError(
            f"{where}: the only transform supported is `filtertoolong`, and it has {', '.join(others)}. "
            "Apply them to the files beforehand, and name the segmented files."
        )
    source, target = Path(str(entry["path_src"])), Path(str(entry["path_tgt"]))
    for path in (source, target):
        if not path.is_file():
            raise SynmtError(f"{where}: {path} is not a file. Paths are relative to the current folder.")
    longest = (options.src_seq_length, options.tgt_seq_length - 2) if transforms else (math.inf, math.inf)
    return Corpus((source, target), longest)


def _accumulation(options: Namespace, step: int) -> int:
    if len(options.accum_count) != len(options.accum_steps) or options.accum_steps[0] >= step:
        raise SynmtError("`accum_steps` needs one step for each `accum_count`, starting with 0.")
    if any(step <= start < options.train_steps for start in options.accum_steps):
        log.warning("not used: the changes of `accum_count` after step %d", step)
    return [count for count, start in zip(options.accum_count, options.accum_steps, strict=True) if start < step][-1]
