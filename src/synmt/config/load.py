"""Reading and validating `params.yaml`."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.error import MarkedYAMLError, YAMLError
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode

from synmt.base.errors import SynmtError, prefixed, suggest
from synmt.base.settings import validate
from synmt.config.ladder import with_control_trees
from synmt.config.parsers import ParserChoice, check_needs_no_settings
from synmt.config.schema import Params
from synmt.config.sizes import Size, at_size, check_own_sizes, trained_at
from synmt.config.systems import Sweep, System, read_sweeps, read_systems
from synmt.corpus.languages import entry_for
from synmt.plugin.registry import PARSERS, PLUGINS, add_plugins, find_metric, installed

PARAMS_FILE = "params.yaml"
MAX_CHARACTERS = 200_000
# A metric's name is that of a column and of a table, and these have other uses.
_TAKEN_NAMES = r"system|seed|test_set|input|inputs|parameters|note|train_pairs|length|length_ratio|depth|reordering"


@dataclass(frozen=True)
class Config:
    """The validated `params.yaml`, with its systems and parsers resolved to plugins."""

    params: Params
    systems: list[System]  # those of the sweeps too
    sweeps: list[Sweep]
    parsers: dict[str, ParserChoice]  # by language
    second_parsers: dict[str, ParserChoice]  # for the source, by the name that a system gives

    @property
    def unswept(self) -> list[System]:
        """The systems under `systems`, and those that `evaluation.controls` adds."""
        return [system for system in self.systems if not self.is_swept(system)]

    @property
    def sizes(self) -> list[Size]:
        """The training sizes, ascending. Empty if none is set."""
        return self.params.training_sizes

    @property
    def metrics(self) -> list[str]:
        """The names of all that are computed. The first decides."""
        return list(dict.fromkeys([*self.params.evaluation.metrics, "bleu", "chrf"]))

    def parser(self, lang: str) -> ParserChoice | None:
        """The parser that the settings name for this language, under any of its codes."""
        return self.parsers.get(entry_for(lang, self.parsers) or lang)

    def source_parser(self, system: System) -> ParserChoice | None:
        """The one that gives a system's real trees."""
        name = system.tree_settings.parser
        return self.second_parsers[name] if name else self.parser(self.params.data.langs[0])

    def is_swept(self, system: System) -> bool:
        """Whether a sweep made this system."""
        return any(system.name in sweep.members for sweep in self.sweeps)

    def seeds(self, system: System) -> list[int]:
        """The first of `seeds`, so any two systems share the seeds of the one with fewer."""
        limits = [1 if system.train_once else None]
        for stage in reversed(system.lineage):
            if stage.train_once:
                break
            limits.append(stage.max_seeds)
        if self.is_swept(system):
            limits.append(self.params.sweep_seeds)
        return self.params.seeds[: min(filter(None, limits), default=None)]


def load_config(path: Path) -> Config:
    """Reads a `params.yaml`, after running the plugins in the `plugins/` folder beside it."""
    with prefixed(path):
        values = _read_yaml(path)
        add_plugins(path.parent / PLUGINS)
        return read_config(values)


def read_config(values: object) -> Config:
    """Validates settings that are already parsed, and then each parser's and method's keys."""
    params = validate(Params, values)
    parsers = {}
    for lang, entry in params.parsing.parsers.items():
        parsers[lang] = _real_parser(entry, lang, f"parsing.parsers.{lang}")
    check_own_sizes(params.systems, params.training_sizes)
    for tuned_size in params.tuning.training_sizes or []:
        if tuned_size not in params.training_sizes:
            raise SynmtError(f"tuning.training_sizes: {tuned_size} is not one of the run's `training_sizes`.")
    for name in params.sweeps:
        if name not in params.systems:
            raise SynmtError(f"sweeps.{name}: no system has this name. {suggest(name, params.systems)}")
    systems: list[System] = []
    sweeps: list[Sweep] = []
    sizes: list[Size | None] = [*params.training_sizes] or [None]
    for size in sizes:
        entries = at_size(trained_at(params.systems, size), size, "systems")
        defaults = at_size(params.defaults, size, "defaults")
        listed = read_systems(entries, defaults)  # first alone, so that a system's fault is not blamed on a sweep
        entries = with_control_trees(entries, listed, params.evaluation.primary, params.evaluation.controls)
        sweeps_here = {name: keys for name, keys in params.sweeps.items() if name in entries}
        systems_of_size, sweeps_of_size = read_sweeps(sweeps_here, entries, defaults, size)
        systems += systems_of_size
        sweeps += sweeps_of_size
    first_entries = {system.plain_name: system.entry() for system in reversed(systems)}
    for system in systems:
        if not system.is_trained and system.entry() != first_entries[system.plain_name]:
            raise SynmtError(f"systems.{system.plain_name}: a published model must be the same at every training size.")
    _check_evaluation(params)
    return Config(params, systems, sweeps, parsers, _second_parsers(params, systems))


