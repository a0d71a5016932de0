"""The interface of a translation method. Importing a method must not import torch, since every plan does it."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, Generic, Literal, TypeVar

from synmt.plugin.settings import Optimization

if TYPE_CHECKING:
    from synmt.opennmt.auxiliary import Auxiliary, Setup

Stream = Literal["words", "lex", "unlex"]
# What a tree says about the subwords of the stream `words`. All but `spans` have one value for each subword.
Annotation = Literal["word_numbers", "tags", "roles", "heads", "spans"]
S = TypeVar("S", bound=Optimization)


class Method(Generic[S]):
    """With `Training` settings a method defines a network; with `FineTuning` ones it takes its parent's."""

    name: ClassVar[str]  # only for a plugin in an experiment's plugins/ folder; an entry point has its own
    Settings: ClassVar[type[Optimization]]
    # The kind of network that it defines, or the only kind that it can fine-tune.
    architecture: ClassVar[str | None] = None
    # The name of the method that stands in for it when a system has `from`.
    fine_tuning: ClassVar[str | None] = None
    # Whether it has no idea of its own to test, and so can be another method's control. Subclasses do not inherit it.
    is_baseline: ClassVar[bool] = False
    # The time of an update, as a multiple of the plain Transformer's. It orders jobs, and `synmt init` plans with it.
    relative_cost: ClassVar[float] = 1.0
    # Distributions, beside OpenNMT-py, whose version decides what its network computes.
    libraries: ClassVar[tuple[str, ...]] = ()
    # Whether training batches carry the spans of both sides' trees.
    uses_spans: ClassVar[bool] = False
    # Whether its auxiliary objective has `align`, and so gets the analyses of alignment.
    aligns_spans: ClassVar[bool] = False
    # The figures of its objective's `measure` that the report plots, with their titles.
    curves: ClassVar[Mapping[str, str]] = {}

    def __init__(self, settings: S) -> None:
        self.settings = settings

    def streams(self) -> tuple[Stream | Annotation, ...]:
        """What the network reads of the source, in training and in translation: the columns of a batch's `src`.

        A fine-tuning method may add `tags` and `roles` to the words. Their embeddings are then added to its parent's.
        """
        return ("words",)

    def training_streams(self) -> tuple[Stream | Annotation, ...]:
        """What only its auxiliary objective reads of the source's tree. A batch has each under its name."""
        return ()

    def uses_span_pairs(self) -> bool:
        """Whether training batches also carry the pairs of spans that agree with a word alignment."""
        return False

    def uses_word_numbers(self) -> bool:
        """Whether training batches with spans also say which word each subword of both sides belongs to."""
        return False

    def without_syntax(self) -> dict[str, Any]:
        """The settings that turn it into its own control, if it has any."""
        return {}

    def register(self) -> None:
        """Adds the network's own encoder and decoder, if any, to OpenNMT-py's registries."""

    def network(self, vocabularies: Sequence[Sequence[str]]) -> dict[str, Any]:
        """OpenNMT-py's model options, given each stream's tokens by id. A stream of positions has none."""
        raise NotImplementedError(f"{type(self).__name__} defines no network")

    def auxiliary(self, setup: "Setup") -> "Auxiliary | None":
        """An objective to train beside cross-entropy."""
        return None


def is_baseline(kind: type[Method[Any]]) -> bool:
    """Whether the class itself says so. A method that extends a baseline is not one."""
    return vars(kind).get("is_baseline", False)
