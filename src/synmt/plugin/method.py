"""The interface of a translation method. Importing a method must not import torch: plans do that."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, ClassVar, Generic, Literal, TypeVar

from synmt.plugin.settings import Optimization

if TYPE_CHECKING:
    from synmt.opennmt.auxiliary import Auxiliary, Setup

Stream = Literal["words", "lex", "unlex"]
S = TypeVar("S", bound=Optimization)


class Method(Generic[S]):
    """With `Training` settings a method defines a network; with `FineTuning` ones it takes its parent's."""

    Settings: ClassVar[type[Optimization]]
    # The kind of network that it defines, or the only kind that it can fine-tune.
    architecture: ClassVar[str | None] = None
    # Whether training batches carry the spans of both sides' trees.
    uses_spans: ClassVar[bool] = False

    def __init__(self, settings: S) -> None:
        self.settings = settings

    def streams(self) -> tuple[Stream, ...]:
        """What each encoder reads."""
        return ("words",)

    def register(self) -> None:
        """Adds the network's own encoder and decoder, if any, to OpenNMT-py's registries."""

    def network(self, vocabulary_sizes: Sequence[int]) -> dict[str, Any]:
        """OpenNMT-py's model options, given the size of each stream's vocabulary."""
        raise NotImplementedError(f"{type(self).__name__} defines no network")

    def auxiliary(self, setup: "Setup") -> "Auxiliary | None":
        """An objective to train beside cross-entropy."""
        return None
