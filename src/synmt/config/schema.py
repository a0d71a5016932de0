"""The sections of `params.yaml`. Each `#:` comment goes into docs/reference.md."""

import codecs
import math
import re
from collections.abc import Iterable
from typing import Annotated, Any, Literal, Self, TypeVar, get_args

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Discriminator,
    Field,
    NonNegativeFloat,
    PositiveFloat,
    PositiveInt,
    Tag,
    field_validator,
    model_validator,
)

from synmt.base.errors import suggest
from synmt.base.settings import Section
from synmt.config.sizes import Size
from synmt.config.tuning import Tuning
from synmt.corpus.languages import TAG, entry_for, language_of
from synmt.corpus.tokenizers import TokenizerKind
from synmt.engine.run import Hardware
from synmt.evaluation.metrics import BleuTokenizer, bleu_tokenizer
from synmt.plugin.metric import Scoring
from synmt.subwords.segmenters import SubwordType

_NAME = re.compile(r"\w[\w-]*")
MAIN_SETS = ("train", "valid")
READING_KEYS = {"encoding", "columns", "header"}  # those of `data` that say how the user's files are read
_RESERVED = (*MAIN_SETS, "example", "smultron")
_FEWEST_PAIRS = 20  # so that `[5,000]` is refused
Text = Annotated[str, Field(pattern=r"\S")]


def check_language(code: str) -> str:
    """Accepts two or three lower-case letters, and after them a script or a region."""
    if not TAG.fullmatch(code) or not code[:2].islower():
        raise ValueError(f"{code!r} is not a language code such as `en`, `deu` or `pt-BR`.")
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


def contrastive_set(name: str) -> str:
    """What a contrastive set is called among the other sets."""
    return f"contrastive-{name}"


def _check_columns(columns: list[Any]) -> list[Any]:
    for column in columns:
        if not isinstance(column, str) and (type(column) is not int or column < 1):
            raise ValueError(f"{column!r} is neither a column's name nor its number, counted from 1.")
    return columns


def _one_or_by_file(value: Any) -> str:
    """Which of the two forms a setting has, so that a fault is reported for that one alone."""
    return "[by file]" if isinstance(value, dict) else "[one]"


def _flatten(files: Any) -> Any:
    """One file needs no brackets, and each part of a corpus may have its own."""
    if not isinstance(files, list):
        return [files] if isinstance(files, str) else files
    return [file for part in files for file in (part if isinstance(part, list) else [part])]


