"""The sections of `params.yaml`. docs/settings.md explains each key."""

from typing import Annotated, Any, Literal

from pydantic import Field, NonNegativeFloat, PositiveInt, field_validator

from synmt.config.data import Data, Download, Language, Name
from synmt.section import Section

Text = Annotated[str, Field(pattern=r"\S")]


class Parsing(Section):
    shards: Annotated[int, Field(ge=1, le=1000)] = 2
    parsers: dict[Language, dict[str, Any]] = Field(default_factory=dict)


class Subwords(Section):
    merges: PositiveInt = 4000
    max_length: PositiveInt = 100
    max_parse_length: PositiveInt | None = None


class Decoding(Section):
    beam: PositiveInt = 5
    length_penalty: NonNegativeFloat = 1.0
    max_length: PositiveInt = 250


class Evaluation(Section):
    test: bool = True
    conventions: list[Literal["tokenized", "tokenized-lowercased", "compound-split"]] = Field(default_factory=list)


class Example(Section):
    source: Text
    target: Text
    span: Text | None = None  # some of the source's words; None: the phrase nearest to half its length


class Analysis(Section):
    inputs: bool = True
    alignment: bool = True
    smultron: bool = False
    example: Example | None = None


class Hardware(Section):
    """Never part of a job's key."""

    device: Literal["auto", "cpu", "cuda"] = "auto"
    devices: PositiveInt = 1
    threads: PositiveInt = 1


class Params(Section):
    """`parsing.parsers`, `defaults` and `systems` hold plugins' settings, which are validated afterwards."""

    data: Data
    downloads: dict[Name, Download] = Field(default_factory=dict)
    parsing: Parsing = Parsing()
    subwords: Subwords = Subwords()
    seeds: Annotated[list[Annotated[int, Field(ge=0, lt=2**32)]], Field(min_length=1)] = Field(default=[1])
    defaults: dict[str, dict[str, Any]] = Field(default_factory=dict)
    systems: Annotated[dict[str, dict[str, Any]], Field(min_length=1)]
    sweeps: dict[str, dict[str, Annotated[list[Any], Field(min_length=1)]]] = Field(default_factory=dict)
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
