"""From a set's files to its text.

The user's own files are read once while planning, so that keys hold their text and not their names or their format.
"""

import hashlib
import json
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

from synmt.base.console import track
from synmt.base.errors import SynmtError
from synmt.base.files import REFERENCES, count_lines, create, read_json, read_lines, write_json, write_lines
from synmt.config.schema import READING_KEYS, Data
from synmt.corpus import tokenizers
from synmt.corpus.archives import has_archive_name
from synmt.corpus.formats import Reading, for_file
from synmt.corpus.languages import language_of, language_of_file
from synmt.corpus.lines import normalize
from synmt.corpus.pairs import read_pairs, read_references
from synmt.corpus.sets import SIDES, identity
from synmt.corpus.words import MAX_WORDS, estimated_length
from synmt.download.catalog import CATALOG, PREFIX
from synmt.engine.job import Context, Input, Job, Step
from synmt.engine.store import STORE
from synmt.stages.download import ABSENT, FileFinder, is_from_catalog, translators_of

_MULTI30K_SETS = {"train": "train", "valid": "val", "test2016": "test_2016_flickr", "test2017": "test_2017_flickr"}
_TANAKA_SETS = {"train": "train", "valid": "dev", "official": "test"}  # `test` is left free for a larger sample


class ReadText(Step):
    """Reads one set's files in any format, and writes the normalised text of both sides."""

    version = 2
    libraries = ("sacremoses",)
    slow_imports = ("synmt.corpus.samples",)

    files: list[Input] = []
    pair: list[str] = []  # one sentence pair, in place of files
    content: str | None = None  # the checksum of the text, which stands in the key for files that planning has read
    langs: list[str]
    europarl_sample: bool = False
    tanaka_source: bool = False  # whether the source is the Tanaka corpus's English
    reading: dict[str, Any] = {}  # the `READING_KEYS` of `data`
    translators: dict[str, list[str]] = {}
    kinds: list[tokenizers.TokenizerKind]  # of the source and the target
    plain_apostrophes: bool
    raw_sides: list[str]  # those that their tokeniser will cut, and not their parser
    set_name: str
    size: int | None  # the number of pairs that the files must have

    def keyed_inputs(self) -> dict[str, Input]:
        return {} if self.content else self.inputs()

    def keyed_settings(self) -> dict[str, Any]:
        settings = super().keyed_settings()
        del settings["size"], settings["set_name"]  # they serve only checks, which change no result
        return settings | {"reading": None if self.content else list(map(self._how_it_is_read, self.files))}

    def _how_it_is_read(self, file: Input) -> list[Any]:
        """A file's name, and those of the settings that can apply to it."""
        path = file.given_path
        if has_archive_name(path):
            return [path.name, self.reading]
        if path.suffix != ".txt" and language_of_file(path, self.langs):
            return [path.name, self._reading.encoding_of(path)]
        return [path.name, {name: for_file(setting, path) for name, setting in self.reading.items()}]

    def run(self, context: Context) -> None:
        names = ", ".join(map(str, self._paths))
        with create(context.output / "source.txt") as sources, create(context.output / "target.txt") as targets:
            for source, target in track(self.pairs(), None, "pairs read"):
                sources.write(f"{source}\n")
                targets.write(f"{target}\n")
        check_pairs(names, count_lines(context.output / "source.txt"), self.size)
        if not any(read_lines(context.output / "source.txt")):
            raise SynmtError(f"{names}: found no sentence.")
        for side, lang, kind in zip(SIDES, self.langs, self.kinds, strict=True):
            if side not in self.raw_sides:
                continue
            sample = list(read_lines(context.output / f"{side}.txt", range(tokenizers.SAMPLED_LINES)))
            if line := tokenizers.tokenized_twice(sample, kind, lang, self.plain_apostrophes):
                raise SynmtError(
                    f"{names}: the `{lang}` text is tokenised already, and would be tokenised again:\n"
                    f"  {line[:200]}\n"
                    f"Give the raw text, or set `data.tokenizer` to `none` for `{lang}`, which takes the tokens as "
                    "they are and undoes Moses' escapes."
                )
        if references := self.references():
            write_json(context.output / REFERENCES, references, None)

    def pairs(self) -> Iterator[tuple[str, str]]:
        """The text of each pair, as its tokenisers get it."""
        for number, (source, target) in enumerate(self._normalized_pairs(), 1):
            if self.set_name != "train":
                self._check_length(number, source, target)
            yield tokenizers.as_read(source, self.kinds[0]), tokenizers.as_read(target, self.kinds[1])

    def references(self) -> list[list[str]] | None:
        """All references of each pair, if the files' format can hold several."""
        return None if self.europarl_sample else read_references(self._paths, self._reading)

    def _check_length(self, number: int, *sides: str) -> None:
        words = max(estimated_length(side.split()) for side in sides)
        if words > MAX_WORDS:
            raise SynmtError(
                f"The set `{self.set_name}` ({', '.join(map(str, self._paths))}), line {number}: it has {words:,} "
                f"words, and the limit is {MAX_WORDS:,}. Split it into sentences on both sides, or remove it."
            )

    @property
    def _paths(self) -> list[Path]:
        return [file.path for file in self.files]

    @property
    def _reading(self) -> Reading:
        return Reading(self.langs, **self.reading, translators=self.translators)

    def _normalized_pairs(self) -> Iterable[tuple[str, str]]:
        if self.pair:
            return [(normalize(self.pair[0]), normalize(self.pair[1]))]
        if not (self.europarl_sample or self.tanaka_source):
            return read_pairs(self._paths, self._reading)
        from synmt.corpus.samples import mend_contractions, read_sample

        if self.europarl_sample:
            return read_sample(self._paths[0], list(map(language_of, self.langs)))
        return ((mend_contractions(source), target) for source, target in read_pairs(self._paths, self._reading))


