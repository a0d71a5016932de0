"""A training YAML, read by the parser of `onmt_train` itself."""

import logging
from argparse import Namespace
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import Any, NoReturn

from onmt import opts
from onmt.utils.parse import ArgumentParser
from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from synmt.errors import SynmtError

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
    if not path.is_file():
        raise SynmtError("no such file.")
    try:
        options, unknown = _parser().parse_known_args(["-config", str(path)])
        options.data = YAML(typ="safe", pure=True).load(options.data)
    except (UnicodeError, YAMLError) as error:
        raise SynmtError(f"not readable as YAML in UTF-8: {error}") from None
    if not isinstance(options.data, dict):
        raise SynmtError("`data` needs a name for each corpus, with `path_src` and `path_tgt` under it.")
    if names := dict.fromkeys(f"`{word[2:].partition('=')[0]}`" for word in unknown if word.startswith("--")):
        log.warning("not used, and unknown to onmt_train too: %s", ", ".join(names))
    return options


def changed(options: Namespace, names: Iterable[str]) -> list[str]:
    """Those of these options that are set to something other than their default, as they would be written."""
    values = {name: getattr(options, name, None) for name in names}
    return [f"`{name}: {value}`" for name, value in values.items() if value not in (None, _parser().get_default(name))]
