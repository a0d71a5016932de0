"""The `synmt` command. Each subcommand imports what it needs, so that help comes at once."""

import logging
import signal
import sys
from importlib.metadata import version
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from synmt.base.console import logging_to, quiet_dependencies
from synmt.base.errors import SynmtError, prefixed
from synmt.base.files import write_lines
from synmt.base.garbage import collect_rarely
from synmt.cli.streams import input_lines, print_lines

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None)

_PRESETS = (
    "smoke, reorder, tags, tanaka-en-ja, t5-multi30k, multi30k-quick, multi30k-en-de, multi30k-tiny, iwslt14-de-en, "
    "nc11-en-fr, wmt14-en-de or wmt17-en-de."
)
_LANGS = typer.Option(metavar="SRC TGT", help="The two languages' codes.")
_LIST_OPTIONS = ("--train", "--valid", "--test", "--methods")

Files = list[Path] | None
Encoding = Annotated[str, typer.Option(help="The encoding of the corpus files.")]
Columns = Annotated[tuple[str, str] | None, typer.Option(metavar="SRC TGT", help="Column names or numbers.")]
Header = Annotated[bool | None, typer.Option("--header/--no-header", help="Whether a table has a header row.")]
System = Annotated[str, typer.Argument(metavar="SYSTEM", help="A system of the experiment in this folder.")]
Model = Annotated[str, typer.Argument(metavar="SYSTEM_OR_FOLDER", help="A system, or an exported folder.")]
Engine = Annotated[Literal["opennmt", "ctranslate2"], typer.Option(help="ctranslate2 needs an exported Transformer.")]
Device = Annotated[Literal["auto", "cpu", "cuda"], typer.Option(help="auto takes a GPU if there is one.")]
Ensemble = Annotated[bool, typer.Option("--ensemble", help="Use all seeds of the system together.")]
Trees = Annotated[Path | None, typer.Option(metavar="FILE", help="Each source's tree: bracketed, or CoNLL-U.")]
NoParse = Annotated[bool, typer.Option("--no-parse", help="Give a multi-source model the null parse.")]
Plugins = Annotated[Path | None, typer.Option(metavar="DIR", help="Plugins that an exported folder needs.")]
Form = Literal["tree", "lex", "unlex"]
Seed = Annotated[int | None, typer.Option(help="Default: the first of `seeds`.")]


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"synmt {version('synmt')}")
        raise typer.Exit


@app.callback()
def _options(
    _version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    """Does syntax help machine translation on your data?"""


@app.command()
def init(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="The folder to create.")],
    preset: Annotated[str | None, typer.Option(help=f"{_PRESETS} Default: the quick start.")] = None,
    train: Annotated[Files, typer.Option(metavar="FILE [FILE]...", help="Training files: see `synmt pairs`.")] = None,
    valid: Annotated[Files, typer.Option(metavar="FILE [FILE]...", help="Default: sampled from --train.")] = None,
    test: Annotated[Files, typer.Option(metavar="FILE [FILE]...", help="Default: sampled from --train.")] = None,
    langs: Annotated[tuple[str, str] | None, _LANGS] = None,
    encoding: Encoding = "utf-8",
    columns: Columns = None,
    header: Header = None,
    hours: Annotated[float | None, typer.Option(help="The time budget of the whole run. Default: 2.")] = None,
    methods: Annotated[list[str] | None, typer.Option(metavar="NAME [NAME]...", help="Default: features.")] = None,
    parser: Annotated[str | None, typer.Option(help="Default: spacy, or else benepar.")] = None,
) -> None:
    """Make an experiment folder, with params.yaml, the workflow, git and DVC.

    Example: synmt init trial --train corpus.en corpus.de --langs en de
    """
    from synmt.cli.pairs import reading_of
    from synmt.experiment.folder import create_experiment
    from synmt.experiment.own_data import OwnData, Wishes
    from synmt.experiment.proposal import DEFAULT_METHODS

    own = None
    if train and langs:
        files = {name: paths for name, paths in {"train": train, "valid": valid, "test": test}.items() if paths}
        own = OwnData(files, reading_of(langs, encoding, columns, header))
    elif train or valid or test or langs or columns or header is not None or encoding != "utf-8":
        raise SynmtError("Your own corpus needs both --train and --langs.")
    wishes = Wishes(hours, methods or DEFAULT_METHODS, parser)
    if wishes != Wishes() and (preset or not own):
        raise SynmtError("--hours, --methods and --parser are for your own corpus. A preset has its own settings.")
    if hours is not None and not 0 < hours < float("inf"):
        raise SynmtError(f"--hours must be a number above 0, found {hours:g}.")
    if not create_experiment(folder, preset, own, wishes):
        print("The first git commit failed, and `dvc exp run` needs one. Run `git commit` there.", file=sys.stderr)
    print(f"Made {folder}. Look at params.yaml there, then run `snakemake --cores all`.", file=sys.stderr)