def check_pairs(where: str, found: int, expected: int | None) -> None:
    """Refuses a number of pairs other than the one in `data.sizes`."""
    if expected not in (None, found):
        raise SynmtError(f"{where}: found {found:,} pairs, and `data.sizes` expects {expected:,}.")


class Excerpt(Step):
    """Keeps evenly spaced pairs of a set's text, so that they come from all of its documents."""

    version = 1

    text: Input
    pairs: int

    def run(self, context: Context) -> None:
        total = count_lines(self.text.path / "source.txt")
        if self.pairs > total:
            raise SynmtError(f"data.excerpts: {self.pairs:,} is more than the set's {total:,} pairs.")
        rows = {number * total // self.pairs for number in range(self.pairs)}
        for side in SIDES:
            lines = enumerate(read_lines(self.text.path / f"{side}.txt"))
            write_lines(context.output / f"{side}.txt", (line for row, line in lines if row in rows))
        if (self.text.path / REFERENCES).exists():
            references = read_json(self.text.path / REFERENCES)
            write_json(context.output / REFERENCES, [references[row] for row in sorted(rows)], None)


def plan_reading(name: str, data: Data, raw_sides: list[str], **where: Any) -> ReadText:
    """The step that reads one set. `where` are the fields of `ReadText` that say where its text is."""
    step = ReadText(
        langs=data.langs,
        kinds=data.tokenizers,
        plain_apostrophes=data.plain_apostrophes,
        raw_sides=raw_sides,
        set_name=name,
        size=data.sizes.get(name),
        **where,
    )
    if not step.files or not all(file.user_file and file.origin != ABSENT for file in step.files):
        return step
    question = step.model_dump(mode="json")  # with each file's checksum
    return step.model_copy(update={"content": _remembered(question, lambda: _checksum_of_text(step))})


def plan_text(step: ReadText, data: Data) -> Input:
    """The folder with the text of a set, or of its excerpt."""
    name = step.set_name
    text = Job(step, f"text/{name}", {"set": name}, is_temporary=True).output
    if pairs := data.excerpts.get(name):
        return Job(Excerpt(text=text, pairs=pairs), f"excerpts/{name}", {"set": name}, is_temporary=True).output
    return text


def removed_sources(train: ReadText, tests: list[ReadText]) -> str:
    """A checksum of the sources that these test sets, which planning has read, take out of the training set.

    Of a training set that is still to be downloaded, any of them may be taken out.
    """

    def checksum() -> str:
        sources: set[bytes] = set()
        for test in tests:
            sources.update(identity(source) for source, _ in test.pairs())
        if train.content and sources:
            sources = sources.intersection(identity(source) for source, _ in train.pairs())
        return hashlib.sha256(b"".join(sorted(sources))).hexdigest()

    return _remembered([train.content, [test.content for test in tests]], checksum)


def _checksum_of_text(step: ReadText) -> str:
    checksum = hashlib.sha256()
    for source, target in step.pairs():
        checksum.update(f"{source}\t{target}\n".encode())
    checksum.update(json.dumps(step.references()).encode())
    return checksum.hexdigest()


def _remembered(question: object, answer: Callable[[], str]) -> str:
    """Reading a large corpus takes minutes, so later plans look the answer up."""
    key = hashlib.sha256(json.dumps([ReadText.version, question], sort_keys=True).encode()).hexdigest()
    path = STORE.aside("texts", key)
    if not path.exists():
        write_json(path, answer())
    return read_json(path)


def set_names(data: Data) -> list[str]:
    """The sets that have files: those of `data.corpus`, and the user's."""
    return list(_known_corpus(data) | _users_sets(data))


def files_of(name: str, data: Data, files: FileFinder) -> dict[str, Any]:
    """The fields of `ReadText` that say where a set's text is, and how its files are read."""
    if references := _users_sets(data).get(name):
        where = f"data.test.{name}" if name in data.test else f"data.{name}"
    else:
        references = _known_corpus(data)[name]
        where = "data.corpus"
    sources = files.corpus(references, data.langs, where)
    fields: dict[str, Any] = {"files": sources}
    if not all(map(is_from_catalog, sources)):
        fields["reading"] = data.model_dump(include=READING_KEYS)
    fields["translators"] = translators_of(references, data.langs)
    fields["europarl_sample"] = references[0].startswith(f"{PREFIX}europarl-sample/")
    fields["tanaka_source"] = references[0].startswith(f"{PREFIX}tanaka/") and language_of(data.langs[0]) == "en"
    return fields


def _users_sets(data: Data) -> dict[str, list[str]]:
    return {name: files for name, files in {"train": data.train, "valid": data.valid, **data.test}.items() if files}


def _known_corpus(data: Data) -> dict[str, list[str]]:
    """The files of each set of `data.corpus`."""
    langs = list(map(language_of, data.langs))
    match data.corpus:
        case None:
            return {}
        case "europarl-sample":
            sets = {"train": [f"europarl-sample/{'-'.join(sorted(langs))}"]}
            served, offered = sets["train"][0] in CATALOG, "two of de, en and fr"
        case "multi30k":
            sets = {name: [f"multi30k/{stem}.{lang}.gz" for lang in langs] for name, stem in _MULTI30K_SETS.items()}
            served, offered = set(sets["train"]) <= CATALOG.keys(), "de, en and fr"
        case "tanaka":
            sets = {name: [f"tanaka/{stem}.{lang}" for lang in langs] for name, stem in _TANAKA_SETS.items()}
            served, offered = set(langs) == {"en", "ja"}, "en and ja"
        case "toy":
            sets = {name: [f"toy/{name}.{lang}" for lang in langs] for name in ("train", "valid", "test")}
            served, offered = set(langs) <= {"de", "en"}, "de and en"
        case "reorder" | "tags":
            sets = {name: [f"{data.corpus}/{name}.{lang}" for lang in langs] for name in ("train", "valid", "test")}
            served, offered = langs == ["src", "tgt"], "only `[src, tgt]`"
    if not served:
        raise SynmtError(f"data.langs: the corpus {data.corpus} has {offered}.")
    return {name: [PREFIX + file for file in files] for name, files in sets.items()}
