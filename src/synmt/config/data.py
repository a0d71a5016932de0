"""The `data` and `downloads` sections of `params.yaml`."""

import codecs
import re
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, PositiveInt, field_validator, model_validator

from synmt.section import Section


def check_language(code: str) -> str:
    if not re.fullmatch(r"[a-z]{2,3}", code):
        raise ValueError(f"{code!r} is not a language code such as `en` or `de`.")
    return code


def check_encoding(name: str) -> str:
    try:
        "".encode(name)
    except LookupError:
        raise ValueError(f"{name!r} is not an encoding such as `utf-8` or `latin-1`.") from None
    return codecs.lookup(name).name


def check_name(name: str) -> str:
    if not re.fullmatch(r"\w[\w-]*", name):
        raise ValueError(f"{name!r} is not a usable name: use letters, digits, - and _.")
    return name


def _flatten(files: Any) -> Any:
    """One file needs no brackets, and each part of a corpus may have its own."""
    if not isinstance(files, list):
        return [files] if isinstance(files, str) else files
    return [file for part in files for file in (part if isinstance(part, list) else [part])]


Language = Annotated[str, AfterValidator(check_language)]
Name = Annotated[str, AfterValidator(check_name)]
Files = Annotated[list[str], Field(min_length=1), BeforeValidator(_flatten)]

MAIN_SETS = ("train", "valid")
_RESERVED = (*MAIN_SETS, "example", "smultron")


class Download(Section):
    url: str
    sha256: str | None = None

    @field_validator("url")
    @classmethod
    def _names_a_file(cls, url: str) -> str:
        if not re.fullmatch(r"https?://[^/?#]+/([^?#]*/)?[^/?#.][^/?#]*(\?.*)?", url):
            raise ValueError(f"{url!r} is not the http or https address of a file.")
        return url

    @field_validator("sha256")
    @classmethod
    def _is_a_checksum(cls, sha256: str | None) -> str | None:
        if sha256 is not None and not re.fullmatch(r"[0-9a-fA-F]{64}", sha256):
            raise ValueError(f"{sha256!r} is not 64 hexadecimal digits, as `sha256sum` prints.")
        return sha256 and sha256.lower()


class Data(Section):
    langs: Annotated[list[Language], Field(min_length=2, max_length=2)]
    corpus: Literal["europarl-sample", "multi30k", "toy"] | None = None
    train: Files | None = None
    valid: Files | None = None
    test: dict[str, Files] = Field(default_factory=dict)
    keep_out: list[str] | None = None  # None: every test set
    sizes: dict[str, PositiveInt] = Field(default_factory=dict)
    encoding: Annotated[str, AfterValidator(check_encoding)] = "utf-8"
    columns: Annotated[list[Any], Field(min_length=2, max_length=2)] | None = None
    header: bool | None = None
    held_out: PositiveInt = 500
    valid_every: Annotated[int, Field(ge=2)] | None = None
    max_words: PositiveInt = 100
    max_ratio: Annotated[float, Field(ge=1)] = 9.0
    lowercase: bool = False
    plain_apostrophes: bool = False

    @field_validator("test")
    @classmethod
    def _usable_names(cls, sets: dict[str, list[str]]) -> dict[str, list[str]]:
        for name in sets:
            if name.lower() in _RESERVED or not re.fullmatch(r"\w[\w-]*", name):
                raise ValueError(
                    f"{name!r} cannot name a test set: use letters, digits, - and _, not {', '.join(_RESERVED)}."
                )
        return sets

    @field_validator("columns")
    @classmethod
    def _names_or_numbers(cls, columns: list[Any] | None) -> list[Any] | None:
        for column in columns or []:
            if not isinstance(column, str) and (type(column) is not int or column < 1):
                raise ValueError(f"{column!r} is neither a column's name nor its number, counted from 1.")
        return columns

    @model_validator(mode="after")
    def _one_corpus(self) -> Self:
        if (self.corpus is None) == (self.train is None):
            raise ValueError("give either `corpus`, the name of a known corpus, or `train`, your own files.")
        return self
