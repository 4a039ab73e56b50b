"""A model as arrays plus JSON, and back. Nothing in it can run as code."""

from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydantic import ConfigDict, TypeAdapter

from models.core.model import Description, Model
from models.core.registry import step_named
from models.estimation.estimator import Estimator
from models.migrations import with_known_spectra

FORMAT_VERSION = 2

Arrays = dict[str, NDArray[Any]]


def to_parts(model: Model) -> tuple[Arrays, dict[str, Any]]:
    arrays: Arrays = {}

    def plain(thing: Any) -> Any:
        return _without_arrays(_adapter(type(thing)).dump_python([thing])[0], arrays)  # type: ignore[arg-type]

    return arrays, {
        "about": plain(model.about),
        "steps": {name: plain(step) for name, step in model.steps.items()},
        "describers": {name: plain(step) for name, step in model.describers.items()},
        "finders": {name: plain(step) for name, step in model.finders.items()},
        "estimator": model.estimator and plain(model.estimator),
    }


def from_parts(arrays: Arrays, facts: dict[str, Any], format_version: int = FORMAT_VERSION) -> Model:
    def typed(kind: type, plain: Any) -> Any:
        return _adapter(kind).validate_python([_with_arrays(plain, arrays)])[0]

    steps: dict[str, Any] = {}
    for name, fitted in facts["steps"].items():
        if format_version == 1 and name == "foreign_patches":
            fitted = with_known_spectra(fitted, steps["sort_pixels"])
        steps[name] = typed(step_named(name), fitted)
    return Model(
        typed(Description, facts["about"]),
        steps,
        {name: typed(step_named(name), settings) for name, settings in facts["describers"].items()},
        facts["estimator"] and typed(Estimator, facts["estimator"]),
        {name: typed(step_named(name), settings) for name, settings in facts["finders"].items()},
    )


@cache
def _adapter(kind: type) -> TypeAdapter[Any]:
    # Pydantic takes a config for a list of dataclasses, but not for one alone.
    return TypeAdapter(list[kind], config=ConfigDict(arbitrary_types_allowed=True))  # type: ignore[valid-type]


def _without_arrays(value: Any, arrays: Arrays) -> Any:
    if isinstance(value, np.ndarray):
        arrays[name := f"array{len(arrays)}"] = value
        return {"$array": name}
    if isinstance(value, dict):
        return {key: _without_arrays(each, arrays) for key, each in value.items()}
    return [_without_arrays(each, arrays) for each in value] if isinstance(value, list | tuple) else value


def _with_arrays(value: Any, arrays: Arrays) -> Any:
    if isinstance(value, dict):
        if isinstance(value.get("$array"), str):
            return arrays[value["$array"]]
        return {key: _with_arrays(each, arrays) for key, each in value.items()}
    return [_with_arrays(each, arrays) for each in value] if isinstance(value, list) else value
