"""How what earlier releases have stored is read now. Each function takes any release's form, and gives today's."""

from collections.abc import Mapping
from typing import Any

from synmt.verdicts.notes import auxiliary_loss_notes

Stored = dict[str, Any]

# An older statistics.zip may lack what these analyses read.
ANALYSES_SINCE_0_2 = ("constructions",)
# Format 1 of statistics.zip leaves out the settings that were at their default. These have had another one since.
_DEFAULTS_OF_0_2 = {
    "data": {"tokenizer": "moses"},
    "decoding": {"length_penalty": 1.0, "max_length": 250},
    "defaults": {
        "syntaligner": {"lambda_mim": 0.1, "gate_falls": None, "temperature": None},
        "transformer": {"optimizer": "adam", "weight_decay": 0.0},
    },
}


def index(stored: Stored) -> Stored:
    """`artifacts/index.json`. Format 1 had only Moses' tokeniser, and formats 1 and 2 named the subwords' files."""
    if vocabulary := stored["files"].get("words.vocab"):
        stored["files"]["bpe"] = vocabulary | {"path": ""}
    for run in stored["runs"]:
        for trees in (run["parses"], *(run["spans"] or {}).values()):
            if trees:
                trees |= {"tagger": None, "noise": 0.0} | trees
    return {"tokenizers": ["moses", "moses"], "target_had_leaves": False} | stored


def export_settings(stored: Stored) -> Stored:
    """Those of `synmt.json`. Before format 3 they had no length, and a published model had only its search's."""
    text = {"tokenizer": "moses", "plain_apostrophes": False, "longest_source": 100, "target_tokenizer": None}
    syntax = {"streams": ["words"], "trained_on_leaves": False, "parser": None, "binarize": False}
    syntax |= {"tagger": None, "tree_noise": 0.0, "target_had_leaves": False}
    return {"network": None} | text | syntax | stored


def model_options(stored: Stored) -> Stored:
    """Those of `model.pt`. The RNNs of 0.1 had no input feeding."""
    return {"feeds_context": False} | stored


def training_report(stored: Stored, kept_pairs: int) -> Stored:
    """0.1 trained on all kept pairs. 0.2 had another word for the auxiliary loss, and no note for one that rose."""
    notes = [note.replace("second loss", "auxiliary loss") for note in stored["notes"]]
    if not notes and "second_loss" in stored:
        notes = auxiliary_loss_notes(*stored["second_loss"])
    return {"pairs": kept_pairs} | stored | {"notes": notes}


def translation_report(stored: Stored, length_penalty: float) -> Stored:
    """Until 0.3, all models had the length penalty of the settings."""
    return {output: {"length_penalty": length_penalty} | figures for output, figures in stored.items()}


def with_defaults_of_0_2(settings: Mapping[str, Any], defaults: Mapping[str, Any] = _DEFAULTS_OF_0_2) -> Stored:
    """The settings of a `params.yaml`, where each key that is left out has the value that it had in synmt 0.2.0."""
    filled = dict(settings)
    for key, default in defaults.items():
        if isinstance(default, Mapping):
            filled[key] = with_defaults_of_0_2(settings.get(key, {}), default)
        else:
            filled.setdefault(key, default)
    return filled
