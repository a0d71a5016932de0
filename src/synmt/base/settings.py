"""The base of every group of settings: strict, and explicit about what is wrong and where."""

import re
from collections.abc import Mapping
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator
from pydantic_core import ErrorDetails, PydanticCustomError

from synmt.base.errors import SynmtError, suggest


class Section(BaseModel):
    """Frozen settings that convert no types, and answer an unknown key with the nearest valid one."""

    model_config = ConfigDict(frozen=True, strict=True, allow_inf_nan=False, extra="forbid")

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, values: Any) -> Any:
        if isinstance(values, Mapping):
            for key in values:
                if key not in cls.model_fields:
                    hint = {"key": str(key), "hint": suggest(key, cls.model_fields)}
                    raise PydanticCustomError("unknown_key", "unknown key. {hint}", hint)
        return values


S = TypeVar("S", bound=Section)


def validate(section: type[S], values: object, where: str = "") -> S:
    """`where` is the section's path in `params.yaml`."""
    try:
        return section.model_validate(values)
    except ValidationError as error:
        raise SynmtError("\n".join(_describe(fault, where) for fault in error.errors())) from None


def _describe(fault: ErrorDetails, where: str) -> str:
    # Besides keys, pydantic's locations hold the names of union members, such as `literal['auto']`.
    keys = [str(part) for part in fault["loc"] if not re.fullmatch(r"constrained-\w+|\S*\[.*\]", str(part))]
    context = fault.get("ctx", {})
    match fault["type"]:
        case "unknown_key":
            keys.append(context["key"])
            message = fault["msg"]
        case "value_error":
            message = str(context["error"])
        case "missing":
            message = "this key is required."
        case "literal_error":
            valid = re.findall(r"'([^']*)'", context["expected"])
            message = f"{fault['input']!r} is not a valid value. {suggest(fault['input'], valid)}"
        case "model_type" | "dict_type":
            message = f"expected keys and values, found {fault['input']!r}."
        case _:
            message = f"{fault['msg'].replace('Input should', 'should')}, found {fault['input']!r}."
    path = ".".join(filter(None, [where, *keys]))
    return f"{path}: {message}" if path else message