@app.command()
def status() -> None:
    """Show which jobs of this experiment are done, running and to do.

    Example: synmt status
    """
    from synmt.cli.upkeep import print_status

    print_status()


@app.command()
def report(
    kept: Annotated[bool, typer.Option("--kept", help="Use only statistics.zip: see `synmt keep`.")] = False,
) -> None:
    """Make the scores and the report again from stored translations. It needs no model.

    Example: synmt report
    """
    from synmt.config.load import PARAMS_FILE, load_config
    from synmt.experiment.kept import report_from_kept
    from synmt.experiment.results import plan_here, report_again

    print(report_from_kept(load_config(Path(PARAMS_FILE))) if kept else report_again(plan_here()), file=sys.stderr)


@app.command()
def keep() -> None:
    """Write statistics.zip, a small file for git from which anyone can make the report. It has no corpus text.

    Example: synmt keep
    """
    from synmt.experiment import kept
    from synmt.experiment.results import plan_here

    print(kept.keep(plan_here()), file=sys.stderr)


@app.command()
def prune(yes: Annotated[bool, typer.Option("--yes", help="Delete the listed folders.")] = False) -> None:
    """List the folders of work/ that params.yaml no longer needs, or delete them.

    Example: synmt prune --yes
    """
    from synmt.cli import upkeep

    upkeep.prune(yes)


@app.command()
def translate(
    source: Model,
    seed: Seed = None,
    ensemble: Ensemble = False,
    n_best: Annotated[int | None, typer.Option(metavar="N", help="Print `id ||| text ||| score` lines.")] = None,
    trees: Trees = None,
    no_parse: NoParse = False,
    engine: Engine = "opennmt",
    device: Device = "auto",
    beam: Annotated[int | None, typer.Option(help="Default: the experiment's.")] = None,
    plugins: Plugins = None,
) -> None:
    """Read raw lines from standard input, and print one translation for each.

    Example: synmt translate syntaligner-tgt < input.de > output.en
    """
    from synmt import api
    from synmt.cli.translating import print_translations

    options: Any = {"seed": seed, "ensemble": ensemble, "engine": engine, "device": device, "plugins": plugins}
    translator = api.load(source, parse=not no_parse, beam=beam, **options)
    print_translations(translator, n_best, trees)
    _report_flat_trees(translator.flat_trees)


@app.command()
def score(
    model: Model,
    source: Annotated[Path, typer.Argument(metavar="SOURCE", help="A file of raw sentences.")],
    target: Annotated[Path, typer.Argument(metavar="TARGET", help="A file with a translation of each.")],
    seed: Seed = None,
    ensemble: Ensemble = False,
    trees: Trees = None,
    no_parse: NoParse = False,
    engine: Engine = "opennmt",
    device: Device = "auto",
    plugins: Plugins = None,
) -> None:
    """Print the log-probability that a model gives each translation.

    Example: synmt score transformer test.de test.en
    """
    from synmt import api
    from synmt.cli.translating import print_scores, read_sides

    sides = read_sides(source, target)
    options: Any = {"seed": seed, "ensemble": ensemble, "engine": engine, "device": device, "plugins": plugins}
    translator = api.load(model, parse=not no_parse, **options)
    print_scores(translator, *sides, trees)
    _report_flat_trees(translator.flat_trees)


