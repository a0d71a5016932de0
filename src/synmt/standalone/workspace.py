"""The folder that holds a run's arrays and working checkpoints until its model is written."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from synmt.errors import SynmtError
from synmt.files import locked, read_json, remove, write_json
from synmt.opennmt.checkpoints import Checkpoints


def refuse_existing(outputs: Sequence[Path]) -> None:
    for path in outputs:
        if path.exists() or path.is_symlink():
            raise SynmtError(f"{path} exists already. Choose another `save_model`, or move that file.")


@contextmanager
def workspace(outputs: Sequence[Path], recipe: Mapping[str, Any]) -> Iterator[Path]:
    """The block writes its outputs into the folder, under their own names. The folder outlives a failure."""
    folder = outputs[0].with_suffix(".unfinished")
    record = folder / "recipe.json"
    with locked(folder / "lock"):
        refuse_existing(outputs)
        if Checkpoints(folder).exist():
            before = read_json(record)
            if changes := sorted(key for key in {*before, *recipe} if before.get(key) != recipe.get(key)):
                raise SynmtError(
                    f"{folder} holds an interrupted run, and since then these have changed: {', '.join(changes)}. "
                    "Change them back to resume it, or delete that folder to start again."
                )
        else:
            write_json(record, recipe)
        yield folder
        refuse_existing(outputs)
        for path in outputs:
            if (folder / path.name).exists():
                (folder / path.name).rename(path)
    remove(folder)
