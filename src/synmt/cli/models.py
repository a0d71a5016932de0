"""The commands that run a model: `synmt parse`, `translate`, `align`, `export` and `finetune`."""

import logging
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from synmt import api
from synmt.base.console import logging_to, quiet_dependencies
from synmt.base.errors import SynmtError, prefixed
from synmt.base.files import write_lines
from synmt.cli.streams import input_chunks, input_lines, print_lines
from synmt.config.load import load_yaml
from synmt.inference.align import align, align_with_bert
from synmt.inference.export import export
from synmt.inference.parsers import parse_lines
from synmt.inference.phrase_pairs import as_svg, as_text
from synmt.inference.trained import Trained
from synmt.inference.translator import LINES_AT_ONCE

quiet_dependencies()


def print_parses(lang: str, parser: str, form: Any, model: str | None, tokenizer: Any) -> None:
    """Parses standard input, and prints one tree for each line."""
    flat = 0
    for tree in parse_lines(input_lines(), lang, parser, model, tokenizer, use_experiment=True):
        flat += tree.is_flat
        print_lines([api.linearize(tree, form)])
    _count_flat(flat)


def print_translations(source: str, **options: Any) -> None:
    """Translates standard input as it arrives. `source` and `options` are those of `api.load`."""
    translator = api.load(source, **options)
    first_line = 1
    for lines in input_chunks(LINES_AT_ONCE):
        print_lines(translator.translate(lines, first_line))
        first_line += len(lines)
    _count_flat(translator.flat_trees)


def print_alignment(
    system: str | None,
    source: str,
    target: str,
    svg: Path | None,
    seed: int | None,
    langs: Sequence[str] | None,
    parser: str | None,
) -> None:
    """Prints how a system of the current experiment, or else BERT, pairs the phrases of two sentences."""
    if system:
        found = align(Trained(Path(), system, seed), source, target)
    else:
        found = align_with_bert(source, target, langs, parser)
    print_lines(as_text(*found))
    if svg:
        write_lines(svg, [as_svg(*found)])


def export_system(system: str, seed: int | None, folder: Path) -> None:
    """Exports a system of the experiment in the current folder."""
    export(Trained(Path(), system, seed), folder)
    print(f"Wrote {folder}. Its README.md is the model card.", file=sys.stderr)


def run_finetune(config: Path, trees: tuple[Path, Path], method: str, settings: Sequence[str]) -> None:
    """`settings` are the KEY=VALUE texts of `--set`. Progress goes to standard error."""
    values = dict(map(_setting, settings))
    from synmt.finetune.run import finetune

    try:
        with logging_to(logging.StreamHandler()):
            finetune(config, trees, method, values)
    except OSError as error:
        raise SynmtError(f"{error}. Once that is put right, the same command resumes the run.") from None


def _count_flat(flat: int) -> None:
    if flat:
        print(f"{flat:,} line(s) could not be parsed and have a flat tree.", file=sys.stderr)


def _setting(text: str) -> tuple[str, Any]:
    key, equals, value = text.partition("=")
    if not equals:
        raise SynmtError(f"--set {text}: write KEY=VALUE, such as variant=tgt.")
    with prefixed(f"--set {key}"):
        return key.strip(), load_yaml(value)