@app.command()
def export(
    system: System,
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="The folder to create.")],
    seed: Seed = None,
    ensemble: Ensemble = False,
    with_trees: Annotated[
        bool, typer.Option("--with-trees", help="Include the corpus's given trees, which quote its sentences.")
    ] = False,
) -> None:
    """Write a system to a self-contained folder for translating, with a model card.

    Example: synmt export transformer ../my-model
    """
    from synmt.inference.export import export
    from synmt.inference.trained import Trained

    export(Trained(Path(), system, seed, ensemble), folder, with_trees)
    print(f"Wrote {folder}. Its README.md is the model card.", file=sys.stderr)


@app.command()
def align(
    source: Annotated[str, typer.Option(metavar="TEXT", help="A raw sentence.")],
    target: Annotated[str, typer.Option(metavar="TEXT", help="Its translation.")],
    system: Annotated[str | None, typer.Argument(metavar="[SYSTEM]", help="A system of this experiment.")] = None,
    bert: Annotated[bool, typer.Option("--bert", help="Use multilingual BERT in place of a system.")] = False,
    langs: Annotated[tuple[str, str] | None, _LANGS] = None,
    parser: Annotated[str | None, typer.Option(help="--bert's parser. Default: the experiment's, or spacy.")] = None,
    svg: Annotated[Path | None, typer.Option(metavar="FILE", help="Also draw the trees into this file.")] = None,
    seed: Seed = None,
) -> None:
    """Show the two trees of a sentence pair, and which phrases a SyntAligner model or BERT pairs up.

    Example: synmt align syntaligner-bi --source "Das ist wahr." --target "That is true." --svg pair.svg
    """
    from synmt.inference.align import align, align_with_bert
    from synmt.inference.phrase_pairs import as_svg, as_text
    from synmt.inference.trained import Trained

    if bert == bool(system) or (system and (langs or parser)):
        raise SynmtError("Name a system, or give --bert. Only --bert takes --langs and --parser.")
    if system:
        found = align(Trained(Path(), system, seed), source, target)
    else:
        found = align_with_bert(source, target, langs, parser)
    print_lines(as_text(*found))
    if svg:
        write_lines(svg, [as_svg(*found)])


@app.command()
def parse(
    lang: Annotated[str, typer.Option(help="The language's code, such as en.")],
    parser: Annotated[str, typer.Option(help="benepar, spacy, random, balanced, right, or a plugin's name.")],
    form: Annotated[Form, typer.Option(help="A bracketed tree, or its (un)lexicalised tokens.")] = "tree",
    model: Annotated[str | None, typer.Option(help="A published model's name, or a model's folder.")] = None,
    tokenizer: Annotated[
        Literal["auto", "moses", "none"] | None,
        typer.Option(help="The tokeniser. Default: the experiment's, or else auto."),
    ] = None,
) -> None:
    """Read raw lines from standard input, and print one parse for each.

    In an experiment folder that uses this parser for this language, the experiment's own model is used.

    Example: echo "History is a great teacher." | synmt parse --lang en --parser spacy
    """
    from synmt.api import linearize
    from synmt.inference.parsers import parse_lines

    flat = 0
    for tree in parse_lines(input_lines(), lang, parser, model, tokenizer, use_experiment=True):
        flat += tree.is_flat
        print_lines([linearize(tree, form)])
    _report_flat_trees(flat)


