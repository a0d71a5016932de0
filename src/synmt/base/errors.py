"""The error that users are meant to read."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches


class SynmtError(Exception):
    """A fault in the input or the set-up. Its message says what, where and what to do."""


class DivergedError(SynmtError):
    """A training's loss is no longer a finite number."""


@contextmanager
def prefixed(where: object) -> Iterator[None]:
    """Starts the message of any such error with the file or setting that it is about."""
    try:
        yield
    except SynmtError as error:
        raise SynmtError(f"{where}: {error}") from None


def check_format(what: object, found: object, known: int) -> None:
    """Refuses a stored file whose format is later than the one that this version writes."""
    if found not in range(1, known + 1):
        raise SynmtError(f"{what} has format {found}, from a newer version of synmt. Upgrade synmt to open it.")


def suggest(name: object, valid: Iterable[str]) -> str:
    """A sentence that offers the nearest valid name, or all of them when none is near."""
    names = sorted(valid)
    if nearest := get_close_matches(str(name), names, n=1, cutoff=0.5):
        return f"Did you mean `{nearest[0]}`?"
    return f"Valid here: {', '.join(names) or 'nothing'}."
