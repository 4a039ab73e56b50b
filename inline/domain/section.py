"""Tables of settings that people edit, checked so that a mistake names its key."""

import difflib
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError
from pydantic_core import ErrorDetails

from inline.errors import UserError


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, use_attribute_docstrings=True)


Kind = TypeVar("Kind", bound=Section)


def checked(kind: type[Kind], values: dict[str, Any], where: object) -> Kind:
    """The values as a section, or a UserError with a line for each mistake, which starts with `where`."""
    try:
        return kind.model_validate(values)
    except ValidationError as error:
        raise UserError("\n".join(f"{where}: {_explain(kind, problem)}" for problem in error.errors())) from None


def _explain(kind: type[Section], error: ErrorDetails) -> str:
    key = "".join(f"[{part + 1}]" if isinstance(part, int) else f".{part}" for part in error["loc"]).lstrip(".")
    if error["type"] == "extra_forbidden":
        schema = kind.model_json_schema()
        tables = (schema, *schema.get("$defs", {}).values())
        known = {name for table in tables for name in table.get("properties", ())}
        close = difflib.get_close_matches(str(error["loc"][-1]), known - {error["loc"][-1]}, 1)
        return f"`{key}` is not a key here. " + (f"Did you mean `{close[0]}`?" if close else "Move or remove it.")
    if error["type"] == "missing":
        return f"`{key}` is missing. Add it."
    message = error["msg"].removeprefix("Value error, ").replace("Input should", "it should")
    may_hold_a_secret = error["type"].startswith("url_") or key.endswith("password")
    if isinstance(error["input"], dict | list) or may_hold_a_secret:
        return f"`{key}`: {message}." if key else f"{message}."
    return f"`{key}` is {error['input']!r}, but {message}."