Language = Annotated[str, AfterValidator(check_language)]
Name = Annotated[str, AfterValidator(check_name)]
Files = Annotated[list[str], Field(min_length=1), BeforeValidator(_flatten)]
Encoding = Annotated[str, AfterValidator(check_encoding)]
Columns = Annotated[list[Any], Field(min_length=2, max_length=2), AfterValidator(_check_columns)]
T = TypeVar("T")
ByFile = Annotated[
    Annotated[T, Tag("[one]")] | Annotated[dict[Text, T], Tag("[by file]")], Discriminator(_one_or_by_file)
]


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

    #: The source and the target language, such as `[de, en]`. `deu`, `pt-BR` and `zh_CN` are understood too.
    langs: Annotated[list[Language], Field(min_length=2, max_length=2)]
    #: A built-in corpus: `europarl-sample` and `multi30k` have de, en and fr; `tanaka` has en and ja; `toy` has de and
    #: en; `reorder` and `tags` have src and tgt. Give either this or `data.train`.
    corpus: Literal["europarl-sample", "multi30k", "tanaka", "toy", "reorder", "tags"] | None = None
    #: Your training data: one file, a list of files, or a list of parts that each have their files.
    train: Files | None = None
    #: Your validation data, in the same form as `data.train`. Without it, synmt samples pairs from the training data.
    valid: Files | None = None
    #: The name and the files of each test set: `{news: [news.de, news.en]}`.
    test: dict[str, Files] = Field(default_factory=dict)
    #: Extra reference files for a scored set: `{news: [news.b.en, news.c.en]}`. Adding them does not retrain models.
    references: dict[str, Files] = Field(default_factory=dict)
    #: For a scored set, a file with a label for each line, such as a phenomenon or a domain: `{news: news.labels}`. The
    #: set is then also scored by label.
    labels: dict[str, Text] = Field(default_factory=dict)
    #: For a scored set, a file with a document id for each line: `{news: news.docs}`. The significance tests then
    #: resample documents instead of sentences.
    documents: dict[str, Text] = Field(default_factory=dict)
    #: The name and the file of each contrastive set, which has right and wrong translations of its sources:
    #: `{lingeval: lingeval97.json}`.
    contrastive: dict[Name, Text] = Field(default_factory=dict)
    #: The test sets whose sources are removed from the training data, ignoring case and spacing. If unset, all are.
    keep_out: list[str] | None = None
    #: The number of pairs that a set's files must have, by set: `{test: 6750}`.
    sizes: dict[str, PositiveInt] = Field(default_factory=dict)
    #: Keeps only this number of evenly spaced pairs from a set's files, by set: `{train: 2000, news: 500}`. If a scored
    #: set is an excerpt, the tables say so.
    excerpts: dict[str, PositiveInt] = Field(default_factory=dict)
    #: The text encoding of your corpus and tree files, such as `latin-1`. This key, `data.columns` and `data.header`
    #: take one value for all files, or one per file name or pattern: `{old.de: latin-1, '*.trees': cp1252}`.
    encoding: ByFile[Encoding] = "utf-8"
    #: The source and the target column of a table, by name or by number from 1. If unset, they are detected.
    columns: ByFile[Columns] | None = None
    #: Whether the first row of a table is a header. If unset, this is detected.
    header: ByFile[bool] | None = None
    #: The number of pairs sampled from the training data for each of `valid` and `test`, if you give no files for it.
    held_out: PositiveInt = 500
    #: If this is N, the validation set is every N-th training pair after cleaning, instead of a random sample.
    valid_every: Annotated[int, Field(ge=2)] | None = None
    #: Training pairs with more than this number of words on a side are dropped, as are those with a blank side.
    #: Validation and test sets are sampled from the pairs that remain.
    max_words: PositiveInt = 100
    #: Training pairs are dropped if the ratio of the longer side's length to the shorter side's is over this.
    max_ratio: Annotated[float, Field(ge=1)] = 9.0
    #: `auto` splits words in any script, and restores their spacing exactly. `moses` uses Moses' rules to tokenise and
    #: detokenise. `none` is for text that is tokenised already. Give one value, or one for each language:
    #: `{en: auto, ja: none}`.
    tokenizer: TokenizerKind | dict[Language, TokenizerKind] = "auto"
    #: Whether text is lowercased after parsing, instead of truecased. Scores then ignore case.
    lowercase: bool = False
    #: Whether `’` is tokenised as `'`. The references for detokenised scores are not changed.
    plain_apostrophes: bool = False

    @field_validator("tokenizer", mode="before")
    @classmethod
    def _known_tokenizers(cls, given: Any) -> Any:
        for kind in given.values() if isinstance(given, dict) else [given]:
            if kind not in get_args(TokenizerKind):
                raise ValueError(f"{kind!r} is not a valid value. {suggest(kind, get_args(TokenizerKind))}")
        return given

    @field_validator("test")
    @classmethod
    def _usable_names(cls, sets: dict[str, list[str]]) -> dict[str, list[str]]:
        for name in sets:
            if name.lower() in _RESERVED or not _NAME.fullmatch(name):
                raise ValueError(
                    f"{name!r} cannot name a test set: use letters, digits, - and _, not {', '.join(_RESERVED)}."
                )
        return sets

    @model_validator(mode="after")
    def _one_corpus(self) -> Self:
        if (self.corpus is None) == (self.train is None):
            raise ValueError("give either `corpus`, the name of a known corpus, or `train`, your own files.")
        return self

    @model_validator(mode="after")
    def _a_tokenizer_for_each(self) -> Self:
        for lang in self.langs:
            if isinstance(self.tokenizer, dict) and not entry_for(lang, self.tokenizer):
                raise ValueError(f"`tokenizer` has no value for `{lang}`. Give one for each language, or one for both.")
        return self

    @model_validator(mode="after")
    def _distinct_names(self) -> Self:
        if taken := self.test.keys() & set(map(contrastive_set, self.contrastive)):
            raise ValueError(f"a contrastive set uses the name `{taken.pop()}`. Rename that test set.")
        return self

    @property
    def tokenizers(self) -> list[TokenizerKind]:
        """The source's and the target's."""
        if isinstance(self.tokenizer, str):
            return [self.tokenizer] * 2
        return [self.tokenizer[str(entry_for(lang, self.tokenizer))] for lang in self.langs]


