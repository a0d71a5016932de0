"""The page of sentences on which each system differs most from its control, with their trees."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from sacrebleu import CHRF

from synmt.base.files import read_lines
from synmt.corpus.sets import scored_lines
from synmt.report.pages import html
from synmt.report.study import Study
from synmt.trees.brackets import parse_tree

_EACH_WAY = 3


class _Sentence(NamedTuple):
    line: int
    difference: float  # in chrF
    source: str
    reference: str
    system: str
    control: str


class _Leaf(NamedTuple):
    """A word of a tree, as the page writes it."""

    opening: list[str]  # the labels of the phrases that start with it, the outermost first
    word: str
    closing: int  # how many end with it


def examples_page(study: Study, folders: Sequence[Path]) -> str:
    """For the first seed. `folders` are those of the analyses that quote the corpus too."""
    trees = list(read_lines(study.source_trees.path)) if study.source_trees else []
    contrasts = []
    leaves: dict[int, list[_Leaf]] = {}  # by line
    for name, system in study.systems.items():
        if control := system.control or system.baseline:
            sentences = _by_difference(study, name, control)
            gains = [sentence for sentence in sentences if sentence.difference > 0][:_EACH_WAY]
            losses = [sentence for sentence in sentences if sentence.difference < 0][:_EACH_WAY]
            contrasts.append({"system": name, "control": control, "gains": gains, "losses": losses})
            if trees:
                leaves |= {sentence.line: _leaves(trees[sentence.line - 1]) for sentence in gains + losses}
    facts = {"set_name": study.main_set, "seed": study.seeds[0]}
    return html("examples.html", folders, contrasts=contrasts, trees=leaves, **facts)


def _by_difference(study: Study, system: str, control: str) -> list[_Sentence]:
    set_name, chrf, sentences = study.main_set, CHRF().sentence_score, []
    outputs = [read_lines(study.runs[name][0].translate.path / f"{set_name}.out") for name in (system, control)]
    assert study.text and study.references
    sides = [read_lines(study.text.path / name) for name in ("source.txt", "target.txt")]
    lines = enumerate(zip(*sides, *outputs, strict=True), 1)
    for number, (source, reference, ours, theirs) in scored_lines(lines, study.references.path):
        if ours != theirs:
            difference = chrf(ours, [reference]).score - chrf(theirs, [reference]).score
            sentences.append(_Sentence(number, difference, source, reference, ours, theirs))
    return sorted(sentences, key=lambda sentence: -abs(sentence.difference))


def _leaves(line: str) -> list[_Leaf]:
    tree, leaves = parse_tree(line), []
    spans = tree.spans()
    for number, word in enumerate(tree.words):
        opening = [span.label for span in spans if span.first == number]
        leaves.append(_Leaf(opening, word, sum(span.last == number for span in spans)))
    return leaves
