"""A parser outside a run: fetched or trained once, then given raw lines."""

import logging
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from synmt.base.errors import SynmtError
from synmt.config.load import PARAMS_FILE, load_config
from synmt.config.parsers import ParserChoice
from synmt.config.schema import check_language
from synmt.corpus.lines import normalize
from synmt.corpus.moses import Tokenizer
from synmt.download.fetch import cache_folder
from synmt.engine.job import Input, with_ancestors
from synmt.engine.run import Hardware, JobSpec, execute
from synmt.engine.store import ARTIFACTS, STORE, Store, restore
from synmt.plugin.registry import find_parser
from synmt.stages.download import FileFinder
from synmt.stages.parse import parse_stream, plan_parser
from synmt.trees.tree import Tree

log = logging.getLogger(__name__)


def parse_lines(lines: Iterable[str], lang: str, name: str, model: str | None, use_experiment: bool) -> Iterator[Tree]:
    """With `use_experiment`, the settings in the current folder count, if they name this parser for this language."""
    try:
        check_language(lang)
    except ValueError as error:
        raise SynmtError(f"--lang: {error}") from None
    in_experiment = use_experiment and Path(PARAMS_FILE).exists() and Path("Snakefile").exists()
    config = load_config(Path(PARAMS_FILE)) if in_experiment else None
    if find_parser(name, "--parser").borrows_trees:
        raise SynmtError(f"`{name}` reuses the trees of a training corpus. Give a system `trees: {name}` instead.")
    if config and model is None and lang in config.parsers and config.parsers[lang].name == name:
        log.warning("Using parsing.parsers.%s of %s.", lang, PARAMS_FILE)
        restore(STORE, ARTIFACTS)
        choice, store, hardware = config.parsers[lang], STORE, config.params.hardware
        moses = Tokenizer(lang, config.params.data.plain_apostrophes)
    else:
        choice = ParserChoice.read({"parser": name} | ({"model": model} if model else {}), lang, name)
        store, hardware, moses = Store(cache_folder() / "work"), Hardware(), Tokenizer(lang)
    finder = FileFinder(config.params.downloads if config else {})
    files = _made(plan_parser(choice, finder, name, lang), store, hardware)
    tokenize = choice.tokenizer(files, moses.tokenize)
    return parse_stream(choice.parser.load(files, hardware.device), (tokenize(normalize(line)) for line in lines))


def _made(files: Mapping[str, Input], store: Store, hardware: Hardware) -> dict[str, Path]:
    """Runs the jobs that fetch or train the parser, unless they are finished."""
    for job in with_ancestors(file.job for file in files.values() if file.job and not store.is_finished(file.origin)):
        execute(JobSpec.of(job, hardware), store)
    return {role: store.verified(file.origin, file.member) if file.job else file.path for role, file in files.items()}
