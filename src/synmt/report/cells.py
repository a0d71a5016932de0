"""Numbers as tables show them."""

from collections.abc import Sequence
from statistics import mean, stdev

NONE = "–"


def spread(values: Sequence[float | None], digits: int = 2) -> str:
    """The mean, and with several values their standard deviation."""
    numbers = [value for value in values if value is not None]
    if not numbers:
        return NONE
    return f"{mean(numbers):,.{digits}f}" + (f" ± {stdev(numbers):,.{digits}f}" if len(numbers) > 1 else "")


def signed(value: float) -> str:
    return f"{round(value, 2) + 0.0:+.2f}"


def p_value(p: float | None) -> str:
    if p is None:
        return NONE
    return "< 0.001" if p < 0.001 else f"{p:.3f}"
