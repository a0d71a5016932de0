"""One reader for each format that users bring their corpus in."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Reading:
    """`columns` are header names or numbers from 1, source first. With `header` None, a header is looked for."""

    langs: Sequence[str]
    encoding: str = "utf-8"
    columns: Sequence[str | int] | None = None
    header: bool | None = None
    # By the name of a file of WMT's XML, the translators whose references count. Otherwise all do.
    translators: Mapping[str, Sequence[str]] = field(default_factory=dict)
