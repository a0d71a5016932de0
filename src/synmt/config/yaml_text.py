"""Reading users' YAML, within a limit on what its aliases expand to."""

from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.error import MarkedYAMLError, YAMLError
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode

from synmt.errors import SynmtError

MAX_CHARACTERS = 200_000


def load_yaml(text: bytes | str) -> Any:
    """YAML 1.2, as DVC reads it: `1e-3` is a number, `no` is Norwegian, and a repeated key is an error."""
    try:
        if len(text) > MAX_CHARACTERS or _is_too_large(YAML(typ="safe", pure=True).compose(text)):
            raise SynmtError(f"it has over {MAX_CHARACTERS:,} characters, with its aliases written out: the limit.")
        return YAML(typ="safe", pure=True).load(text)
    except MarkedYAMLError as error:
        raise SynmtError(f"line {error.problem_mark.line + 1}: {error.problem}") from None
    except YAMLError as error:
        raise SynmtError(f"not readable as YAML in UTF-8: {error}") from None
    except RecursionError:
        raise SynmtError("its lists and mappings are nested too deeply to read.") from None


def _is_too_large(document: Node | None) -> bool:
    """Counts an alias each time that it is used, and stops counting at the limit."""
    size, waiting = 0, [document] if document else []
    while waiting and size <= MAX_CHARACTERS:
        node = waiting.pop()
        size += len(node.value)  # a scalar's characters, or one for each item
        if isinstance(node, MappingNode):
            for key, value in node.value:
                waiting += [key, value]
        elif not isinstance(node, ScalarNode):
            waiting += node.value
    return size > MAX_CHARACTERS
