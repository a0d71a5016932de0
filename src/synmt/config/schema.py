"""The sections of `params.yaml`. docs/settings.md explains each key."""

import codecs
import re
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, NonNegativeFloat, PositiveInt, field_validator, model_validator

from synmt.section import Section


def check_language(code: str) -> str:
    if not re.fullmatch(r"[a-z]{2,3}", code):
        raise ValueError(f"{code!r} is not a language code such as `en` or `de`.")
    return code


Language = Annotated[str, AfterValidator(check_language)]
FilePair = Annotated[list[str], Field(min_length=2, max_length=2)]


class Data(Section):
    langs: Annotated[list[Language], Field(min_length=2, max_length=2)]
    corpus: Literal["europarl-sample", "multi30k", "toy"] | None = None
    train: FilePair | None = None
    valid: FilePair | None = None
    test: dict[str, FilePair] = Field(default_factory=dict)
    encoding: str = "utf-8"
    held_out: PositiveInt = 500
    max_words: PositiveInt = 100
    max_ratio: Annotated[float, Field(ge=1)] = 9.0

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, name: str) -> str:
        try:
            "".encode(name)
        except LookupError:
            raise ValueError(f"{name!r} is not an encoding such as `utf-8` or `latin-1`.") from None
        return codecs.lookup(name).name

    @field_validator("test")
    @classmethod
    def _usable_names(cls, sets: dict[str, list[str]]) -> dict[str, list[str]]:
        for name in sets:
            if name.lower() in ("train", "valid") or not re.fullmatch(r"\w[\w-]*", name):
                raise ValueError(f"{name!r} cannot name a test set: use letters, digits, - and _, not train or valid.")
        return sets

    @model_validator(mode="after")
    def _one_corpus(self) -> Self:
        if (self.corpus is None) == (self.train is None):
            raise ValueError("give either `corpus`, the name of a known corpus, or `train`, your own two files.")
        return self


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


class Hardware(Section):
    """Never part of a job's key."""

    device: Literal["auto", "cpu", "cuda"] = "auto"
    devices: PositiveInt = 1
    threads: PositiveInt = 1


class Params(Section):
    """`parsing.parsers`, `defaults` and `systems` hold plugins' settings, which are validated afterwards."""

    data: Data
    parsing: Parsing = Parsing()
    subwords: Subwords = Subwords()
    seeds: Annotated[list[Annotated[int, Field(ge=0, lt=2**32)]], Field(min_length=1)] = Field(default=[1])
    defaults: dict[str, dict[str, Any]] = Field(default_factory=dict)
    systems: Annotated[dict[str, dict[str, Any]], Field(min_length=1)]
    decoding: Decoding = Decoding()
    evaluation: Evaluation = Evaluation()
    hardware: Hardware = Hardware()

    @field_validator("seeds")
    @classmethod
    def _distinct(cls, seeds: list[int]) -> list[int]:
        if len(set(seeds)) < len(seeds):
            raise ValueError("a seed is listed twice.")
        return seeds
