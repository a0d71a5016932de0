"""What a set's translations are scored against: its references, and which of its lines count."""

from collections.abc import Mapping
from itertools import zip_longest
from typing import Any

from synmt.base.console import warn_of
from synmt.base.errors import SynmtError
from synmt.base.files import REFERENCES, SCORED, read_json, read_lines, write_json
from synmt.config.load import Config
from synmt.config.schema import READING_KEYS
from synmt.corpus.formats import Reading
from synmt.corpus.pairs import read_further_reference
from synmt.corpus.sets import identities, identity
from synmt.corpus.tokenizers import TokenizerKind, as_read
from synmt.engine.job import Context, Input, Job, Report, Step
from synmt.stages import TextSet
from synmt.stages.download import FileFinder

_ENOUGH_SENTENCES = 100  # of a set that has lost most of its sentences to the training data


class CollectReferences(Step):
    """Writes all references of a scored set, and marks the lines that count: those that were not trained on."""

    version = 3

    name: str
    text: Input
    files: list[Input]  # those of `data.references`
    langs: list[str]
    reading: dict[str, Any]  # their encoding, columns and header
    kinds: list[TokenizerKind]  # of the source and the target
    valid: Input | None  # for a test set, if anything is chosen on it
    train: Input | None  # for a test set that was not kept out of it

    def run(self, context: Context) -> Report:
        references = self._references()
        sources = [identity(line) if line else None for line in read_lines(self.text.path / "source.txt")]
        if self.valid:
            self._check_against_validation(sources, self.valid)
        trained = _found_in(self.train, sources) if self.train else [False] * len(sources)
        self._check_remainder(sum(trained), len(sources))

        write_json(context.output / REFERENCES, references, None)
        write_json(context.output / SCORED, [not was_trained for was_trained in trained], None)
        left_out = f"{self.name} is scored without {sum(trained):,} sentences whose source is in the training data"
        notes = warn_of([left_out] if any(trained) else [])
        return {"references": len(references), "in_training": sum(trained), "notes": notes}

    def _references(self) -> list[list[str]]:
        """The lines of each reference. A line is blank where that reference has no translation."""
        if (self.text.path / REFERENCES).exists():  # its format holds several for each sentence
            streams = [list(stream) for stream in zip_longest(*read_json(self.text.path / REFERENCES), fillvalue="")]
        else:
            streams = [list(read_lines(self.text.path / "target.txt"))]
        return streams + [self._further_reference(file) for file in self.files]

    def _further_reference(self, file: Input) -> list[str]:
        expected = list(identities(self.text.path))
        rows = list(read_further_reference(file.path, Reading(self.langs, **self.reading)))
        if len(rows) < len(expected) or any(line for _, line in rows[len(expected) :]):
            raise SynmtError(
                f"data.references: {file.path} has {len(rows):,} lines, and its set has {len(expected):,} pairs. "
                "A reference needs one line for each pair."
            )
        lines = []
        for number, ((source, line), wanted) in enumerate(zip(rows, expected, strict=False), 1):
            if source and identity(as_read(source, self.kinds[0])) != wanted:
                raise SynmtError(
                    f"data.references: pair {number:,} of {file.path} has the source {source[:60]!r}, which differs "
                    f"from the source in `{self.name}`. Give the set's sources in their order, or the references "
                    "alone."
                )
            lines.append(as_read(line, self.kinds[1]))
        return lines

    def _check_against_validation(self, sources: list[bytes | None], valid: Input) -> None:
        repeated = sum(_found_in(valid, sources))
        total = len(sources) - sources.count(None)
        if 2 * repeated > total:
            raise SynmtError(
                f"data.test.{self.name}: {repeated:,} of its {total:,} sources are in the validation set. Checkpoints "
                "and settings are chosen on that set, so these scores would be too high. Give other sentences for one "
                "of the two, or remove `data.valid` to sample it from the training data."
            )

    def _check_remainder(self, trained: int, total: int) -> None:
        if 2 * trained > total and total - trained < _ENOUGH_SENTENCES:
            raise SynmtError(
                f"data.test.{self.name}: {trained:,} of its {total:,} sources are in the training data, which leaves "
                f"too few to score. Add `{self.name}` to `data.keep_out`, which trains again without them, or give "
                "another test set."
            )


def _found_in(other: Input, sources: list[bytes | None]) -> list[bool]:
    """For each source, whether the other set has it too."""
    shared = set(sources).intersection(identities(other.path))
    return [source in shared for source in sources]


def plan_references(name: str, sets: Mapping[str, TextSet], config: Config, files: FileFinder) -> Input:
    """The folder with a scored set's references and the marks of its scored lines."""
    data, decoding = config.params.data, config.params.decoding
    is_test = name != "valid"
    trains = any(system.is_trained for system in config.systems)
    chooses_on_valid = trains or decoding.chooses_penalty
    may_be_trained_on = is_test and data.keep_out is not None and name not in data.keep_out
    further = [files.one(file, f"data.references.{name}") for file in data.references.get(name, [])]
    step = CollectReferences(
        name=name,
        text=sets[name].folder,
        files=further,
        langs=data.langs,
        reading=data.model_dump(include=READING_KEYS) if further else {},
        kinds=data.tokenizers,
        valid=sets["valid"].folder if is_test and chooses_on_valid else None,
        train=sets["train"].folder if may_be_trained_on else None,
    )
    return Job(step, f"references/{name}", {"set": name}).output
