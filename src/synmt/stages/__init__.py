"""One module for each stage: its steps' inputs, settings and versions, how they run, and how they are planned.

Every plan imports these modules, so a step imports torch and other slow libraries inside its `run`.
"""

import re
from functools import cache
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

from synmt.config.systems import System
from synmt.engine.job import Input, Step
from synmt.plugin.registry import METHODS, PLUGINS, add_plugins, plugin_fingerprint

_planned_fingerprint = cache(plugin_fingerprint)
forget_plugin_code = _planned_fingerprint.cache_clear  # each plan reads the plugins once


class TextSet(NamedTuple):
    """A set of sentence pairs, with the text and the words of both sides."""

    folder: Input
    origin: str  # the set whose files hold its sentences: itself, or `train` if it was sampled from there


class PluginStep(Step):
    """A step that calls a method or a parser, whose code is then in its job's key."""

    def load_code(self) -> None:
        add_plugins(Path(PLUGINS))

    def fingerprint(self, name: str) -> str:
        return plugin_fingerprint(*name.split(":", 1))


def plugin_code(group: str, *names: str) -> dict[str, str]:
    """The `Job.code` for these methods or parsers."""
    return {f"{group}:{name}": _planned_fingerprint(group, name) for name in names}


def method_code(system: System) -> dict[str, str]:
    """The `Job.code` for a system's method, and for the one that defines its network."""
    return plugin_code(METHODS, system.method_name, system.root.method_name)


def file_name(name: str) -> str:
    """Any name becomes one visible file or folder of its own."""
    return re.sub(r"^[.]", "%2E", quote(name, safe="=@"))


def run_folder(system: System, seed: object) -> str:
    """Where a system's jobs of one seed stand in each folder of `artifacts/`."""
    return f"{file_name(system.name)}/seed{seed}"
