"""Trains the steps of a recipe that learn from painted pixels."""

from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np

from models.core.errors import ModelError
from models.core.findings import Findings, measurement_name
from models.core.model import Description, Inputs, Model
from models.core.painting import Example, Lesson
from models.core.recipe import Recipe
from models.core.registry import step_named
from models.core.roles import ROLES, Role, roles_of
from models.core.step import Step

# A tissue painted in no more of a product's masks than this is a stray piece, and stays foreign to it.
STRAY_SHARE = 0.25


def train(
    recipe: Recipe,
    examples: list[Example],
    inputs: Inputs,
    colors: dict[str, str | int],
    seed: int,
    stated_roles: Mapping[str, Role] | None = None,
) -> Model:
    """`colors` gives each class's colour, in the order of the masks' indices."""
    classes = tuple(colors)
    if "background" not in classes:
        classes += ("background",)
        colors = colors | {"background": next(iter(_unused_colors(colors)))}
    roles = roles_of(classes, stated_roles or {}, recipe)
    product, background, foreign = (tuple(name for name in classes if roles[name] == role) for role in ROLES)
    _check_names(product)
    tissues = _tissues_by_product(examples, product)
    overviews = [Findings(example.overview, example.overview_mm_per_px) for example in examples]
    lesson = Lesson(examples, overviews, classes, background, foreign, tissues, np.random.default_rng(seed))
    steps: dict[str, Step] = {}
    for name, settings in recipe.steps.items():
        steps[name] = step_named(name).fit(settings, lesson)
        if any(name in step_named(later).after for later in recipe.steps):
            for overview in overviews:
                steps[name].apply(overview)
    painted = tuple(name for name in classes if lesson.is_painted(name))
    products = {product: own for product, own in tissues.items() if product is not None}
    if products and "identify_product" not in steps:
        raise ModelError("the examples name products, but the recipe has no step 'identify_product'")
    about = Description(
        recipe.name,
        recipe.text,
        inputs,
        classes,
        tuple(colors.values()),
        background,
        painted,
        products,
        foreign=foreign,
    )
    return Model(about, steps, recipe.describers, finders=recipe.finders)


def _unused_colors(colors: dict[str, str | int]) -> list[str | int]:
    indexed = all(isinstance(color, int) for color in colors.values())
    candidates: list[str | int] = [level if indexed else "#" + f"{level:02x}" * 3 for level in range(256)]
    return [color for color in candidates if color not in colors.values()]


def _check_names(tissues: Sequence[str]) -> None:
    if len(tissues) > 32:
        raise ModelError(f"{len(tissues)} classes are more than the 32 that a pixel map can hold")
    counts = Counter(measurement_name(name, "pct") for name in ("unknown", *tissues))
    for name in tissues:
        if counts[measurement_name(name, "pct")] > 1:
            raise ModelError(f"class '{name}' would give {measurement_name(name, 'pct')}, which is taken; rename it")


def _tissues_by_product(examples: list[Example], tissues: Sequence[str]) -> dict[str | None, tuple[str, ...]]:
    found: dict[str | None, tuple[str, ...]] = {}
    for product in dict.fromkeys(example.label for example in examples):
        masks = [each.painted for each in examples if each.label == product and each.painted.keys() & tissues]
        least = 0 if product is None else STRAY_SHARE * len(masks)
        found[product] = tuple(name for name in tissues if sum(name in mask for mask in masks) > least)
        if not found[product]:
            raise ModelError(
                f"no mask{f' of {product!r}' if product else ''} has any product painted; "
                "paint some, and check that classes.csv lists the colours used"
            )
    return found
