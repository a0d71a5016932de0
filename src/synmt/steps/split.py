"""Cleaned training data, and the held-out sets that the user did not give."""

import logging
from collections import Counter
from itertools import islice

from synmt.corpus.sets import read_set, write_set
from synmt.corpus.split import Cleaner, draw, identity
from synmt.errors import SynmtError
from synmt.steps.task import Report, Task

log = logging.getLogger(__name__)


def split(task: Task) -> Report:
    cleaner = Cleaner(task.settings["max_words"], task.settings["max_ratio"])
    corpus = task.inputs["train"]
    held_out = {identity(pair) for name, given in task.inputs.items() if name != "train" for pair in read_set(given)}
    sizes: dict[str, int] = {}
    for name in task.settings["draw"]:
        if name == "valid" and (step := task.settings["valid_every"]):
            pairs = list(islice(cleaner.clean(read_set(corpus), set(), Counter()), step - 1, None, step))
            if not pairs:
                raise SynmtError(f"data.valid_every is {step}, and fewer pairs than that are fit for training.")
        else:
            pairs = draw(cleaner.clean(read_set(corpus), held_out, Counter()), task.settings["held_out"])
        held_out.update(map(identity, pairs))
        sizes[name] = write_set(task.output / name, pairs)

    dropped: Counter[str] = Counter()
    kept = write_set(task.output / "train", cleaner.clean(read_set(corpus), held_out, dropped))
    # The drawn pairs were moved, not dropped.
    dropped -= Counter({"source in validation or test": sum(sizes.values())})
    summary = ", ".join(f"{count:,} {reason}" for reason, count in dropped.items()) or "none"
    if not kept:
        raise SynmtError(
            f"No training pair is left. Held out: {sum(sizes.values()):,} (data.held_out). Dropped: {summary}."
        )
    log.info("kept %s training pairs; dropped: %s", f"{kept:,}", summary)
    return {"kept": kept, "held_out": sizes, "dropped": dict(dropped)}