class Parsing(Section):
    #: The number of parallel jobs that tokenise, parse and project the training data. Changing it reruns nothing.
    shards: Annotated[int, Field(ge=1, le=1000)] = 2
    #: For each language, `parser` and that parser's keys. A language needs one only if a system uses its trees.
    parsers: dict[Language, dict[str, Any]] = Field(default_factory=dict)
    #: More parsers for the source language, each under a name that a system can give as its `parser`:
    #: `{large: {parser: spacy, model: en_core_web_lg}}`.
    named: dict[Name, dict[str, Any]] = Field(default_factory=dict)


class Subwords(Section):
    """How words are split, and the limits on length that apply after that."""

    #: The subword model. `bpe` uses subword-nmt. All are learned jointly on both languages, and split within words.
    type: SubwordType = "bpe"
    #: The number of BPE merges. For SentencePiece, it is the number of pieces beyond single characters.
    merges: PositiveInt = 4000
    #: Training pairs with more than this number of subwords on either side are dropped.
    max_length: PositiveInt = 100
    #: Training pairs with more than this number of tokens in the source's lexicalised parse are dropped. This applies
    #: to all systems, so that all train on the same pairs.
    max_parse_length: PositiveInt | None = None


class Decoding(Section):
    #: The number of hypotheses that beam search keeps.
    beam: PositiveInt = 5
    #: A hypothesis' log-probability is divided by its length to this power. `auto` takes, for each model, the value
    #: from 0 to 3 with the best BLEU on the validation set.
    length_penalty: NonNegativeFloat | Literal["auto"] = "auto"
    #: The maximum number of subwords in a translation. If unset, the limit is over three times the source's length: 40
    #: for a source of under 10 subwords, 70 for under 20, and so on.
    max_length: PositiveInt | None = None

    @property
    def chooses_penalty(self) -> bool:
        """Whether each model gets a length penalty of its own. Greedy search has no use for one."""
        return self.length_penalty == "auto" and self.beam > 1

    @property
    def penalty(self) -> float:
        """The length penalty as a number. The search from which `auto` chooses has 1."""
        return 1.0 if self.length_penalty == "auto" else self.length_penalty

    def limit(self, source_length: int) -> int:
        """The most subwords in the translation of a source with so many."""
        return self.max_length or 40 + 30 * (source_length // 10)

    def rows_by_limit(self, source_lengths: Iterable[int]) -> dict[int, list[int]]:
        """The sources that may share a batch, since they have the same limit. Blank ones are left out."""
        rows: dict[int, list[int]] = {}
        for row, length in enumerate(source_lengths):
            if length:
                rows.setdefault(self.limit(int(length)), []).append(row)
        return rows


class Evaluation(Section):
    #: Whether the test sets are scored. Turn it off while you tune.
    test: bool = True
    #: The main systems of the experiment. Only they are corrected for multiple comparisons, and the other methods are
    #: marked as exploratory. If unset, every method is primary.
    primary: Annotated[list[str], Field(min_length=1)] | None = None
    #: The control trees on which every primary system is also trained, such as `[tagged, lexical]`. The new systems are
    #: named `SYSTEM-tagged` and so on.
    controls: list[str] = Field(default_factory=list)
    #: The systems whose seeds also translate together, as an ensemble. The report gives its scores beside theirs.
    ensembles: list[str] = Field(default_factory=list)
    #: The metrics to report: `bleu`, `chrf`, `chrf++`, `ter`, `ribes` or a plugin's name. The first one decides the
    #: verdicts. BLEU and chrF are always reported.
    metrics: Annotated[list[str], Field(min_length=1)] = Field(default=["bleu", "chrf"])
    #: The equivalence margin, in points of the first metric. A smaller difference counts as no difference.
    margin: PositiveFloat = 0.5
    #: sacreBLEU's tokeniser. If unset, it depends on the target language, and is `none` with `data.tokenizer: none`.
    bleu_tokenizer: BleuTokenizer | None = None
    #: Extra columns of tokenised BLEU, computed as in older papers.
    conventions: list[Literal["tokenized", "tokenized-lowercased", "compound-split"]] = Field(default_factory=list)


class Example(Section):
    #: A source sentence for the figure of span scores.
    source: Text
    #: The translation of `analysis.example.source`.
    target: Text
    #: The source phrase to show, as its words. If unset, it is the phrase nearest to half the sentence's length.
    span: Text | None = None


class Analysis(Section):
    #: Whether models that read parses are also tested without their parses.
    inputs: bool = True
    #: Whether span alignment is measured, and scores are broken down by the amount of reordering. Both use
    #: `word_aligner`.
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
    #: Each system is trained once for each seed. A fine-tuned system starts from its parent's model with the same seed,
    #: unless the parent has `train_once`.
    seeds: Annotated[list[Annotated[int, Field(ge=0, lt=2**32)]], Field(min_length=1)] = Field(default=[1])
    #: Trains every system on nested random subsets with these numbers of pairs, or on `all` pairs. A system's setting
    #: may then be given for each size: `updates: {5000: 2000, all: 9000}`.
    training_sizes: list[Size] = Field(default_factory=list)
    #: For each group of methods, the keys that its systems share.
    defaults: dict[str, dict[str, Any]] = Field(default_factory=dict)
    #: Each system's name, with `method` and that method's keys.
    systems: Annotated[dict[str, dict[str, Any]], Field(min_length=1)]
    #: For a system, the keys to vary, each with a list of values. Each value adds one system.
    sweeps: dict[str, dict[str, Annotated[list[Any], Field(min_length=1)]]] = Field(default_factory=dict)
    #: If this is N, the sweeps use only the first N values of `seeds`. If unset, they use all seeds.
    sweep_seeds: PositiveInt | None = None
    #: The word aligner for `variant: guided` and for the analyses. `bert` is multilingual BERT, a download of 700 MB,
    #: and gives the same links on every run. `eflomal` learns from your corpus, with no download, and its links vary a
    #: little between runs.
    word_aligner: Literal["eflomal", "bert"] = "eflomal"
    tuning: Tuning = Tuning()
    decoding: Decoding = Decoding()
    evaluation: Evaluation = Evaluation()
    analysis: Analysis = Analysis()
    hardware: Hardware = Hardware()

    @property
    def bleu_tokenizer(self) -> BleuTokenizer:
        """The one that was chosen, or else the one that suits the target."""
        usual = "none" if self.data.tokenizers[1] == "none" else bleu_tokenizer(self.data.langs[1])
        return self.evaluation.bleu_tokenizer or usual

    @property
    def scoring(self) -> Scoring:
        """What a metric is told."""
        return Scoring(language_of(self.data.langs[1]), self.bleu_tokenizer, self.data.lowercase)

    @field_validator("training_sizes", mode="before")
    @classmethod
    def _ascending(cls, sizes: Any) -> Any:
        if not isinstance(sizes, list):
            return sizes
        for size in sizes:
            if size != "all" and (type(size) is not int or size < _FEWEST_PAIRS):
                raise ValueError(f"{size!r} is neither `all` nor a number of pairs ({_FEWEST_PAIRS} or more).")
        if len(set(sizes)) < len(sizes):
            raise ValueError("a size is listed twice.")
        return sorted(sizes, key=lambda size: math.inf if size == "all" else size)

    @field_validator("seeds")
    @classmethod
    def _distinct(cls, seeds: list[int]) -> list[int]:
        if len(set(seeds)) < len(seeds):
            raise ValueError("a seed is listed twice.")
        return seeds
