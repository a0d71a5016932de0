"""The sections of `params.yaml`. Each `#:` comment goes into docs/reference.md."""

from typing import Annotated, Any, Literal

from pydantic import Field, NonNegativeFloat, PositiveInt, field_validator

from synmt.base.settings import Section
from synmt.config.data import Data, Download, Language, Name
from synmt.engine.run import Hardware

Text = Annotated[str, Field(pattern=r"\S")]


class Parsing(Section):
    #: How many jobs parse each side of the training data. Changing it parses again and reruns what follows.
    shards: Annotated[int, Field(ge=1, le=1000)] = 2
    #: For each language, `parser` and that parser's keys. Only a side whose trees are read needs one.
    parsers: dict[Language, dict[str, Any]] = Field(default_factory=dict)


class Subwords(Section):
    """BPE, and the limits on length that apply after it."""

    #: The number of BPE merges, which are learned on both languages together.
    merges: PositiveInt = 4000
    #: Training pairs with more subwords on either side are dropped.
    max_length: PositiveInt = 100
    #: Training pairs with more tokens in the source's lexicalised parse are dropped. It applies to all systems, so all
    #: train on the same pairs.
    max_parse_length: PositiveInt | None = None


class Decoding(Section):
    #: The number of hypotheses that beam search keeps.
    beam: PositiveInt = 5
    #: A hypothesis' log-probability is divided by its length to this power.
    length_penalty: NonNegativeFloat = 1.0
    #: The most subwords that a translation may have.
    max_length: PositiveInt = 250


class Evaluation(Section):
    #: Whether the test sets are scored. Turn it off while you tune.
    test: bool = True
    #: More BLEU columns, on tokens, as older papers computed them.
    conventions: list[Literal["tokenized", "tokenized-lowercased", "compound-split"]] = Field(default_factory=list)


class Example(Section):
    #: A source sentence for the figure of span scores.
    source: Text
    #: The translation of that sentence.
    target: Text
    #: The source phrase to show, as its words. If unset, it is the phrase nearest to half the sentence's length.
    span: Text | None = None


class Analysis(Section):
    #: Whether models that read parses also translate without them.
    inputs: bool = True
    #: Whether span alignment is measured. It needs eflomal.
    alignment: bool = True
    #: Whether span alignment is also measured against SMULTRON's gold alignments, for de and en. Both parsers must be
    #: able to parse new text.
    smultron: bool = False
    #: The sentence pair for the figure of span scores. If unset, a validation pair is taken.
    example: Example | None = None


class Params(Section):
    """`parsing.parsers`, `defaults` and `systems` hold plugins' settings, which are validated afterwards."""

    data: Data
    #: Files to fetch, by name. A path may then start with `download:NAME`.
    downloads: dict[Name, Download] = Field(default_factory=dict)
    parsing: Parsing = Parsing()
    subwords: Subwords = Subwords()
    #: Each system is trained once for each seed. A fine-tuned system starts from its parent of the same seed.
    seeds: Annotated[list[Annotated[int, Field(ge=0, lt=2**32)]], Field(min_length=1)] = Field(default=[1])
    #: For each group of methods, the keys that its systems share.
    defaults: dict[str, dict[str, Any]] = Field(default_factory=dict)
    #: Each system's name, with `method` and that method's keys.
    systems: Annotated[dict[str, dict[str, Any]], Field(min_length=1)]
    #: For a system, the keys to vary, each with a list of values. Every value makes one more system.
    sweeps: dict[str, dict[str, Annotated[list[Any], Field(min_length=1)]]] = Field(default_factory=dict)
    #: How many of `seeds` the sweeps use, from the first. If unset, they use all.
    sweep_seeds: PositiveInt | None = None
    decoding: Decoding = Decoding()
    evaluation: Evaluation = Evaluation()
    analysis: Analysis = Analysis()
    hardware: Hardware = Hardware()

    @field_validator("seeds")
    @classmethod
    def _distinct(cls, seeds: list[int]) -> list[int]:
        if len(set(seeds)) < len(seeds):
            raise ValueError("a seed is listed twice.")
        return seeds
