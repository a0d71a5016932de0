"""The `synmt` command. Each subcommand imports what it needs, so that help comes at once."""

import signal
import sys
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from synmt.errors import SynmtError

app = typer.Typer(
    help="Does syntax help machine translation on your data?",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


class Form(StrEnum):
    TREE = "tree"
    LEX = "lex"
    UNLEX = "unlex"


@app.command()
def init(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="The folder to make.")],
    preset: Annotated[str | None, typer.Option(help="smoke or multi30k-quick. Default: the quick start.")] = None,
) -> None:
    """Make an experiment folder, with params.yaml, the workflow, git and DVC.

    Example: synmt init trial --preset smoke
    """
    from synmt.experiment import create_experiment

    if not create_experiment(folder, preset):
        print("git made no first commit; `dvc exp run` needs one. Run `git commit` there.", file=sys.stderr)
    print(f"Made {folder}. Edit params.yaml there, then run `snakemake --cores all`.", file=sys.stderr)


@app.command()
def parse(
    lang: Annotated[str, typer.Option(help="The language's code, such as en.")],
    parser: Annotated[str, typer.Option(help="benepar, spacy, random, balanced, right, or a plugin's name.")],
    form: Annotated[
        Form, typer.Option(help="A bracketed tree, or its lexicalised or unlexicalised tokens.")
    ] = Form.TREE,
    model: Annotated[str | None, typer.Option(help="A published model's name, or a model's folder.")] = None,
) -> None:
    """Read raw lines from standard input, and print one parse for each.

    In an experiment folder that uses this parser for this language, it is the experiment's model that parses.

    Example: echo "History is a great teacher." | synmt parse --lang en --parser spacy
    """
    from synmt.cli.parsing import parse_lines

    parse_lines(lang, parser, form.value, model)


def main() -> None:
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    try:
        app()
    except SynmtError as error:
        sys.exit(f"Error: {error}")