@app.command()
def pairs(
    files: Annotated[list[Path], typer.Argument(metavar="FILE [FILE]...", help="The files, as in `data.train`.")],
    langs: Annotated[tuple[str, str], _LANGS],
    encoding: Encoding = "utf-8",
    columns: Columns = None,
    header: Header = None,
) -> None:
    """Print the sentence pairs as the pipeline reads them, with a tab between the sides.

    Example: synmt pairs corpus.tmx --langs en de | head
    """
    from synmt.cli.pairs import print_pairs, reading_of

    print_pairs(files, reading_of(langs, encoding, columns, header))


@app.command()
def compare(
    reference: Annotated[Path, typer.Argument(metavar="REF", help="The references, tab-separated if several.")],
    baseline: Annotated[Path, typer.Argument(metavar="BASELINE", help="The output to test the others against.")],
    systems: Annotated[list[Path], typer.Argument(metavar="SYSTEM...", help="The other outputs.")],
    lang: Annotated[str | None, typer.Option(help="The target language, which chooses BLEU's tokeniser.")] = None,
    tokenize: Annotated[
        Literal["13a", "intl", "char", "zh", "ja-mecab", "ko-mecab", "none"] | None,
        typer.Option("--tokenize", "-tok", help="BLEU's tokeniser. Default: chosen by --lang."),
    ] = None,
    num_refs: Annotated[
        int | None, typer.Option("--num-refs", "-nr", min=1, help="References per line. Default: from the tabs.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON instead of a table.")] = False,
) -> None:
    """Score output files, and test each against the baseline.

    Example: synmt compare test.de baseline.out system.out
    """
    from synmt.cli.compare import print_comparison

    print_comparison(reference, [baseline, *systems], lang, tokenize, num_refs, as_json)


@app.command()
def finetune(
    config: Annotated[Path, typer.Option(metavar="FILE", help="A stock OpenNMT-py training YAML with `train_from`.")],
    trees: Annotated[tuple[Path, Path], typer.Option(metavar="SRC TGT", help="Files with a tree per training line.")],
    method: Annotated[str, typer.Option(help="A fine-tuning method. `continued` is the control.")] = "syntaligner",
    settings: Annotated[
        list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="A method's setting.")
    ] = None,
) -> None:
    """Fine-tune your own OpenNMT-py Transformer with SyntAligner, without an experiment folder.

    Example: synmt finetune --config tune.yaml --trees train.de.trees train.en.trees --set variant=tgt
    """
    from synmt.config.load import load_yaml
    from synmt.training.from_stock import finetune

    values = {}
    for setting in settings or []:
        key, equals, value = setting.partition("=")
        if not equals:
            raise SynmtError(f"--set {setting}: write KEY=VALUE, such as variant=tgt.")
        with prefixed(f"--set {key}"):
            values[key.strip()] = load_yaml(value)
    try:
        with logging_to(logging.StreamHandler()):
            finetune(config, trees, method, values)
    except OSError as error:
        raise SynmtError(f"{error}. Once that is fixed, the same command resumes the run.") from None


def _report_flat_trees(count: int) -> None:
    if count:
        print(f"{count:,} line(s) could not be parsed and have a flat tree.", file=sys.stderr)


def _one_value_an_option(arguments: list[str]) -> list[str]:
    """Typer's options take a fixed number of values, so `--train a b` becomes `--train a --train b`."""
    spelled: list[str] = []
    for argument in arguments:
        if len(spelled) > 1 and spelled[-2] in _LIST_OPTIONS and not argument.startswith("-"):
            spelled.append(spelled[-2])
        spelled.append(argument)
    return spelled


def main() -> None:
    """The entry point. A fault in the input ends it with a message, and no traceback."""
    logging.getLogger("synmt").addHandler(logging.StreamHandler())
    quiet_dependencies()
    collect_rarely()
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    try:
        app(_one_value_an_option(sys.argv[1:]))
    except (SynmtError, OSError) as error:
        sys.exit(f"Error: {error}")
