"""`synmt translate` and `synmt score`: their files, and the lines that they print."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from synmt.base.errors import SynmtError
from synmt.cli.streams import input_chunks, input_lines, print_lines
from synmt.corpus.lines import text_lines
from synmt.inference.given_trees import TreeMismatchError, read_given_trees
from synmt.inference.translator import LINES_AT_ONCE, Translator
from synmt.trees.tree import Tree


def print_translations(translator: Translator, n_best: int | None, tree_file: Path | None) -> None:
    """Of standard input. With trees it is read to its end first, so that all are checked before any is used."""
    first_line = 1
    with _trees_of(tree_file) as trees:
        for lines in [list(input_lines())] if tree_file else input_chunks(LINES_AT_ONCE):
            if n_best is None:
                print_lines(translator.translate(lines, first_line, trees=trees))
            else:
                # Moses counts the lines from 0.
                for number, found in enumerate(
                    translator.n_best(lines, n_best, first_line, trees=trees), first_line - 1
                ):
                    print_lines(f"{number} ||| {text} ||| {score:.4f}" for text, score in found)
            first_line += len(lines)


def read_sides(source: Path, target: Path) -> tuple[list[str], list[str]]:
    """The lines of the two files, which must be equally many."""
    sources, targets = list(text_lines(source)), list(text_lines(target))
    paired = min(len(sources), len(targets))
    if any(sources[paired:]) or any(targets[paired:]):
        longer = source if len(sources) > len(targets) else target
        raise SynmtError(
            f"{source} has {len(sources):,} lines and {target} has {len(targets):,}, so line {paired + 1:,} of "
            f"{longer} has no partner. Both files need one sentence per line."
        )
    return sources[:paired], targets[:paired]


def print_scores(translator: Translator, sources: list[str], targets: list[str], tree_file: Path | None) -> None:
    """One log-probability for each pair."""
    with _trees_of(tree_file) as trees:
        print_lines(f"{score:.4f}" for score in translator.score(sources, targets, trees=trees))


@contextmanager
def _trees_of(path: Path | None) -> Iterator[list[Tree] | None]:
    """The file's trees. If they turn out not to fit, the message names the file."""
    try:
        yield read_given_trees(path) if path else None
    except TreeMismatchError as error:
        raise SynmtError(f"{path}: {error}") from None
