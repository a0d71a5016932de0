"""Trees onto subwords: the spans of either side, and both linearisations of the source."""

import random
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack
from itertools import compress

from synmt.escaping import escape
from synmt.files import count_lines, create, read_tokens
from synmt.layout import VOCABULARY
from synmt.progress import track
from synmt.steps.task import Task
from synmt.subwords.arrays import row_writer
from synmt.subwords.bpe import group_pieces
from synmt.subwords.kept import kept_marks
from synmt.subwords.spans import parse_tokens, span_row
from synmt.subwords.vocabulary import SPECIALS, Vocabulary
from synmt.trees.brackets import read_trees
from synmt.trees.linearize import NULL_PARSE, unlexicalized
from synmt.trees.tree import Tree, binarize


def project(task: Task) -> None:
    forms = ["lex", "unlex"] if task.settings["side"] == "source" else []
    if "tables" in task.inputs:
        tables = {name: Vocabulary.load(task.inputs["tables"] / f"{name}.vocab") for name in ("labels", *forms)}
    else:
        tables = _learn_tables(task, bool(forms))
    for name, table in tables.items():
        table.save(task.output / f"{name}.vocab")

    with ExitStack() as stack:
        rows = {name: stack.enter_context(row_writer(task.output / name)) for name in ("spans", *forms)}
        texts = {form: stack.enter_context(create(task.output / f"{form}.txt")) for form in forms}
        lines = read_tokens(task.inputs["subwords"] / f"{task.settings['side']}.txt")
        for tree, pieces in zip(_trees(task), map(group_pieces, lines), strict=True):
            rows["spans"](span_row(tree, pieces, tables["labels"]))
            for form in forms:
                tokens = parse_tokens(tree, pieces, form)
                texts[form].write(" ".join(tokens) + "\n")
                rows[form](tables[form].encode(tokens))


def _trees(task: Task) -> Iterator[Tree | None]:
    """Each kept sentence's tree, or None if it is among those left unparsed."""
    side, subwords = task.settings["side"], task.inputs["subwords"]
    trees = read_trees(task.inputs["trees"], read_tokens(task.inputs["words"]))
    kept = compress(trees, kept_marks(subwords))
    draws = random.Random(0)  # the same sentences on both sides, and those of a smaller share among a larger one's
    for tree in track(kept, count_lines(subwords / f"{side}.txt"), "sentences"):
        if draws.random() < task.settings["unparsed"]:
            yield None
        else:
            yield binarize(tree) if task.settings["binarize"] else tree


def _learn_tables(task: Task, with_parses: bool) -> dict[str, Vocabulary]:
    labels: Counter[str] = Counter()
    brackets = Counter(dict.fromkeys(NULL_PARSE, 0))
    for tree in filter(None, _trees(task)):
        labels.update(span.label for span in tree.spans())
        if with_parses:
            brackets.update(unlexicalized(tree))
    tables = {"labels": Vocabulary.from_counts({escape(label): count for label, count in labels.items()})}
    if with_parses:
        words, unlex = Vocabulary.load(task.inputs["bpe"] / VOCABULARY), Vocabulary.from_counts(brackets)
        tables |= {"lex": Vocabulary([*words.tokens, *unlex.tokens[len(SPECIALS) :]]), "unlex": unlex}
    return tables
