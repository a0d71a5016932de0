"""What a stock training YAML means here: its corpora, our settings, and what cannot be honoured."""

import logging
import math
from argparse import Namespace
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from synmt.base.errors import SynmtError
from synmt.base.settings import validate
from synmt.finetune.corpus import Corpus
from synmt.opennmt.stock.options import Schedule, changed
from synmt.plugin.method import Method
from synmt.plugin.registry import find_method
from synmt.plugin.settings import FineTuning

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
# Our settings that `--set` does not take, with what decides each.
_DECIDED_BY = {
    "updates": "the YAML's `train_steps`",
    "batch_tokens": "the YAML's `batch_size`",
    "batch_sentences": "the YAML's `batch_size`",
    "accumulate": "the YAML's `accum_count`",
    "label_smoothing": "the YAML's `label_smoothing`",
    "validate_every": "the YAML's `valid_steps`",
    "trees": "--trees",
    **dict.fromkeys(
        ("learning_rate", "warmup", "decay", "adam_beta2", "max_grad_norm"),
        "the checkpoint's options, or the YAML's with `reset_optim: keep_states` or `all`",
    ),
}


def check_options(options: Namespace) -> None:
    """Refuses the options that synmt cannot honour, and warns of those that it ignores."""
    if not options.train_from:
        raise SynmtError("`train_from` is required: the checkpoint to fine-tune.")
    if refused := changed(options, _REFUSED):
        raise SynmtError(f"synmt finetune does not support {', '.join(refused)}.")
    if ignored := changed(options, _IGNORED):
        log.warning("not used: %s", ", ".join(ignored))
    if options.normalization != "tokens":
        log.warning("not used: `normalization: sents`; the loss is a mean over tokens")
    if options.model_dtype == "fp16":
        log.warning("not used: `model_dtype: fp16`; for mixed precision, add --set precision=bfloat16")


def read_corpora(options: Namespace) -> dict[str, list[Corpus]]:
    """The corpora of `train`, in the YAML's order, and of `valid`."""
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
            raise SynmtError(f"{where}: {path} is not a file. Paths start from the current folder.")
    longest = (options.src_seq_length, options.tgt_seq_length - 2) if transforms else (math.inf, math.inf)
    return Corpus((source, target), longest)


def stock_settings(options: Namespace, schedule: Schedule) -> dict[str, Any]:
    """The YAML's options as our settings. `schedule` scales the learning rate, so our warm-up and decay are off."""
    updates = options.train_steps - schedule.step
    if updates < 1:
        raise SynmtError(
            f"`train_steps` is {options.train_steps}, and the checkpoint is at step {schedule.step}. "
            "It counts the checkpoint's steps too, so raise it."
        )
    intervals = (options.valid_steps, options.save_checkpoint_steps, updates)
    values = {
        "updates": updates,
        "batch_tokens" if options.batch_type == "tokens" else "batch_sentences": options.batch_size,
        # One device takes every rank's batches, so an update is as large as in stock training.
        "accumulate": _accumulation(options, schedule.step + 1) * max(len(options.gpu_ranks), 1),
        "label_smoothing": options.label_smoothing,
        "validate_every": min(interval for interval in intervals if interval > 0),
        "learning_rate": schedule.options.learning_rate,
        "warmup": 0,
        "decay": "none",
        "adam_beta2": schedule.options.adam_beta2,
        "max_grad_norm": schedule.options.max_grad_norm,
        "average": 1,
        "precision": "float32",
    }
    validate(FineTuning, values)
    return values


def _accumulation(options: Namespace, step: int) -> int:
    if len(options.accum_count) != len(options.accum_steps) or options.accum_steps[0] >= step:
        raise SynmtError("`accum_steps` needs one step for each `accum_count`, starting with 0.")
    if any(step <= start < options.train_steps for start in options.accum_steps):
        log.warning("not used: the changes of `accum_count` after step %d", step)
    return [count for count, start in zip(options.accum_count, options.accum_steps, strict=True) if start < step][-1]


def choose_method(name: str, stock: Mapping[str, Any], overrides: Mapping[str, Any]) -> Method[Any]:
    """The method, with the settings of the YAML, `stock`, and those of `--set`, `overrides`."""
    kind = find_method(name, "--method")
    if not issubclass(kind.Settings, FineTuning) or kind.architecture not in (None, "Transformer"):
        raise SynmtError(f"--method: `{name}` does not fine-tune a Transformer.")
    for key in overrides:
        if key in _DECIDED_BY:
            raise SynmtError(f"--set {key}: this comes from {_DECIDED_BY[key]}.")
    method = kind(validate(kind.Settings, {**stock, **overrides}, name))
    if method.uses_span_pairs():
        raise SynmtError(f"With these settings `{name}` needs word alignments, which only an experiment makes.")
    if method.uses_word_numbers():
        raise SynmtError(f"With these settings `{name}` needs each subword's word, which only an experiment gives.")
    if method.training_streams():
        raise SynmtError(f"`{name}` has `training_streams`, which only an experiment makes.")
    return method
