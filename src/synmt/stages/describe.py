"""The figures of the data, and the notes that they put on every score."""

from collections.abc import Iterable, Mapping
from itertools import compress, islice
from pathlib import Path

import numpy as np

from synmt.base.console import warn_of
from synmt.base.files import PERFECT, REPORT, count_lines, read_json, read_lines, read_tokens
from synmt.config.schema import Params
from synmt.corpus.sets import SIDES
from synmt.corpus.tokenizers import SAMPLED_LINES
from synmt.corpus.words import is_unsegmented
from synmt.engine.job import Context, Input, Job, Report, Step
from synmt.evaluation.metrics import BleuTokenizer, bleu_metric
from synmt.stages.arrays import Arrays
from synmt.stages.subwords import kept_marks
from synmt.stages.train import check_size
from synmt.trees.brackets import parse_tree

_POOR_ROUND_TRIP = 90  # below this BLEU, restoring case and spacing is a large share of what the scores measure
_TREES_SAMPLED = 10_000
_SHORT = 4  # words: such a sentence may rightly be a single phrase


class Describe(Step):
    """Measures the data: lengths, flat trees, and what preparation costs in BLEU."""

    version = 6
    libraries = ("sacrebleu",)

    texts: dict[str, Input]  # by set, as are the next two
    subwords: dict[str, Input]
    trees: dict[str, dict[str, Input]]
    references: dict[str, Input]  # by scored set
    split_report: Input
    published: dict[str, dict[str, Input]]  # the reports of each published model's subwords, by system and set
    lowercase: bool
    bleu_tokenizer: BleuTokenizer
    moses_sides: list[str]
    largest_size: int  # of `training_sizes`. This job runs before any training, so it refuses that early.
    excerpts: dict[str, int]

    def run(self, context: Context) -> Report:
        kept = read_json(self.subwords["train"].path / REPORT)["kept"]
        check_size(self.largest_size, kept)
        report: Report = {}
        for name in self.texts:
            flat = {trees: flat_share(file.path) for trees, file in self.trees[name].items()}
            report[name] = {"lengths": {side: self._lengths(name, side) for side in SIDES}, "flat_share": flat}
        for name, references in self.references.items():
            collected = read_json(references.path / REPORT)
            round_trip = self._round_trip(name)
            notes = []
            if name in self.excerpts:
                notes.append(f"{name} is an excerpt of {self.excerpts[name]:,} pairs")
            if round_trip < _POOR_ROUND_TRIP:
                notes.append(f"a perfect translation of {name} scores {round_trip:.1f}")
            report[name] |= {"in_training": collected["in_training"], "round_trip_bleu": round(round_trip, 2)}
            report[name]["notes"] = collected["notes"] + warn_of(notes)
        filters = [self.split_report.path, self.subwords["train"].path / REPORT]
        report["train"]["pairs"] = kept
        report["train"]["notes"] = [note for path in filters for note in read_json(path)["notes"]]
        report["train"]["notes"] += warn_of(self._unsegmented())
        for system, by_set in self.published.items():
            for name, encoded in by_set.items():
                figures = read_json(encoded.path)
                report[name].setdefault("unknown_characters", {})[system] = figures["unknown_characters"]
                notes = [note for note in figures["notes"] if note not in report[name]["notes"]]
                report[name]["notes"] += warn_of([f"for {system}, {note}" for note in notes + figures["unknown_notes"]])
        return report

    def _unsegmented(self) -> list[str]:
        notes = []
        for side in self.moses_sides:
            if is_unsegmented(list(islice(read_tokens(self.texts["train"].path / f"{side}.words"), SAMPLED_LINES))):
                notes.append(f"Moses took whole clauses of the {side} for words; set `data.tokenizer: auto`")
        return notes

    def _lengths(self, name: str, side: str) -> Report:
        subwords = self.subwords[name].path
        words = compress(read_tokens(self.texts[name].path / f"{side}.words"), kept_marks(subwords))
        return {"words": _spread(map(len, words)), "subwords": _spread(map(len, read_tokens(subwords / f"{side}.txt")))}

    def _round_trip(self, name: str) -> float:
        """The score of a system that writes the reference's own subwords."""
        perfect = list(read_lines(self.subwords[name].path / PERFECT))
        references = list(read_lines(self.texts[name].path / "target.txt"))
        return bleu_metric(self.bleu_tokenizer, self.lowercase).corpus_score(perfect, [references]).score


def _spread(lengths: Iterable[int]) -> Report:
    values = np.fromiter(lengths, np.int64)
    median, p95 = np.quantile(values, [0.5, 0.95], method="inverted_cdf").tolist()
    mean = round(float(values.mean()), 2)
    return {"total": int(values.sum()), "mean": mean, "median": median, "p95": p95, "max": int(values.max())}


def flat_share(path: Path) -> float:
    """The share of trees with no phrase below the whole sentence, whether the parser failed or gave them so."""
    every = count_lines(path) // _TREES_SAMPLED + 1
    trees = [parse_tree(line) for line in islice(read_lines(path), 0, None, every) if line]
    flat = sum(tree.is_flat or (len(tree.words) > _SHORT and len(tree.spans()) < 2) for tree in trees)
    return round(flat / max(len(trees), 1), 4)


def plan_describe(
    arrays: Arrays,
    published: Mapping[str, Arrays],
    references: Mapping[str, Input],
    read_trees: Iterable[Mapping[str, dict[str, Input]]],
    params: Params,
) -> Job:
    """The figures of the training set, the scored sets, and the trees that each system reads of them."""
    trees: dict[str, dict[str, Input]] = {name: {} for name in ("train", *references)}
    for by_set in read_trees:
        for name, read in by_set.items():
            trees[name] |= read
    step = Describe(
        texts={name: arrays.sets[name].folder for name in trees},
        subwords={name: arrays.subwords(name) for name in trees},
        trees=trees,
        references=dict(references),
        split_report=arrays.sets["train"].folder.job / REPORT,
        published={system: {name: its.subwords(name) / REPORT for name in trees} for system, its in published.items()},
        lowercase=params.data.lowercase,
        bleu_tokenizer=params.bleu_tokenizer,
        moses_sides=[side for side, kind in zip(SIDES, params.data.tokenizers, strict=True) if kind == "moses"],
        largest_size=max((size for size in params.training_sizes if isinstance(size, int)), default=0),
        excerpts=params.data.excerpts,
    )
    return Job(step, "describe")
