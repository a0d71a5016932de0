"""Analyses are quick and change often, so their code is in their key instead of a version."""

from pathlib import Path

import synmt
from synmt.plugin.fingerprint import fingerprint


def report_code() -> list[str]:
    package = Path(synmt.__file__).parent
    return [fingerprint(package / name) for name in ("report", "evaluation", "steps/report.py")]
