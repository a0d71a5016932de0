"""`synmt parse`: the pipeline's tokeniser and parsers on standard input."""

import sys
from io import BufferedIOBase
from pathlib import Path
from typing import cast

from synmt.config.load import PARAMS_FILE, load_config
from synmt.config.parsers import ParserChoice
from synmt.config.schema import Hardware, check_language
from synmt.corpus.lines import stream_lines
from synmt.corpus.words import Tokenizer
from synmt.download.fetch import cache_folder
from synmt.errors import SynmtError
from synmt.pipeline.artifacts import restore
from synmt.pipeline.execute import execute, quiet_dependencies
from synmt.pipeline.job import Output, with_ancestors
from synmt.pipeline.order import Order
from synmt.pipeline.plan_trees import parser_files
from synmt.pipeline.store import ARTIFACTS, STORE, Store
from synmt.plugin.registry import find_parser
from synmt.steps.parse import parse_stream
from synmt.trees.brackets import format_tree
from synmt.trees.linearize import lexicalized, unlexicalized


def parse_lines(lang: str, name: str, form: str, model: str | None) -> None:
    try:
        check_language(lang)
    except ValueError as error:
        raise SynmtError(f"--lang: {error}") from None
    if find_parser(name, "--parser").borrows_trees:
        raise SynmtError(f"`{name}` reuses the trees of a training corpus. Give a system `trees: {name}` instead.")
    quiet_dependencies()
    choice, store, hardware = _choose(lang, name, model)
    parse = choice.parser.load(_files(choice, store, hardware), hardware.device)
    tokenizer = Tokenizer(lang)
    lines = stream_lines(cast(BufferedIOBase, sys.stdin.buffer), "standard input")
    flat = 0
    for tree in parse_stream(parse, map(tokenizer.tokenize, lines)):
        flat += tree.is_flat
        text = (
            format_tree(tree) if form == "tree" else " ".join((lexicalized if form == "lex" else unlexicalized)(tree))
        )
        sys.stdout.buffer.write(f"{text}\n".encode())
    if flat:
        print(f"{flat:,} line(s) could not be parsed and have a flat tree.", file=sys.stderr)


def _choose(lang: str, name: str, model: str | None) -> tuple[ParserChoice, Store, Hardware]:
    if model is None and Path(PARAMS_FILE).exists() and Path("Snakefile").exists():
        config = load_config(Path(PARAMS_FILE))
        if lang in config.parsers and config.parsers[lang].name == name:
            print(f"Using parsing.parsers.{lang} of {PARAMS_FILE}.", file=sys.stderr)
            restore(STORE, ARTIFACTS)
            return config.parsers[lang], STORE, config.params.hardware
    entry = {"parser": name} | ({"model": model} if model else {})
    return ParserChoice.read(entry, lang, name), Store(cache_folder() / "work"), Hardware()


def _files(choice: ParserChoice, store: Store, hardware: Hardware) -> dict[str, Path]:
    """Runs the jobs that fetch or train the parser, unless they are finished."""
    files = parser_files(choice, choice.parser.lang)
    needed = [file.job for file in files.values() if isinstance(file, Output) and not store.is_finished(file.job.id)]
    for job in with_ancestors(needed):
        execute(Order.of(job, hardware), store)
    return {
        role: store.verified(file.job.id, file.path) if isinstance(file, Output) else file.path
        for role, file in files.items()
    }
