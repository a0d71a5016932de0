"""Python's garbage collector, in a process that is synmt's own."""

import atexit
import gc

_NEW_OBJECTS = 20_000  # between two collections; Python's default is 700


def collect_rarely() -> None:
    """Saves a quarter of a short command's time. Our libraries make a million objects that never become garbage, and
    Python would search them several times while it imports them, and again when it exits."""
    gc.set_threshold(_NEW_OBJECTS)
    atexit.register(gc.freeze)
