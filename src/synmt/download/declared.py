"""Downloads that settings declare: by address, or by their name in sacreBLEU's table of test sets."""

from collections.abc import Sequence
from typing import Any
from urllib.parse import urlsplit

from synmt.download.resources import Resource, Url
from synmt.errors import SynmtError, suggest


def at_address(url: str, sha256: str | None = None, md5: str | None = None) -> Resource:
    return Resource(urlsplit(url).path.rpartition("/")[2], sha256, (Url(url),), md5=md5)


def sacrebleu_set(name: str, langs: Sequence[str]) -> tuple[str, str, list[str]]:
    """The archive's address and MD5, and its members for the source and the reference."""
    from sacrebleu.dataset import DATASETS
    from sacrebleu.dataset.fake_sgml import FakeSGMLDataset

    sets: dict[str, Any] = {key: entry for key, entry in DATASETS.items() if type(entry) is FakeSGMLDataset}
    sets = {key: entry for key, entry in sets.items() if len(entry.data) == 1}
    if name not in sets:
        raise SynmtError(f"sacreBLEU has no SGML test set `{name}`. {suggest(name, sets)}")
    entry, direction = sets[name], "-".join(langs)
    if direction not in entry.langpairs:
        raise SynmtError(f"sacreBLEU's `{name}` has no {direction}. It has {', '.join(entry.langpairs)}.")
    return entry.data[0], entry.md5[0], entry.langpairs[direction][:2]
