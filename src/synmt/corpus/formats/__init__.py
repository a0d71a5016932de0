"""One reader for each format that users bring their corpus in."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Reading:
    """`columns` are header names or numbers from 1, source first. With `header` None, a header is looked for."""

    langs: Sequence[str]
    encoding: str = "utf-8"
    columns: Sequence[str | int] | None = None
    header: bool | None = None
