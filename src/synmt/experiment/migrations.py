"""How what earlier releases have stored is read now."""

from collections.abc import Mapping
from typing import Any

# Format 1 of statistics.zip leaves out the settings that were at their default. These have had another one since.
_DEFAULTS_OF_0_2 = {
    "data": {"tokenizer": "moses"},
    "decoding": {"length_penalty": 1.0, "max_length": 250},
    "defaults": {"syntaligner": {"lambda_mim": 0.1, "gate_falls": None, "temperature": None}},
}


def with_defaults_of_0_2(settings: Mapping[str, Any]) -> dict[str, Any]:
    """The settings of a `params.yaml`, where each key that is left out has the value that it had in synmt 0.2.0."""
    return _filled(settings, _DEFAULTS_OF_0_2)


def _filled(given: Mapping[str, Any], defaults: Mapping[str, Any]) -> dict[str, Any]:
    filled = dict(given)
    for key, default in defaults.items():
        if isinstance(default, Mapping):
            filled[key] = _filled(given.get(key, {}), default)
        else:
            filled.setdefault(key, default)
    return filled
