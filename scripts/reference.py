"""Prints docs/reference.md from the schema and the `#:` comments above its keys. `make docs` runs it."""

import inspect
import json
import re
from collections.abc import Iterator
from typing import Any, get_args, get_origin

from synmt.base.settings import Section
from synmt.config.schema import Params
from synmt.plugin.registry import METHODS, PARSERS, find, installed

_INTRODUCTION = """# Settings reference

Every key of `params.yaml`, with its default when you leave it out; the presets set their own. [Settings](settings.md)
says how they fit together. `make docs` writes this page from the schema, so edit the schema's comments instead."""
_HEAD = "| key | values | default | meaning |\n|---|---|---|---|"
_BOUNDS = {"minimum": "≥", "exclusiveMinimum": ">", "maximum": "≤", "exclusiveMaximum": "<"}
_KINDS = {"string": "text", "boolean": "`true`, `false`", "object": "mapping", "array": "list"}


def meaning(section: type[Section], key: str) -> str:
    """From the nearest class that explains the key."""
    for base in (base for base in section.__mro__ if issubclass(base, Section)):
        if found := re.search(rf"((?:^    #: .*\n)+)    {key}:", inspect.getsource(base), re.MULTILINE):
            return " ".join(line.removeprefix("    #: ") for line in found[1].splitlines())
    raise SystemExit(f"{section.__name__}.{key} needs a `#:` comment above it.")


def values(schema: dict[str, Any]) -> str:
    if "anyOf" in schema:
        return " or ".join(values(own) for own in schema["anyOf"] if own.get("type") != "null")
    if "oneOf" in schema:
        return f"{values(schema['oneOf'][0])}, or one for each file"
    if "enum" in schema:
        return ", ".join(f"`{value}`" for value in schema["enum"])
    kind = schema.get("type", "object")
    if kind == "array" and schema.get("items"):
        return f"list of {values(schema['items'])}"
    bounds = ", ".join(f"{sign} {schema[name]:.10g}" for name, sign in _BOUNDS.items() if name in schema)
    return f"{_KINDS.get(kind, kind)} {bounds}".strip()


def default(section: type[Section], key: str) -> str:
    field = section.model_fields[key]
    if field.is_required():
        return "required"
    value = field.get_default(call_default_factory=True)
    return "" if value in (None, [], {}) else f"`{value if isinstance(value, str) else json.dumps(value)}`"


def row(section: type[Section], key: str, prefix: str = "", shown_default: str | None = None) -> str:
    schema = section.model_json_schema()["properties"][key]
    return (
        f"| `{prefix}{key}` | {values(schema)} | {shown_default or default(section, key)} | {meaning(section, key)} |"
    )


def is_section(kind: object) -> bool:
    return type(kind) is type(Section) and issubclass(kind, Section)


def rows(section: type[Section], prefix: str = "") -> Iterator[str]:
    for key, field in section.model_fields.items():
        if is_section(field.annotation):
            yield from rows(field.annotation, f"{prefix}{key}.")
            continue
        yield row(section, key, prefix)
        for inner in filter(is_section, get_args(field.annotation)):
            yield from rows(inner, f"{prefix}{key}." + "NAME." * (get_origin(field.annotation) is dict))


def method_tables() -> Iterator[str]:
    """Each key once, under the methods that have it."""
    methods = {name: find(METHODS, name, "method").Settings for name in sorted(installed(METHODS))}
    owners: dict[tuple[type, str], list[str]] = {}
    for name, settings in methods.items():
        for key in settings.model_fields:
            first = next(base for base in reversed(settings.__mro__) if key in inspect.get_annotations(base))
            owners.setdefault((first, key), []).append(name)
    tables: dict[tuple[str, ...], list[str]] = {}
    for (first, key), names in owners.items():
        groups = {vars(base).get("group"): base for name in names for base in methods[name].__mro__}
        others = [
            f"{default(base, key)} in `{group}`"
            for group, base in groups.items()
            if group and key in inspect.get_annotations(base) and base is not first
        ]
        tables.setdefault(tuple(names), []).append(row(first, key, "", "; ".join([default(first, key), *others])))
    for names, own in sorted(tables.items(), key=lambda table: -len(table[0])):
        title = ", ".join(f"`{name}`" for name in names)
        if {*names, "pretrained"} == methods.keys():
            title = "every method that trains"
        yield "\n".join([f"### For {title}\n", _HEAD, *own])


def page() -> str:
    parts = [_INTRODUCTION, "## Sections", "\n".join([_HEAD, *rows(Params)])]
    parts += ["## Methods\n\nUnder `systems.NAME` or `defaults.GROUP`.", *method_tables()]
    parts.append("## Parsers\n\nUnder `parsing.parsers.LANG`. The control trees have no keys.")
    for name in sorted(installed(PARSERS)):
        if own := list(rows(find(PARSERS, name, "parser").Settings)):
            parts.append("\n".join([f"### For `{name}`\n", _HEAD, *own]))
    return "\n\n".join(parts)


if __name__ == "__main__":
    print(page())
