"""A model as arrays plus JSON, and back. Nothing in it can run as code."""

from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray
from pydantic import ConfigDict, TypeAdapter

from models.core.errors import ModelError
from models.core.model import Description, Model
from models.core.registry import step_named

FORMAT_VERSION = 2

Arrays = dict[str, NDArray[Any]]
Kind = TypeVar("Kind")


def to_parts(model: Model) -> tuple[Arrays, dict[str, Any]]:
    arrays: Arrays = {}
    steps = [{"step": name, "fields": encode(step, arrays)} for name, step in model.steps.items()]
    return arrays, {"about": encode(model.about, arrays), "steps": steps}


def from_parts(arrays: Arrays, facts: dict[str, Any]) -> Model:
    steps = {entry["step"]: decode(step_named(entry["step"]), entry["fields"], arrays) for entry in facts["steps"]}
    return Model(decode(Description, facts["about"], arrays), steps)


def encode(thing: object, arrays: Arrays) -> Any:
    """A dataclass as JSON values. Its arrays are added to `arrays`, and their names stand in their places."""
    [fields] = _adapter(type(thing)).dump_python([thing], warnings=False)
    return _without_arrays(fields, arrays)


def decode(kind: type[Kind], fields: Any, arrays: Arrays) -> Kind:
    things: list[Kind] = _adapter(kind).validate_python([_with_arrays(fields, arrays)])
    return things[0]


def _adapter(kind: Any) -> TypeAdapter[Any]:
    # Pydantic takes a config for a list of dataclasses, but not for one alone.
    return TypeAdapter(list[kind], config=ConfigDict(arbitrary_types_allowed=True))


def _without_arrays(value: Any, arrays: Arrays) -> Any:
    if isinstance(value, np.ndarray) and value.dtype.kind in "buif":
        name = f"array{len(arrays)}"
        arrays[name] = value
        return {"$array": name}
    if isinstance(value, dict):
        return {key: _without_arrays(inner, arrays) for key, inner in value.items()}
    if isinstance(value, list | tuple):
        return [_without_arrays(inner, arrays) for inner in value]
    plain = value.item() if isinstance(value, np.generic) else value
    if not isinstance(plain, str | int | float | None):
        raise ModelError(f"a step holds a {type(value).__name__}; a model keeps only text, numbers and their arrays")
    return plain


def _with_arrays(value: Any, arrays: Arrays) -> Any:
    if isinstance(value, dict):
        if isinstance(value.get("$array"), str):
            return arrays[value["$array"]]
        return {key: _with_arrays(inner, arrays) for key, inner in value.items()}
    if isinstance(value, list):
        return [_with_arrays(inner, arrays) for inner in value]
    return value
