"""Work that is cut into shards, which run side by side and are then joined.

The job that joins them has the key of the work as a whole, so another number of shards makes nothing again.
"""

import shutil
from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import Any

from synmt.base.files import REPORT, count_lines, read_json
from synmt.engine.job import Input, Job, Report, Step


class Sharded(Step):
    """A step that treats each line of its input alone, and so can take a part of them."""

    shard: int = 0
    shards: int = 1

    def own_lines(self, path: Path) -> range:
        """The numbers of this shard's lines in a file, from 0."""
        total = count_lines(path)
        return range(total * self.shard // self.shards, total * (self.shard + 1) // self.shards)


class Join(Step):
    """A step that makes one result from the folders of the shards."""

    whole: dict[str, Any]  # the recipe of the job that would do all in one piece
    shards: list[Input]

    def keyed_inputs(self) -> dict[str, Input]:
        return {name: source for name, source in self.inputs().items() if not name.startswith("shards.")}

    def concatenate(self, name: str, output: Path) -> None:
        """Writes the shards' files of this name one after another, into the folder `output`."""
        with (output / name).open("wb") as joined:
            for shard in self.shards:
                with (shard.path / name).open("rb") as part:
                    shutil.copyfileobj(part, joined)

    def totals(self) -> Report:
        """The sums of the counts in the shards' reports."""
        totals: Counter[str] = Counter()
        for shard in self.shards:
            totals.update(read_json(shard.path / REPORT))
        return dict(totals)


def in_shards(whole: Job, count: int, join: type[Join], **fields: Any) -> Job:
    """The job that stands for `whole`, and joins so many shards of it. `fields` are the join's own."""
    shards = []
    for shard in range(count):
        step = whole.step.model_copy(update={"shard": shard, "shards": count})
        name, labels = f"shards/{whole.name}/{shard}", {**whole.labels, "shard": shard}
        shards.append(replace(whole, step=step, name=name, labels=labels, is_temporary=True).output)
    labels = {name: label for name, label in whole.labels.items() if name != "shard"}
    return Job(join(whole=whole.recipe, shards=shards, **fields), whole.name, labels)
