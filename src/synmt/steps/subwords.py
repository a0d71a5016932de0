"""Words to truecased subwords and their ids."""

import logging
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack
from itertools import repeat

from synmt.corpus.casing import Casing
from synmt.corpus.sets import SIDES, read_set
from synmt.errors import SynmtError
from synmt.files import count_lines, create, read_tokens
from synmt.layout import CODES, KEPT, VOCABULARY
from synmt.progress import track
from synmt.steps.task import Report, Task
from synmt.subwords.arrays import row_writer
from synmt.subwords.bpe import Segmenter, count_pieces, learn_merges
from synmt.subwords.vocabulary import Vocabulary
from synmt.trees.brackets import read_trees
from synmt.trees.linearize import unlexicalized
from synmt.trees.tree import Tree

log = logging.getLogger(__name__)


def learn_bpe(task: Task) -> Report:
    counts: Counter[str] = Counter()
    for side in SIDES:
        recase, path = Casing(task.inputs["truecase"]).of(side), task.inputs["train"] / f"{side}.words"
        for words in track(read_tokens(path), count_lines(path), f"{side} sentences"):
            counts.update(recase(words))
    log.info("learning %s merges from %s words", f"{task.settings['merges']:,}", f"{len(counts):,}")
    merges = learn_merges(counts, task.settings["merges"], task.output / CODES)
    vocabulary = Vocabulary.from_counts(count_pieces(counts, Segmenter(task.output / CODES)))
    vocabulary.save(task.output / VOCABULARY)
    return {"merges": merges, "vocabulary": len(vocabulary)}


def apply_bpe(task: Task) -> Report:
    """With `limits`, this is the one length filter: all systems train on the pairs that it keeps."""
    folder, limits = task.inputs["set"], task.settings["limits"]
    vocabulary = Vocabulary.load(task.inputs["bpe"] / VOCABULARY)
    segmenter = Segmenter(task.inputs["bpe"] / CODES, set(vocabulary.tokens))
    casers = [Casing(task.inputs["truecase"]).of(side) for side in SIDES]
    trees: Iterable[Tree | None] = repeat(None)
    if "trees" in task.inputs:
        trees = read_trees(task.inputs["trees"], read_tokens(folder / "source.words"))

    kept = 0
    dropped: Counter[str] = Counter()
    with ExitStack() as stack:
        marks = stack.enter_context(create(task.output / KEPT))
        texts = [stack.enter_context(create(task.output / f"{side}.txt")) for side in SIDES]
        rows = [stack.enter_context(row_writer(task.output / side)) for side in SIDES]
        pairs = track(read_set(folder), count_lines(folder / "source.words"), "pairs")
        for pair, tree in zip(pairs, trees, strict=False):
            sides = [
                [piece for word in recase(words) for piece in segmenter.segment(word)]
                for recase, words in zip(casers, (pair.source, pair.target), strict=True)
            ]
            fault = limits and _too_long(sides, tree, limits)
            marks.write("0\n" if fault else "1\n")
            if fault:
                dropped[fault] += 1
                continue
            kept += 1
            for pieces, text, write_row in zip(sides, texts, rows, strict=True):
                text.write(" ".join(pieces) + "\n")
                write_row(vocabulary.encode(pieces))
    if not kept:
        summary = ", ".join(f"{count:,} {reason}" for reason, count in dropped.items())
        raise SynmtError(f"No training pair is left. Dropped: {summary}.")
    return {"kept": kept, "dropped": dict(dropped)}


def _too_long(sides: Sequence[Sequence[str]], tree: Tree | None, limits: Mapping[str, int]) -> str | None:
    if max(map(len, sides)) > limits["max_length"]:
        return "over subwords.max_length"
    if tree and len(sides[0]) + len(unlexicalized(tree)) > limits["max_parse_length"]:
        return "over subwords.max_parse_length"
    return None
