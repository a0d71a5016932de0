"""A training YAML, read by the parser of `onmt_train` itself."""

import logging
from argparse import Namespace
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import Any, NoReturn

from onmt import opts
from onmt.utils.parse import ArgumentParser

from synmt.base.errors import SynmtError
from synmt.config.load import load_yaml

log = logging.getLogger(__name__)


class _Parser(ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise SynmtError(message)


@cache
def _parser() -> Any:
    parser = _Parser()
    opts.train_opts(parser)
    return parser


def read_options(path: Path) -> Namespace:
    """The options that `onmt_train -config PATH` would have, with `data` parsed into a mapping."""
    if not path.is_file():
        raise SynmtError("no such file.")
    load_yaml(path.read_bytes())  # OpenNMT-py's own reader has no limit on aliases
    try:
        options, unknown = _parser().parse_known_args(["-config", str(path)])
    except UnicodeError as error:
        raise SynmtError(f"not readable as YAML in UTF-8: {error}") from None
    options.data = load_yaml(options.data)
    if not isinstance(options.data, dict):
        raise SynmtError("`data` needs a name for each corpus, with `path_src` and `path_tgt` under it.")
    if names := dict.fromkeys(f"`{word[2:].partition('=')[0]}`" for word in unknown if word.startswith("--")):
        log.warning("not used, and unknown to onmt_train too: %s", ", ".join(names))
    return options


def changed(options: Namespace, names: Iterable[str]) -> list[str]:
    """Those of these options that are set to something other than their default, as they would be written."""
    values = {name: getattr(options, name, None) for name in names}
    return [f"`{name}: {value}`" for name, value in values.items() if value not in (None, _parser().get_default(name))]
