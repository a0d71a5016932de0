"""`synmt finetune`."""

import logging
import pkgutil
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from synmt.errors import SynmtError
from synmt.pipeline.execute import quiet_dependencies


def run_finetune(config: Path, trees: tuple[Path, Path], method: str, settings: Sequence[str]) -> None:
    values = dict(map(_setting, settings))
    quiet_dependencies()
    terminal = logging.StreamHandler()
    for package in ("synmt", "synmt_plugins"):
        logger = logging.getLogger(package)
        logger.setLevel(logging.INFO)
        logger.handlers, logger.propagate = [terminal], False
    try:
        # By name, since the command line imports no torch.
        pkgutil.resolve_name("synmt.standalone.finetune:finetune")(config, trees, method, values)
    except OSError as error:
        raise SynmtError(f"{error}. Once that is put right, the same command resumes the run.") from None


def _setting(text: str) -> tuple[str, Any]:
    key, equals, value = text.partition("=")
    if not equals:
        raise SynmtError(f"--set {text}: write KEY=VALUE, such as variant=tgt.")
    try:
        return key.strip(), YAML(typ="safe", pure=True).load(value)
    except YAMLError:
        raise SynmtError(f"--set {text}: the value is not YAML.") from None
