"""Where the workflow and the files of a new experiment folder are: in the wheel, or in the checkout."""

from pathlib import Path

_PACKAGE = Path(__file__).resolve().parent

TEMPLATE = _PACKAGE / "bundled" if (_PACKAGE / "bundled").is_dir() else _PACKAGE.parents[1]
WORKFLOW = str(TEMPLATE / "workflow" / "main.smk")
