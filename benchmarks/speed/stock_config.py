"""`onmt_train`'s and eole's settings for the model and schedule of one of our systems."""

import math
from pathlib import Path
from typing import Any

from synmt.base.files import read_lines, write_lines
from synmt.subwords.vocabulary import SPECIALS


def onmt_config(settings: Any, subwords: dict[str, Path], vocabulary: Path, folder: Path) -> dict[str, Any]:
    """Our model, and our schedule under `decay: inverse_sqrt`. `subwords` has the folders of `train` and `valid`."""
    config = _corpus(subwords, vocabulary, folder) | _schedule(settings, folder)
    config |= {"hidden_size": settings.size, "word_vec_size": settings.size, "share_decoder_embeddings": True}
    if settings.group == "rnn":
        # Without input feeding, its decoder is one call of torch's GRU. Our decoder has none either.
        shape = {"encoder_type": "brnn", "rnn_type": "GRU", "layers": 1, "global_attention": "mlp", "input_feed": 0}
        return config | shape | {"bridge": True}
    shape = {"encoder_type": "transformer", "decoder_type": "transformer", "position_encoding": True}
    shape |= {"layers": settings.layers, "heads": settings.heads, "transformer_ff": settings.feed_forward}
    return config | shape | {"share_embeddings": True, "param_init": 0, "param_init_glorot": True}


def eole_config(settings: Any, subwords: dict[str, Path], vocabulary: Path, folder: Path) -> dict[str, Any]:
    """The same for eole, which is timed on the Transformer only."""
    model = {"architecture": "transformer", "hidden_size": settings.size, "transformer_ff": settings.feed_forward}
    model |= {"layers": settings.layers, "heads": settings.heads, "add_ffnbias": False}
    model |= {"share_embeddings": True, "share_decoder_embeddings": True}
    model["embeddings"] = {"word_vec_size": settings.size, "position_encoding_type": "SinusoidalInterleaved"}
    training = _schedule(settings, folder) | {"compute_dtype": "fp32", "param_init_method": "xavier_uniform"}
    training["model_path"] = training.pop("save_model")
    return _corpus(subwords, vocabulary, folder) | {"model": model, "training": training}


def _corpus(subwords: dict[str, Path], vocabulary: Path, folder: Path) -> dict[str, Any]:
    """Text that is already subwords, so that no transform runs."""
    tokens = [token for token in read_lines(vocabulary) if token not in SPECIALS]
    write_lines(folder / "stock.vocab", (f"{token}\t1" for token in tokens))
    data = {}
    for name, path in subwords.items():
        data[name] = {"path_src": str(path / "source.txt"), "path_tgt": str(path / "target.txt")}
    return {"data": data, "src_vocab": str(folder / "stock.vocab"), "share_vocab": True, "vocab_size_multiple": 1}


def _schedule(settings: Any, folder: Path) -> dict[str, Any]:
    return {
        "save_model": str(folder / "stock"),
        "train_steps": settings.updates,
        "valid_steps": settings.updates,
        "save_checkpoint_steps": 0,
        "batch_type": "tokens",
        "batch_size": round(settings.batch_tokens * 1.06),  # it counts <s> too, which is no target token
        "valid_batch_size": settings.batch_tokens,
        "batch_size_multiple": 1,
        # One bucket, read at start-up and sorted as a whole, so the loader costs nothing and pads little.
        "bucket_size": 32768,
        "num_workers": 0,
        "normalization": "tokens",
        "optim": "adam",
        "adam_beta2": settings.adam_beta2,
        "decay_method": "noam",
        "warmup_steps": settings.warmup,
        "learning_rate": settings.learning_rate * math.sqrt(settings.size * settings.warmup),
        "max_grad_norm": settings.max_grad_norm,
        "label_smoothing": settings.label_smoothing,
        "dropout": [settings.dropout],
        "attention_dropout": [settings.dropout],
    }
