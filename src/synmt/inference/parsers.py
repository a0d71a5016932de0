"""A parser outside a run: fetched or trained once, then given raw lines."""

import logging
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from synmt.base.errors import SynmtError
from synmt.config.load import PARAMS_FILE, Config, load_config
from synmt.config.parsers import ParserChoice
from synmt.config.schema import check_language
from synmt.corpus.languages import entry_for
from synmt.corpus.tokenizers import TokenizerKind
from synmt.download.fetch import cache_folder
from synmt.engine.job import Input, with_ancestors
from synmt.engine.run import Hardware, JobSpec, execute
from synmt.engine.store import ARTIFACTS, STORE, Store, restore
from synmt.inference.preparing import ParserFiles, Preparer, TreeRecipe
from synmt.plugin.registry import find_parser
from synmt.stages.download import FileFinder
from synmt.stages.parse import plan_parser
from synmt.trees.tree import Tree

log = logging.getLogger(__name__)


def config_here() -> Config | None:
    """The settings of the experiment in the current folder, if it is one."""
    is_experiment = Path(PARAMS_FILE).exists() and Path("Snakefile").exists()
    return load_config(Path(PARAMS_FILE)) if is_experiment else None


def parse_lines(
    lines: Iterable[str], lang: str, name: str, model: str | None, tokenizer: TokenizerKind | None, use_experiment: bool
) -> Iterator[Tree]:
    """With `use_experiment`, the settings in the current folder count, if they name this parser for this language."""
    try:
        check_language(lang)
    except ValueError as error:
        raise SynmtError(f"--lang: {error}") from None
    config = config_here() if use_experiment else None
    if find_parser(name, "--parser").borrows_trees:
        raise SynmtError(f"`{name}` reuses the trees of a training corpus. Set `trees: {name}` on a system instead.")
    choice = config.parser(lang) if config and model is None else None
    if config and choice and choice.name == name:
        log.warning("Using %s of %s.", choice.where, PARAMS_FILE)
        restore(STORE, ARTIFACTS)
        store, hardware, plain_apostrophes = STORE, config.params.hardware, config.params.data.plain_apostrophes
    else:
        choice = ParserChoice.read({"parser": name} | ({"model": model} if model else {}), lang, name)
        store, hardware, plain_apostrophes = Store(cache_folder() / "work"), Hardware(), False
    finder = FileFinder(config.params.downloads, config.params.data.encoding) if config else FileFinder({})
    files = _made(plan_parser(choice, finder, name, lang), store, hardware)
    kind = tokenizer or _usual_tokenizer(lang, config)
    return Preparer(kind, lang, plain_apostrophes, TreeRecipe(ParserFiles(choice, files)), hardware.device).trees(lines)


def _usual_tokenizer(lang: str, config: Config | None) -> TokenizerKind:
    """The experiment's, if this is one of its languages."""
    if config and (found := entry_for(lang, config.params.data.langs)):
        return config.params.data.tokenizers[config.params.data.langs.index(found)]
    return "auto"


def _made(files: Mapping[str, Input], store: Store, hardware: Hardware) -> dict[str, Path]:
    """Runs the jobs that fetch or train the parser, unless they are finished."""
    for job in with_ancestors(file.job for file in files.values() if file.job and not store.is_finished(file.origin)):
        execute(JobSpec.of(job, hardware), store)
    return {role: store.verified(file.origin, file.member) if file.job else file.path for role, file in files.items()}
