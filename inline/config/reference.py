"""Writes the manual's reference of station.toml from the schema: `python -m inline.config.reference`."""

from collections.abc import Iterator
from typing import Any, Literal, get_args, get_origin

import tomlkit
from pydantic.fields import FieldInfo
from pydantic_core import to_jsonable_python

from inline.config.hardware import BandConfig, CameraKeys
from inline.config.station import StationConfig
from inline.domain.section import Section

INTRODUCTION = """\
# The keys of station.toml

<!-- Generated from the schema in inline/config by `make docs`. Edit the docstrings there. -->

A station reads its settings from `station.toml` in its folder. `inline init` writes one with comments, and
`inline check` tries it. Paths in it are relative to the folder. A key that is not listed here is refused, with the
nearest one that is.

`[[models]]`, `[limits]`, `[box]` and `[corrections]` can be [reloaded while the line runs](running.md). All else
takes a restart.
"""
BOUNDS = {"gt": "above", "ge": "from", "lt": "below", "le": "up to"}


def reference() -> str:
    return "\n".join([INTRODUCTION, *_sections(StationConfig, path="", heading="Top level")])


def _sections(section: type[Section], path: str, heading: str) -> Iterator[str]:
    """This table, and then those inside it."""
    inner = {key: kind for key, field in section.model_fields.items() if (kind := _section_in(field.annotation))}
    repeated = CameraKeys.model_fields if section is BandConfig else {}
    keys = {key: field for key, field in section.model_fields.items() if key not in inner and key not in repeated}
    rows = [f"| `{key}` | {_default(field)} | {_allowed(field)} | {field.description} |" for key, field in keys.items()]
    about = " ".join((section.__doc__ or "").split())
    yield "\n".join(
        [f"## {heading}", "", about, "", "| Key | Default | Allowed | Meaning |", "|---|---|---|---|", *rows, ""]
    )

    for key, kind in inner.items():
        name = f"{path}.{key}" if path else key
        annotation = section.model_fields[key].annotation
        name += ".NAME" * _dicts_in(annotation)
        yield from _sections(kind, name, f"`[[{name}]]`" if get_origin(annotation) is list else f"`[{name}]`")


def _dicts_in(annotation: Any) -> int:
    return (get_origin(annotation) is dict) + sum(map(_dicts_in, get_args(annotation)))


def _section_in(annotation: Any) -> type[Section] | None:
    """The table that a key holds: itself, or in a list, a dict or a union with None."""
    if isinstance(annotation, type) and issubclass(annotation, Section):
        return annotation
    return next(filter(None, map(_section_in, get_args(annotation))), None)


def _default(field: FieldInfo) -> str:
    if field.is_required():
        return "Required"
    value = to_jsonable_python(field.default, fallback=str)
    return "" if value in (None, [], {}) else f"`{tomlkit.item(value).as_string()}`"


def _allowed(field: FieldInfo) -> str:
    for kind in (field.annotation, *get_args(field.annotation)):
        if get_origin(kind) is Literal:
            return ", ".join(f'`"{choice}"`' for choice in get_args(kind))
    limits = {name: getattr(rule, name) for rule in field.metadata for name in BOUNDS if hasattr(rule, name)}
    return ", ".join(f"{word} {limits[name]:,}" for name, word in BOUNDS.items() if name in limits).capitalize()


if __name__ == "__main__":
    print(reference(), end="")