def _real_parser(entry: dict[str, Any], lang: str, where: str) -> ParserChoice:
    choice = ParserChoice.read(entry, lang, where)
    if choice.parser.borrows_trees:
        raise SynmtError(
            f"{where}.parser: `{choice.name}` reuses a real parser's trees. "
            f"Name that parser here, and give a system `trees: {choice.name}`."
        )
    return choice


def _second_parsers(params: Params, systems: list[System]) -> dict[str, ParserChoice]:
    """Those of `parsing.named`, and those that a system names directly."""
    lang = params.data.langs[0]
    found = {name: _real_parser(entry, lang, f"parsing.named.{name}") for name, entry in params.parsing.named.items()}
    for system in systems:
        name, where = system.tree_settings.parser, f"systems.{system.plain_name}.parser"
        if name is None or name in found:
            continue
        if name not in installed(PARSERS):
            raise SynmtError(f"{where}: no parser is named {name!r}. {suggest(name, [*found, *installed(PARSERS)])}")
        check_needs_no_settings(name, where)
        found[name] = _real_parser({"parser": name}, lang, f"systems.{system.plain_name}")
    return found


def _check_evaluation(params: Params) -> None:
    for key, names in {"primary": params.evaluation.primary or [], "ensembles": params.evaluation.ensembles}.items():
        for name in names:
            if name not in params.systems:
                raise SynmtError(f"evaluation.{key}: no system is named {name!r}. {suggest(name, params.systems)}")
    for name in dict.fromkeys(["bleu", *params.evaluation.metrics]):
        metric = find_metric(name, "evaluation.metrics")
        if not re.fullmatch(r"\w[\w+-]*", name) or re.fullmatch(rf"{_TAKEN_NAMES}|bleu_.*", name):
            raise SynmtError(f"evaluation.metrics: {name!r} is not allowed as a column name. Rename that plugin.")
        metric(params.scoring)  # what it cannot score must not show only after training


def _read_yaml(path: Path) -> object:
    try:
        return load_yaml(path.read_bytes())
    except FileNotFoundError:
        raise SynmtError("no such file. `synmt init DIR` makes an experiment folder.") from None


def load_yaml(text: bytes | str) -> Any:
    """YAML 1.2, as DVC reads it: `1e-3` is a number, `no` is Norwegian, and a repeated key is an error."""
    try:
        if len(text) > MAX_CHARACTERS or _is_too_large(YAML(typ="safe", pure=True).compose(text)):
            raise SynmtError(f"with aliases expanded, it has over {MAX_CHARACTERS:,} characters, the limit.")
        return YAML(typ="safe", pure=True).load(text)
    except MarkedYAMLError as error:
        raise SynmtError(f"line {error.problem_mark.line + 1}: {error.problem}") from None
    except YAMLError as error:
        raise SynmtError(f"not readable as YAML in UTF-8: {error}") from None
    except RecursionError:
        raise SynmtError("its lists and mappings are nested too deeply to read.") from None


def _is_too_large(document: Node | None) -> bool:
    """Counts an alias each time that it is used, and stops counting at the limit."""
    size, waiting = 0, [document] if document else []
    while waiting and size <= MAX_CHARACTERS:
        node = waiting.pop()
        size += len(node.value)  # a scalar's characters, or one for each item
        if isinstance(node, MappingNode):
            for key, value in node.value:
                waiting += [key, value]
        elif not isinstance(node, ScalarNode):
            waiting += node.value
    return size > MAX_CHARACTERS
