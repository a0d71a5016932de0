"""A set's arrays, as a model's job finds them among its inputs."""

from collections.abc import Sequence

from synmt.corpus.sets import SIDES
from synmt.opennmt.batches import Examples
from synmt.plugin.method import Stream
from synmt.steps.task import Task
from synmt.subwords.arrays import Rows


def open_examples(task: Task, set_name: str, streams: Sequence[Stream]) -> Examples:
    folders = task.under(set_name)
    words, target = (Rows(folders["subwords"] / side) for side in SIDES)
    return Examples(
        words=words,
        streams=[words if stream == "words" else Rows(folders["parse"] / stream) for stream in streams],
        target=target,
        spans={side: Rows(folders[f"{side}_spans"] / "spans") for side in SIDES if f"{side}_spans" in folders},
    )
