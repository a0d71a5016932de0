"""The figures of the data report: lengths, overlap with the training data, and what preparation costs in BLEU."""

import logging
from collections import Counter
from collections.abc import Iterable
from itertools import accumulate, compress, islice
from pathlib import Path

from synmt.corpus.casing import Casing
from synmt.corpus.sets import SIDES, read_set
from synmt.corpus.split import identity
from synmt.corpus.words import Tokenizer
from synmt.evaluation.metrics import bleu_metric
from synmt.files import count_lines, read_lines, read_tokens
from synmt.steps.task import Report, Task
from synmt.subwords.bpe import join_pieces
from synmt.subwords.kept import kept_marks
from synmt.trees.brackets import parse_tree

log = logging.getLogger(__name__)

# Below this, restoring case and spacing is a large share of what the scores measure.
_POOR_ROUND_TRIP = 90
_TREES_SAMPLED = 10_000
_SHORT = 4  # words: such a sentence may rightly be a single phrase


def describe(task: Task) -> Report:
    sets, subwords = task.under("set"), task.under("subwords")
    held_out = {
        name: [identity(pair) for pair in read_set(sets[name]) if pair.source] for name in sets if name != "train"
    }
    wanted = {key for keys in held_out.values() for key in keys}
    trained = compress(read_set(sets["train"]), kept_marks(subwords["train"]))
    seen = wanted.intersection(map(identity, trained))

    report: Report = {name: {"lengths": _lengths(sets[name], subwords[name])} for name in sets}
    for name in sets:
        report[name]["flat_share"] = {trees: _flat_share(path) for trees, path in task.under(f"trees.{name}").items()}
    for name, keys in held_out.items():
        overlap, round_trip = sum(key in seen for key in keys), _round_trip(task, sets[name], subwords[name])
        notes = [f"{overlap:,} {name} sources are in the training data"] if overlap else []
        if round_trip < _POOR_ROUND_TRIP:
            notes.append(f"a perfect translation of {name} scores {round_trip:.1f}")
        for note in notes:
            log.warning("WARNING: %s", note)
        report[name] |= {"in_training": overlap, "round_trip_bleu": round(round_trip, 2), "notes": notes}
    return report


def _flat_share(path: Path) -> float:
    """The share of trees with no phrase below the whole sentence, whether the parser failed or gave them so."""
    every = count_lines(path) // _TREES_SAMPLED + 1
    trees = [parse_tree(line) for line in islice(read_lines(path), 0, None, every) if line]
    flat = sum(tree.is_flat or (len(tree.words) > _SHORT and len(tree.spans()) < 2) for tree in trees)
    return round(flat / max(len(trees), 1), 4)


def _lengths(folder: Path, subwords: Path) -> Report:
    return {
        side: {
            "words": _spread(map(len, compress(read_tokens(folder / f"{side}.words"), kept_marks(subwords)))),
            "subwords": _spread(map(len, read_tokens(subwords / f"{side}.txt"))),
        }
        for side in SIDES
    }


def _spread(lengths: Iterable[int]) -> Report:
    counts = Counter(lengths)
    ascending, total = sorted(counts), sum(length * count for length, count in counts.items())
    reached = list(zip(ascending, accumulate(counts[length] for length in ascending), strict=True))

    def percentile(share: float) -> int:
        return next(length for length, count in reached if count >= share * counts.total())

    mean = round(total / counts.total(), 2)
    return {"total": total, "mean": mean, "median": percentile(0.5), "p95": percentile(0.95), "max": ascending[-1]}


def _round_trip(task: Task, folder: Path, subwords: Path) -> float:
    """The score of a system that writes the reference's own subwords."""
    lang, casing = task.settings["lang"], Casing(task.inputs["truecase"])
    tokenizer = Tokenizer(lang)
    perfect = [tokenizer.detokenize(casing.restore(join_pieces(p))) for p in read_tokens(subwords / "target.txt")]
    return bleu_metric(lang, casing.lowercase).corpus_score(perfect, [list(read_lines(folder / "target.txt"))]).score
