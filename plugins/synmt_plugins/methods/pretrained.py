"""A published model as it is: a system that trains nothing, and that fine-tuning methods can start from."""

from typing import Any

from synmt.plugin import Method
from synmt.plugin.settings import Published


class Pretrained(Method[Any]):
    """synmt loads it through `transformers`, so it defines no network of its own."""

    Settings = Published  # type: ignore[assignment]
    architecture = "Transformer"
    libraries = ("transformers",)
    is_baseline = True
