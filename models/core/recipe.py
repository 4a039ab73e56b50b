"""A recipe: TOML that lists the steps of a measurement in order, with their settings."""

import tomllib
from dataclasses import dataclass
from importlib import resources
from typing import Any

from pydantic import ValidationError

from models.core.errors import ModelError
from models.core.registry import step_named
from models.core.sources import SOURCE_KINDS, SourceKind
from models.core.step import MaskStep, Step, StepSettings, kind_read_by

# Those of a recipe that lists none.
USUAL_TISSUES = ("meat", "lean", "fat", "bone", "white bone", "red bone", "cartilage", "rind", "skin", "sand")
FIRST_GIVEN_BY = {
    "pixels": "the step 'sort_pixels'",
    "voxels": "the step 'dissect'",
    "objects": "a finder",
    "features": "a step that gives features",
}


class _Layout(StepSettings):
    name: str
    description: str = ""
    background: tuple[str, ...] = ()
    tissues: tuple[str, ...] = USUAL_TISSUES
    steps: list[dict[str, Any]] = []
    estimate: dict[str, Any] | None = None  # short for a last step called "estimate"


@dataclass(frozen=True)
class RecipeStep:
    kind: type[Step]
    settings: Any

    @property
    def is_optional(self) -> bool:
        return self.kind.is_optional(self.settings)

    @property
    def does_without_masks(self) -> bool:
        """Whether it learns from masks, and is left out where there are none."""
        return issubclass(self.kind, MaskStep) and self.kind.if_left_out is not None


@dataclass(frozen=True)
class Recipe:
    text: str
    name: str
    description: str
    background: tuple[str, ...]  # the classes that are not product, unless they state another role
    tissues: tuple[str, ...]  # and those that are
    steps: dict[str, RecipeStep]  # by name, in order

    def gives(self, finding: str) -> bool:
        return any(finding in step.kind.gives for step in self.steps.values())

    @property
    def works_untrained(self) -> bool:
        """Without samples, the steps that learn from masks are left out, and the whole image counts."""
        others = [step for step in self.steps.values() if not (step.is_optional or step.does_without_masks)]
        return bool(others) and all(step.kind.works_untrained for step in others)

    @property
    def reads(self) -> SourceKind:
        return kind_read_by(step.kind for step in self.steps.values())

    @property
    def needs_scale(self) -> bool:
        return any(step.kind.needs_scale for step in self.steps.values())


def built_in_recipes() -> dict[str, str]:
    """The text of each, by name."""
    files = sorted(resources.files("models").joinpath("recipes").iterdir(), key=lambda file: file.name)
    return {file.name.removesuffix(".toml"): file.read_text(encoding="utf-8") for file in files}


def parse_recipe(text: str) -> Recipe:
    try:
        layout = _Layout.model_validate(tomllib.loads(text))
    except tomllib.TOMLDecodeError as error:
        raise ModelError(f"not valid TOML: {error}") from None
    except ValidationError as error:
        raise ModelError(_problems(error)) from None

    tables = layout.steps if layout.estimate is None else [*layout.steps, layout.estimate | {"step": "estimate"}]
    steps: dict[str, RecipeStep] = {}
    for keys in tables:
        name = str(keys.pop("step", ""))
        if name in steps:
            raise ModelError(f"the step '{name}' is repeated")
        kind = step_named(name)
        try:
            steps[name] = RecipeStep(kind, kind.read_settings(keys))
        except ValidationError as error:
            raise ModelError(f"step '{name}', {_problems(error)}") from None
    _check_order({name: step.kind for name, step in steps.items()})

    background = _class_names("background", *layout.background)
    return Recipe(text, layout.name, layout.description, background, _class_names(*layout.tissues), steps)


def _check_order(kinds: dict[str, type[Step]]) -> None:
    if not kinds:
        raise ModelError("a recipe needs steps")
    if len(sources := [source for source in SOURCE_KINDS if any(source in kind.needs for kind in kinds.values())]) > 1:
        raise ModelError(f"some steps need a {sources[0]} and others a {sources[1]}, and no part is both")
    given: set[str] = set(SOURCE_KINDS)
    readers: dict[str, str] = {}  # by finding, the first step that reads it
    for name, kind in kinds.items():
        if missing := [finding for finding in kind.needs if finding not in given]:
            giver = FIRST_GIVEN_BY.get(missing[0], f"a step that gives '{missing[0]}'")
            raise ModelError(f"step '{name}' needs {giver} before it")
        if too_late := [finding for finding in kind.gives if finding in readers and finding not in kind.needs]:
            reader = readers[too_late[0]]
            raise ModelError(f"step '{reader}' reads the {too_late[0]} of step '{name}', so it must come after it")
        if "objects" in kind.gives and "objects" in given:
            raise ModelError(f"the step '{name}' is a second one that finds objects")
        given.update(kind.gives)
        for finding in kind.needs + kind.uses:
            readers.setdefault(finding, name)
    if "features" in given and "features" not in readers:
        raise ModelError("a recipe with features needs a table [estimate], or another step that reads them")


def _problems(error: ValidationError) -> str:
    return "; ".join(f"key '{'.'.join(map(str, problem['loc']))}': {problem['msg']}" for problem in error.errors())


def _class_names(*typed: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys(name.strip().lower() for name in typed))
