"""The systems that `synmt init` proposes: each method with its baseline and its control. Its control trees come
from `evaluation.controls`."""

from collections.abc import Sequence
from typing import Any

from synmt.base.errors import SynmtError
from synmt.config.systems import read_systems, settings_groups
from synmt.plugin.method import Method, is_baseline
from synmt.plugin.registry import METHODS, find_method, installed
from synmt.plugin.settings import FineTuning, Optimization, WithTrees

# It gained most in our studies, and costs no more than the baseline.
DEFAULT_METHODS = ("features",)


def propose_systems(methods: Sequence[str]) -> dict[str, dict[str, Any]]:
    """The `systems` section. Each method's own system has the method's name."""
    systems: dict[str, dict[str, Any]] = {}
    for name in methods:
        kind = find_method(name, "--methods")
        if is_baseline(kind) or not issubclass(kind.Settings, Optimization):
            tested = [other for other in installed(METHODS) if not is_baseline(find_method(other))]
            raise SynmtError(f"--methods: `{name}` is a baseline. Name methods to test: {', '.join(tested)}.")
        entry = {"method": name}
        if issubclass(kind.Settings, FineTuning):
            entry["from"] = "transformer"
            systems["transformer"] = {"method": "transformer"}
            systems["transformer-continued"] = {"method": "continued", "from": "transformer"}
        else:
            baseline = _baseline_of(kind)
            systems[baseline] = {"method": baseline}
            ablation = kind(kind.Settings()).without_syntax()
            if own_keys := {key: value for key, value in ablation.items() if key not in WithTrees.model_fields}:
                systems[f"{name}-control"] = entry | own_keys
        systems[name] = entry
        system = next(system for system in read_systems(systems, {}) if system.name == name)
        if system.reads_heads:  # a donor's heads would lose the locality of the real ones too
            systems[f"{name}-chain"] = entry | {"trees": "chain"}
    return systems


def _baseline_of(kind: type[Method[Any]]) -> str:
    """The baseline whose settings the method extends, or else the Transformer."""
    extended = settings_groups(kind.Settings).values()
    for name in installed(METHODS):
        if is_baseline(find_method(name)) and find_method(name).Settings in extended:
            return name
    return "transformer"
