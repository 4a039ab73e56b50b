"""A model as arrays plus JSON, and back. Nothing in it can run as code."""

import json
from dataclasses import is_dataclass
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict, TypeAdapter, ValidationError

from models.core.errors import ModelError
from models.core.model import Description, Model
from models.core.registry import step_named
from models.core.step import Step

FORMAT_VERSION = 2

Arrays = dict[str, NDArray[Any]]
Kind = TypeVar("Kind")


def to_parts(model: Model) -> tuple[Arrays, dict[str, Any]]:
    arrays: Arrays = {}
    steps = [{"step": name, "fields": encode(step, arrays)} for name, step in model.steps.items()]
    return arrays, {"about": encode(model.about, arrays), "steps": steps}


def from_parts(arrays: Arrays, facts: dict[str, Any]) -> Model:
    steps = {entry["step"]: _decode_step(entry["step"], entry["fields"], arrays) for entry in facts["steps"]}
    return Model(decode(Description, facts["about"], arrays), steps)


def _decode_step(name: str, fields: Any, arrays: Arrays) -> Step:
    try:
        return decode(step_named(name), fields, arrays)
    except ValidationError as error:
        _, *place = error.errors()[0]["loc"]
        raise ModelError(
            f"the step '{name}' has changed since the model was trained, in `{'.'.join(map(str, place))}`; "
            "install the version of its package that trained it, or train again"
        ) from None


def check_storable(name: str, step: Step) -> None:
    """Refuse a step that would not come back from a model file as it is. It could then pass what it should not."""
    if not (is_dataclass(step) or isinstance(step, BaseModel)):
        raise ModelError(f"the step '{name}' cannot be saved: `fit` must return an instance of a @dataclass")
    arrays: Arrays = {}
    try:
        fields = json.loads(json.dumps(encode(step, arrays), allow_nan=False))
        reloaded = decode(type(step), fields, {key: np.ascontiguousarray(array) for key, array in arrays.items()})
    except ValueError as error:
        raise ModelError(f"the step '{name}' cannot be saved: {error}") from None
    kept = _attributes(reloaded)
    for attribute, value in _attributes(step).items():
        if attribute not in kept or not _is_same(value, kept[attribute]):
            raise ModelError(
                f"the step '{name}' cannot be saved: its `{attribute}` would be lost or changed; "
                "make it an annotated field of a @dataclass, of text, numbers or NumPy arrays with at least one axis"
            )


def encode(thing: object, arrays: Arrays) -> Any:
    """A dataclass as JSON values. Its arrays are added to `arrays`, and their names stand in their places."""
    [fields] = _adapter(type(thing)).dump_python([thing], warnings=False)
    return _without_arrays(fields, arrays)


def decode(kind: type[Kind], fields: Any, arrays: Arrays) -> Kind:
    things: list[Kind] = _adapter(kind).validate_python([_with_arrays(fields, arrays)])
    return things[0]


def _adapter(kind: Any) -> TypeAdapter[Any]:
    # Pydantic takes a config for a list of dataclasses, but not for one alone.
    return TypeAdapter(list[kind], config=ConfigDict(arbitrary_types_allowed=True, extra="forbid"))


def _without_arrays(value: Any, arrays: Arrays) -> Any:
    if isinstance(value, np.ndarray) and value.dtype.kind in "buif":
        if not value.dtype.isnative or value.dtype.itemsize > 8:
            raise ModelError(f"it holds an array of {value.dtype.str}; convert that to np.float64 or the like")
        name = f"array{len(arrays)}"
        arrays[name] = value
        return {"$array": name}
    if isinstance(value, dict):
        return {key: _without_arrays(inner, arrays) for key, inner in value.items()}
    if isinstance(value, list | tuple):
        return [_without_arrays(inner, arrays) for inner in value]
    plain = value.item() if isinstance(value, np.generic) else value
    if not isinstance(plain, str | int | float | None):
        raise ModelError(
            f"it holds a {type(value).__name__}, and a model keeps only text, numbers and arrays of numbers"
        )
    return plain


def _with_arrays(value: Any, arrays: Arrays) -> Any:
    if isinstance(value, dict):
        if isinstance(value.get("$array"), str):
            return arrays[value["$array"]]
        return {key: _with_arrays(inner, arrays) for key, inner in value.items()}
    if isinstance(value, list):
        return [_with_arrays(inner, arrays) for inner in value]
    return value


def _attributes(thing: object) -> dict[str, Any]:
    """Without what is only cached."""
    cached = {name for name in vars(thing) if isinstance(getattr(type(thing), name, None), cached_property)}
    return {name: value for name, value in vars(thing).items() if name not in cached}


def _is_same(value: Any, reloaded: Any) -> bool:
    if isinstance(value, np.ndarray):
        return type(value) is np.ndarray and np.array_equal(value, reloaded, equal_nan=True)
    if is_dataclass(value) or isinstance(value, BaseModel):
        return type(value) is type(reloaded) and _is_same(_attributes(value), _attributes(reloaded))
    if isinstance(value, dict):
        return list(value) == list(reloaded) and _is_same(list(value.values()), list(reloaded.values()))
    if isinstance(value, list | tuple):
        return len(value) == len(reloaded) and all(map(_is_same, value, reloaded))
    return bool(value == reloaded)
