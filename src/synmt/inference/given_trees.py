"""Trees that the user brings with new text, in place of the model's parser."""

import logging
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from synmt.base.errors import SynmtError
from synmt.corpus.conllu import read_conllu
from synmt.corpus.lines import text_lines
from synmt.corpus.treebank import read_treebank
from synmt.inference.preparing import TreeRecipe
from synmt.subwords.streams import word_labels
from synmt.subwords.vocabulary import UNKNOWN, Vocabulary
from synmt.trees.linearize import CLOSE, unlexicalized
from synmt.trees.spelling import plain_words, spell, with_currencies
from synmt.trees.tree import Tree

log = logging.getLogger(__name__)

_MANY_UNKNOWN = 0.2  # of the labels


class TreeMismatchError(SynmtError):
    """The trees are not those of the lines."""


def read_given_trees(path: Path) -> list[Tree]:
    """From bracketed trees or CoNLL-U."""
    first_line = next((line for line in text_lines(path) if line and not line.startswith("#")), "")
    if first_line.startswith("("):
        return [replace(tree, words=plain_words(tree.words)) for tree in read_treebank(path)]
    return [sentence.tree for sentence in read_conllu(path)]


def match_trees(lines: Sequence[str], trees: Iterable[Tree], first_line: int) -> list[Tree]:
    """A tree for each normalised line. A blank line needs none, and each other line takes the next that has words."""
    waiting = [tree for tree in trees if tree.words]
    sentences = sum(map(bool, lines))
    counts = f"There are {len(waiting):,} trees for {sentences:,} sentences, and each needs one, in order."
    matched = []
    used = 0
    for number, line in enumerate(lines, first_line):
        if not line:
            matched.append(Tree.flat([]))
            continue
        if used == len(waiting):
            raise TreeMismatchError(f"no tree is left for line {number:,}. {counts}")
        tree = waiting[used]
        used += 1
        if not spell(tree.words, line):
            raise TreeMismatchError(
                f"tree {used:,} does not match line {number:,}.\n  line:   {line[:200]}\n"
                f"  leaves: {' '.join(tree.words)[:200]}" + ("" if sentences == len(waiting) else f"\n{counts}")
            )
        matched.append(replace(tree, words=with_currencies(tree.words, line)))
    if used < len(waiting):
        raise TreeMismatchError(f"tree {used + 1:,} has no line. {counts}")
    return matched


def check_kind_of_trees(trees: Sequence[Tree], recipe: TreeRecipe, vocabularies: Mapping[str, Vocabulary]) -> None:
    """Refuses trees of another kind than the model was trained on, and warns if their labels are another treebank's."""
    parsed = [tree for tree in trees if tree.words and not tree.is_flat]
    needs_heads = recipe.first.choice.parser.gives_heads
    reads_arcs = not recipe.tagger and not {"roles", "heads"}.isdisjoint(vocabularies)
    if reads_arcs and any(bool(tree.heads) != needs_heads for tree in parsed):
        wanted = (
            "dependency trees, so give CoNLL-U" if needs_heads else "phrases without heads, so give bracketed trees"
        )
        raise TreeMismatchError(f"this model was trained on {wanted}.")
    for stream, vocabulary in vocabularies.items():
        labels: list[str] = []
        for tree in parsed:
            if stream == "tags" or (stream == "roles" and not recipe.tagger):
                labels += word_labels(stream, tree)
            elif stream in ("lex", "unlex"):
                labels += [token for token in unlexicalized(tree) if token != CLOSE]
        unknown = [label for label, number in zip(labels, vocabulary.encode(labels), strict=True) if number == UNKNOWN]
        if len(unknown) > _MANY_UNKNOWN * len(labels):
            log.warning(
                f"The model does not know {len(unknown) / len(labels):.0%} of these trees' labels, such as "
                f"`{unknown[0].lstrip('(')}`. Use a parser with the labels that it was trained on."
            )
