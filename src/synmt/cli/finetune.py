"""`synmt finetune`."""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from synmt.config.yaml_text import load_yaml
from synmt.console import logging_to, quiet_dependencies
from synmt.errors import SynmtError, prefixed


def run_finetune(config: Path, trees: tuple[Path, Path], method: str, settings: Sequence[str]) -> None:
    values = dict(map(_setting, settings))
    quiet_dependencies()
    from synmt.standalone.finetune import finetune

    try:
        with logging_to(logging.StreamHandler()):
            finetune(config, trees, method, values)
    except OSError as error:
        raise SynmtError(f"{error}. Once that is put right, the same command resumes the run.") from None


def _setting(text: str) -> tuple[str, Any]:
    key, equals, value = text.partition("=")
    if not equals:
        raise SynmtError(f"--set {text}: write KEY=VALUE, such as variant=tgt.")
    with prefixed(f"--set {key}"):
        return key.strip(), load_yaml(value)
