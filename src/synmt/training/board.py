"""A training's curves for TensorBoard."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from torch.utils.tensorboard import SummaryWriter

from synmt.base.files import remove


class Board:
    """Replaces what an earlier training wrote into the folder, so a resumed one shows its whole history once."""

    def __init__(self, folder: Path) -> None:
        remove(folder)
        self._writer, self._written = SummaryWriter(str(folder)), 0

    def show(self, history: Sequence[Mapping[str, float]]) -> None:
        """Writes the validations that are new."""
        for record in history[self._written :]:
            for name, value in record.items():
                if name != "update" and value is not None:
                    self._writer.add_scalar(name, value, record["update"])
        self._written = len(history)
        self._writer.flush()

    def close(self) -> None:
        """Ends the writer's thread."""
        self._writer.close()
