"""A recipe: TOML that names the steps of a measurement, and their settings."""

import tomllib
from dataclasses import dataclass
from importlib import resources
from typing import Any

from pydantic import ValidationError

from models.core.describer import Describer
from models.core.errors import ModelError
from models.core.finder import Finder
from models.core.registry import step_named
from models.core.step import StepSettings
from models.estimation.estimator import EstimateSettings

# Those of a recipe that lists none.
USUAL_TISSUES = ("meat", "lean", "fat", "bone", "white bone", "red bone", "cartilage", "rind", "skin", "sand")


class _Layout(StepSettings):
    name: str
    description: str = ""
    background: tuple[str, ...] = ()
    tissues: tuple[str, ...] = USUAL_TISSUES
    steps: list[dict[str, Any]] = []
    estimate: EstimateSettings | None = None


@dataclass(frozen=True)
class Recipe:
    text: str
    name: str
    description: str
    background: tuple[str, ...]  # the classes that are not product, unless they state another role
    tissues: tuple[str, ...]  # and those that are
    steps: dict[str, StepSettings]
    describers: dict[str, Describer]
    finders: dict[str, Finder]  # one at most
    estimate: EstimateSettings | None


def built_in_recipes() -> dict[str, str]:
    """The text of each, by name."""
    files = sorted(resources.files("models").joinpath("recipes").iterdir(), key=lambda file: file.name)
    return {file.name.removesuffix(".toml"): file.read_text(encoding="utf-8") for file in files}


def parse_recipe(text: str) -> Recipe:
    place = ""
    steps: dict[str, StepSettings] = {}
    describers: dict[str, Describer] = {}
    finders: dict[str, Finder] = {}
    try:
        layout = _Layout.model_validate(tomllib.loads(text))
        for keys in layout.steps:
            name = str(keys.pop("step", ""))
            kind = step_named(name)
            if name in steps | describers | finders or (finders and issubclass(kind, Finder)):
                raise ModelError(f"the step '{name}' is repeated, or is a second one that finds objects")
            place = f"step '{name}', "
            if issubclass(kind, Describer):
                describers[name] = kind.model_validate(keys)
            elif issubclass(kind, Finder):
                finders[name] = kind.model_validate(keys)
            elif missing := [earlier for earlier in kind.after if earlier not in steps]:
                raise ModelError(f"step '{name}' needs '{missing[0]}' before it")
            else:
                steps[name] = kind.Settings.model_validate(keys)
    except tomllib.TOMLDecodeError as error:
        raise ModelError(f"not valid TOML: {error}") from None
    except ValidationError as error:
        problems = (f"key '{'.'.join(map(str, each['loc']))}': {each['msg']}" for each in error.errors())
        raise ModelError(place + "; ".join(problems)) from None
    if bool(describers) > bool(layout.estimate) or not (steps or finders or layout.estimate):
        raise ModelError("a recipe needs steps, and one with features needs a table [estimate]")
    background, tissues = _class_names("background", *layout.background), _class_names(*layout.tissues)
    return Recipe(
        text, layout.name, layout.description, background, tissues, steps, describers, finders, layout.estimate
    )


def _class_names(*typed: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys(name.strip().lower() for name in typed))
