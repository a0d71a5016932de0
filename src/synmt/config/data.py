"""The `data` and `downloads` sections of `params.yaml`."""

import codecs
import re
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, PositiveInt, field_validator, model_validator

from synmt.base.settings import Section

_NAME = re.compile(r"\w[\w-]*")


def check_language(code: str) -> str:
    """Accepts two or three lower-case letters."""
    if not re.fullmatch(r"[a-z]{2,3}", code):
        raise ValueError(f"{code!r} is not a language code such as `en` or `de`.")
    return code


def check_encoding(name: str) -> str:
    """Returns Python's name for the encoding, so that `UTF8` and `utf-8` are one setting."""
    try:
        "".encode(name)
    except LookupError:
        raise ValueError(f"{name!r} is not an encoding such as `utf-8` or `latin-1`.") from None
    return codecs.lookup(name).name


def check_name(name: str) -> str:
    """Accepts names that are safe as part of a path."""
    if not _NAME.fullmatch(name):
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
    #: The http or https address of a file.
    url: str
    #: The file's SHA-256 checksum, if you know it. A download that differs is refused.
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
    """The corpus: where it is, how its files are read, and how it is cleaned and split."""

    #: The source and the target language, such as `[de, en]`.
    langs: Annotated[list[Language], Field(min_length=2, max_length=2)]
    #: A corpus that synmt knows: `europarl-sample` and `multi30k` have de, en and fr; `toy` has de and en. Give this or
    #: `train`.
    corpus: Literal["europarl-sample", "multi30k", "toy"] | None = None
    #: Your training data: one file, a list of files, or a list of parts that each have their files.
    train: Files | None = None
    #: Your validation data, in the same form as `train`. Without it, synmt samples pairs from the training data.
    valid: Files | None = None
    #: A name and the files of each test set: `{news: [news.de, news.en]}`.
    test: dict[str, Files] = Field(default_factory=dict)
    #: The test sets whose sources are removed from the training data, ignoring case and spacing. If unset, all are.
    keep_out: list[str] | None = None
    #: The number of pairs that a set's files must have, by set: `{test: 6750}`.
    sizes: dict[str, PositiveInt] = Field(default_factory=dict)
    #: The text encoding of your corpus files, such as `latin-1`.
    encoding: Annotated[str, AfterValidator(check_encoding)] = "utf-8"
    #: The source and the target column of a table, by name or by number from 1. If unset, they are detected.
    columns: Annotated[list[Any], Field(min_length=2, max_length=2)] | None = None
    #: Whether the first row of a table is a header. If unset, this is detected.
    header: bool | None = None
    #: How many pairs are sampled from the training data for `valid`, and for `test`, where you give no files.
    held_out: PositiveInt = 500
    #: If this is n, every n-th clean training pair goes to `valid`, in place of a sample.
    valid_every: Annotated[int, Field(ge=2)] | None = None
    #: Training pairs with more words on a side are dropped, as are those with a blank side. Sampled sets come from
    #: the pairs that remain.
    max_words: PositiveInt = 100
    #: Training pairs with one side this many times longer are dropped.
    max_ratio: Annotated[float, Field(ge=1)] = 9.0
    #: Lowercases after parsing instead of truecasing. Scores then ignore case.
    lowercase: bool = False
    #: Tokenises `’` as `'`. The references of the detokenised scores keep theirs.
    plain_apostrophes: bool = False

    @field_validator("test")
    @classmethod
    def _usable_names(cls, sets: dict[str, list[str]]) -> dict[str, list[str]]:
        for name in sets:
            if name.lower() in _RESERVED or not _NAME.fullmatch(name):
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
