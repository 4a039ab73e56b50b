"""Trains a recipe's steps, one after another. A step is either in the model, or listed with why it is not."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace

from models.core.errors import ModelError, NothingToLearnError
from models.core.model import Description, Model
from models.core.painting import Color, Example, Painting
from models.core.recipe import Recipe, RecipeStep
from models.core.roles import roles_of
from models.core.sources import Inputs
from models.core.step import MaskStep, Step
from models.core.storage import check_storable
from models.core.training_set import TrainingSet

ADD_MASKS = "add a `mask` column and a classes.csv"


def train(
    recipe: Recipe, training: TrainingSet, pixel_map: Model | None = None, keep_idle_steps: bool = False
) -> Model:
    """With `pixel_map`, the steps that learn from masks are taken over from that model.

    Idle steps give features that no other step reads.
    """
    training.recipe_name = recipe.name
    about = Description(recipe.name, recipe.text, training.inputs)
    if pixel_map:
        about = _with_classes_of(pixel_map.about, about, recipe)
    elif training.masks:
        about = _with_painted_classes(training.masks, about)
    if about.tissues and not recipe.gives("product"):
        whose = "the model of --pixel-map names" if pixel_map else "the examples name"
        raise ModelError(f"{whose} products, but the recipe has no step 'identify_product'")
    training.tissues = {name: about.classes.index(name) for name in about.painted_tissues}

    left_out: dict[str, str] = {}
    for name, planned in recipe.steps.items():
        is_taken_over = pixel_map is not None and issubclass(planned.kind, MaskStep)
        if training.ready_features and not (planned.kind.works_on_features_alone() or is_taken_over):
            left_out[name] = _why_a_table_has_no_use_for(planned, training)
            continue
        try:
            training.earlier_steps[name] = _trained(name, planned, training, pixel_map)
        except NothingToLearnError as error:
            if planned.is_optional:
                left_out[name] = str(error)
                continue
            if planned.kind.if_left_out is None:
                mend = f"; {ADD_MASKS}" if issubclass(planned.kind, MaskStep) and not pixel_map else ""
                raise ModelError(f"the step '{name}' of '{recipe.name}' cannot be trained: {error}{mend}") from None
            left_out[name] = f"{error}, so {planned.kind.if_left_out}"
    if not training.earlier_steps:
        raise ModelError(f"no step of '{recipe.name}' can be trained: {next(iter(left_out.values()))}")

    steps = dict(training.earlier_steps)
    if not (keep_idle_steps or Model(about, steps).reads_features):
        idle = [name for name, step in steps.items() if step.gives == ("features",)]
        left_out |= dict.fromkeys(idle, "no step of the model reads its features")
        steps = {name: step for name, step in steps.items() if name not in idle}

    model = Model(replace(about, left_out=left_out), steps)
    if twice := [name for name, count in Counter(model.measurement_names()).items() if count > 1]:
        raise ModelError(f"two steps of '{recipe.name}' both measure {twice[0]}; rename a column that is called so")
    return model


def train_on_masks(
    recipe: Recipe, examples: list[Example], inputs: Inputs, colors: Mapping[str, Color], seed: int
) -> Model:
    """Train a recipe that learns from masks alone, whose classes the recipe knows by their names."""
    masks = Painting.of(examples, colors, roles_of(colors, {}, recipe))
    return train(recipe, TrainingSet(inputs, masks=masks, seed=seed))


def _trained(name: str, planned: RecipeStep, training: TrainingSet, pixel_map: Model | None) -> Step:
    if missing := [finding for finding in planned.kind.needs if not training.has(finding)]:
        if missing[0] == "pixels":
            raise NothingToLearnError("no sample has a mask")
        raise ModelError(f"the step '{name}' needs '{missing[0]}', which neither this data nor an earlier step gives")
    if pixel_map and issubclass(planned.kind, MaskStep):
        if not isinstance(step := pixel_map.steps.get(name), MaskStep):
            raise NothingToLearnError("the model of --pixel-map lacks it")
        return step.with_settings(planned.settings)
    fitted = planned.kind.fit(planned.settings, training)
    check_storable(name, fitted)
    return fitted


def _why_a_table_has_no_use_for(planned: RecipeStep, training: TrainingSet) -> str:
    if training.inputs is None:
        return "the table holds ready features, so the model reads such tables and no images"
    if planned.does_without_masks:
        return f"a table has no masks, so {planned.kind.if_left_out}"
    return "the table holds spectra, so the model reads an image's spectra"


def _with_painted_classes(painting: Painting, about: Description) -> Description:
    return replace(
        about,
        classes=painting.classes,
        colors=tuple(painting.colors.values()),
        background=painting.background,
        foreign=painting.foreign,
        painted=tuple(filter(painting.is_painted, painting.classes)),
        tissues={product: own for product, own in painting.tissues.items() if product is not None},
    )


def _with_classes_of(other: Description, about: Description, recipe: Recipe) -> Description:
    by_product = any("product" in step.kind.uses + step.kind.gives for step in recipe.steps.values())
    return replace(
        about,
        classes=other.classes,
        colors=other.colors,
        background=other.background,
        foreign=other.foreign,
        painted=other.painted,
        tissues=other.tissues if by_product else {},
    )
