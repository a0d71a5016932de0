"""synmt's Python interface. docs/translating.md shows it in use."""

import os
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Literal

from synmt.base.errors import SynmtError
from synmt.corpus.tokenizers import TokenizerKind
from synmt.evaluation.metrics import BleuTokenizer, bleu_tokenizer
from synmt.inference.given_trees import read_given_trees
from synmt.inference.parsers import parse_lines
from synmt.inference.trained import SETTINGS, Bundle, Trained
from synmt.inference.translator import Translation, Translator
from synmt.plugin.registry import add_plugins
from synmt.trees.brackets import format_tree
from synmt.trees.linearize import lexicalized, unlexicalized
from synmt.trees.tree import Tree
from synmt.verdicts.outputs import ScoredOutput, compare_outputs

__all__ = ["ScoredOutput", "SynmtError", "Translation", "Translator", "Tree",
           "compare", "linearize", "load", "parse", "read_trees"]  # fmt: skip


def load(
    source: str | os.PathLike[str],
    *,
    experiment: str | os.PathLike[str] = ".",
    seed: int | None = None,
    parse: bool = True,
    engine: Literal["opennmt", "ctranslate2"] = "opennmt",
    device: Literal["auto", "cpu", "cuda"] = "auto",
    beam: int | None = None,
    plugins: str | os.PathLike[str] | None = None,
    ensemble: bool = False,
) -> Translator:
    """An exported folder, or else that system of the experiment: its first seed, or with `ensemble` all of them.

    No code of an exported folder is run. If its method came from an experiment's `plugins/`, name that folder.
    """
    if plugins is not None:
        if not Path(plugins).is_dir():
            raise SynmtError(f"{plugins} is not a folder of plugins.")
        add_plugins(Path(plugins))
    if (Path(source) / SETTINGS).exists():
        if seed is not None:
            raise SynmtError(f"{source} is an exported folder, whose models are fixed. Do not give a seed.")
        bundle = Bundle.open(Path(source))
        if ensemble and len(bundle.models) == 1:
            raise SynmtError(f"{source} has only one model. `synmt export --ensemble` writes a folder with all seeds.")
    else:
        bundle = Trained(Path(experiment), os.fspath(source), seed, ensemble).bundle()
    return Translator(bundle, parse, engine, device, beam)


def parse(
    lines: Iterable[str], lang: str, parser: str, model: str | None = None, tokenizer: TokenizerKind | None = None
) -> Iterator[Tree]:
    """One tree for each raw line. A line that the parser fails on gets a tree that `is_flat`."""
    if isinstance(lines, str):
        raise TypeError("parse takes a list of lines, not one string: parse([text], ...)")
    return parse_lines(lines, lang, parser, model, tokenizer, use_experiment=False)


def read_trees(path: str | os.PathLike[str]) -> list[Tree]:
    """The trees of a file of bracketed trees or of CoNLL-U, as a translator's `trees` takes them."""
    return read_given_trees(Path(path))


def linearize(tree: Tree, form: Literal["tree", "lex", "unlex"] = "tree") -> str:
    """A bracketed tree, or the tokens of its lexicalised or unlexicalised parse."""
    if form == "tree":
        return format_tree(tree)
    return " ".join({"lex": lexicalized, "unlex": unlexicalized}[form](tree))


def compare(
    references: Sequence[str],
    baseline: Sequence[str],
    *systems: Sequence[str],
    lang: str | None = None,
    more_references: Sequence[Sequence[str]] = (),
    tokenize: BleuTokenizer | None = None,
) -> list[ScoredOutput]:
    """The scores of the baseline and then of each system, with each system's tests against the baseline.

    Each of `more_references` is a list like `references`, with a blank line where it has none.
    BLEU's tokeniser is `tokenize`, or else that of `lang`, or else that of the references' script.
    """
    tokenizer = tokenize or (bleu_tokenizer(lang) if lang else None)
    return compare_outputs([references, *more_references], [baseline, *systems], tokenizer)
