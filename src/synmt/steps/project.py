"""Trees onto subwords: the spans of either side, and both linearisations of the source."""

from collections import Counter
from collections.abc import Iterator
from itertools import compress

from synmt.escaping import escape
from synmt.files import count_lines, create, read_lines, read_tokens
from synmt.progress import track
from synmt.steps.task import KEPT, VOCABULARY, Task
from synmt.subwords.arrays import row_writer
from synmt.subwords.bpe import group_pieces
from synmt.subwords.spans import project_spans
from synmt.subwords.vocabulary import SPECIALS, Vocabulary
from synmt.trees.brackets import read_trees
from synmt.trees.linearize import linearize, unlexicalized
from synmt.trees.tree import Tree


def project(task: Task) -> None:
    side = task.settings["side"]
    names = ["labels", "lex", "unlex"] if side == "source" else ["labels"]
    if "tables" in task.inputs:
        tables = {name: Vocabulary.load(task.inputs["tables"] / f"{name}.vocab") for name in names}
    else:
        tables = _learn_tables(task)
    for name in names:
        tables[name].save(task.output / f"{name}.vocab")

    with row_writer(task.output / "spans") as write_row:
        for tree, pieces in _sentences(task):
            # A flat tree says nothing about the sentence, so it offers no span to align.
            spans = project_spans([] if tree.is_flat else tree.spans(), pieces)
            labels = tables["labels"].encode(escape(span.label) for span in spans)
            write_row([n for span, label in zip(spans, labels, strict=True) for n in (span.first, span.last, label)])
    for form in names[1:]:
        with create(task.output / f"{form}.txt") as text, row_writer(task.output / form) as write_row:
            for tree, pieces in _sentences(task):
                tokens = linearize(tree, pieces) if form == "lex" else unlexicalized(tree)
                text.write(" ".join(tokens) + "\n")
                write_row(tables[form].encode(tokens))


def _sentences(task: Task) -> Iterator[tuple[Tree, list[list[str]]]]:
    """Each kept sentence's tree, with the pieces of its words."""
    side, subwords = task.settings["side"], task.inputs["subwords"]
    trees = read_trees(task.inputs["trees"], read_tokens(task.inputs["set"] / f"{side}.words"))
    kept = compress(trees, (mark == "1" for mark in read_lines(subwords / KEPT)))
    pieces = map(group_pieces, read_tokens(subwords / f"{side}.txt"))
    return track(zip(kept, pieces, strict=True), count_lines(subwords / f"{side}.txt"), "sentences")


def _learn_tables(task: Task) -> dict[str, Vocabulary]:
    labels: Counter[str] = Counter()
    brackets: Counter[str] = Counter()
    for tree, _ in _sentences(task):
        labels.update(escape(span.label) for span in tree.spans())
        brackets.update(unlexicalized(tree))
    words, unlex = Vocabulary.load(task.inputs["bpe"] / VOCABULARY), Vocabulary.from_counts(brackets)
    lex = Vocabulary([*words.tokens, *unlex.tokens[len(SPECIALS) :]])
    return {"labels": Vocabulary.from_counts(labels), "lex": lex, "unlex": unlex}
