"""Trains a recipe on a folder or a table, and says how well it does on what it has not seen."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from calibration.calibration import Calibration
from inline.domain.names import listing
from inline.errors import UserError
from inline.files.feature_tables import is_feature_table, read_features
from inline.files.training_folders import read_training_folder
from inline.grading.parts import KINDS, PartReader
from inline.grading.workers import in_parallel
from inline.training.curve_scoring import validate_sieve
from inline.training.dataset import Dataset, PaintedExamples
from inline.training.inspector import untrained
from inline.training.scoring import Figures
from inline.training.validation import validate_all_steps, validate_estimate
from models.core.describer import Describer
from models.core.errors import ModelError
from models.core.finder import Finder
from models.core.model import Model
from models.core.painting import Painting
from models.core.recipe import Recipe
from models.core.roles import roles_of
from models.core.sources import Inputs
from models.core.step import MaskStep
from models.core.training import train
from models.core.training_set import FeatureRows, Progress, TrainingSet, quietly
from models.estimation.figures import is_a_guess
from models.estimation.step import Estimate
from models.objects.agar import CheckAgar
from models.sieving.step import PHOTOS, Sieve
from models.volumes.dissect import Dissect
from models.volumes.histogram import HounsfieldHistogram

# They never learn a value, or the class of an object.
BLIND_TO_TRUTHS = (MaskStep, Finder, Describer, CheckAgar, Dissect, HounsfieldHistogram)
NO_ANALYSES = "no column such as passing_500um_pct or d50_um has a value, so it gives the curve of the surface"
ACCEPT_GUESSING = (
    "every part will be manual, because the model does no better than guessing. Train on more or other samples, "
    "or set `accept_guessing = true` in the recipe's [estimate] to grade with it all the same"
)


@dataclass(frozen=True)
class Options:
    calibration: Calibration | None = None
    wavelengths_nm: tuple[float, ...] | None = None
    bands_nm: tuple[float, ...] | None = None
    target: str | None = None
    features: str | None = None
    group: str | None = None
    pixel_map: Model | None = None  # whose steps that learn from masks are taken over
    seed: int = 0
    mm_per_px: float | None = None


def train_recipe(recipe: Recipe, data: Path | None, options: Options, progress: Progress) -> tuple[Model, Figures]:
    try:
        model, figures = _trained(recipe, data, options, progress)
    except ModelError as error:
        raise UserError(f"{data}: {str(error).rstrip('.')}.") from None
    estimate = model.step(Estimate)
    if estimate and is_a_guess(figures["validation"]) and not recipe.steps["estimate"].settings.accept_guessing:
        model = replace(model, steps=model.steps | {"estimate": replace(estimate, is_a_guess=True)})
        figures["unfit"] = ACCEPT_GUESSING
    return model, {
        "recipe": recipe.name,
        "steps": list(model.steps),
        "steps_left_out": model.about.left_out,
        "measurements": model.measurement_names(),
        **{subject: words for step in model.steps.values() for subject, words in step.training_notes().items()},
        **figures,
    }


def _trained(recipe: Recipe, data: Path | None, options: Options, progress: Progress) -> tuple[Model, Figures]:
    if data:
        return (_from_table if is_feature_table(data) else _from_files)(recipe, data, options, progress)
    if recipe.reads == "cube" or not recipe.works_untrained:  # a model of images must know their bands
        raise UserError(f"The recipe '{recipe.name}' needs samples. Give their folder or table as DATA.")
    return untrained(recipe), {}


def _from_table(recipe: Recipe, data: Path, options: Options, progress: Progress) -> tuple[Model, Figures]:
    if "estimate" not in recipe.steps:
        raise UserError(
            f"The recipe '{recipe.name}' learns from {KINDS[recipe.reads]}, and {data} has no column `image`."
        )
    for_images = {
        "--pixel-map": options.pixel_map,
        "--bands": options.bands_nm,
        "--wavelengths": options.wavelengths_nm,
        "--calibration": options.calibration,
        "--mm-per-px": options.mm_per_px,
    }
    if given := [option for option, value in for_images.items() if value]:
        raise UserError(f"{given[0]} is for images, and {data} is a table. Leave it out; --features picks columns.")
    numeric = _may_learn_values(recipe)
    table = read_features(data, features=options.features, target=options.target, group=options.group, numeric=numeric)
    rows = FeatureRows([f"{data}:{line}" for line in table.table.lines], table.truths.rows, table.names, table.values)
    training = TrainingSet(columns=table.truths.columns, ready_features=rows, seed=options.seed, progress=progress)
    model = train(recipe, training)
    columns = {"columns": [*training.columns.names, *table.names], "not_used": table.left_out}
    return model, columns | _estimate_figures(recipe, model, training)


def _from_files(recipe: Recipe, data: Path, options: Options, progress: Progress) -> tuple[Model, Figures]:
    if options.features:
        raise UserError(f"--features picks columns of a table, and {data} lists images. Leave it out.")
    folder = read_training_folder(
        data,
        kind=recipe.reads,
        target=options.target,
        group=options.group,
        numeric=_may_learn_values(recipe),
        analyses="sieve" in recipe.steps and "estimate" not in recipe.steps,
    )
    reader = PartReader(recipe.reads, options.calibration, options.wavelengths_nm, options.mm_per_px)
    dataset = Dataset(data, folder, reader)
    inputs = dataset.inputs(options.bands_nm, exact_scale=recipe.needs_scale)
    samples = dataset.samples(inputs)
    if options.pixel_map:
        _check_pixel_map(recipe, inputs, options.pixel_map)
    painted = _read_painted(recipe, dataset, inputs, progress) if inputs and not options.pixel_map else None

    def training_set(indices: Sequence[int], progress: Progress = quietly) -> TrainingSet:
        masks = None
        if painted:
            examples = [painted.by_sample[index] for index in indices if index in painted.by_sample]
            masks = Painting.of(examples, dataset.colors, roles_of(dataset.colors, dataset.stated_roles, recipe))
        chosen = [samples[index] for index in indices]
        return TrainingSet(
            inputs,
            chosen,
            folder.truths.columns,
            masks,
            kind=recipe.reads,
            seed=options.seed,
            progress=progress,
            map_samples=in_parallel,
        )

    def train_on(indices: Sequence[int]) -> Model:
        return train(recipe, training_set(indices), options.pixel_map)

    training = training_set(range(len(dataset)), progress)
    model = train(recipe, training, options.pixel_map)
    figures: Figures = {
        "samples": len(dataset),
        "columns": [*(["image", "mask"] if dataset.has_masks else ["image"]), *training.columns.names],
        **({"bands": inputs.bands, "wavelengths_nm": inputs.wavelengths_nm} if inputs else {}),
        "left_out": [{"image": image, "why": why} for image, why in training.unmeasurable.items()],
    }
    if painted:
        figures |= {"classes": model.about.painted, "unlabelled_pixels": painted.unlabelled_pixels}
        if never_painted := [name for name in model.about.foreign if name not in model.about.painted]:
            figures["not_painted"] = never_painted
    if "estimate" in recipe.steps:
        figures |= _estimate_figures(recipe, model, training)
    elif sieve := model.step(Sieve):
        figures |= _sieve_figures(sieve, training)
    elif painted or (model.labels() and (inputs or training.columns.label)):
        figures |= {"products": model.about.tissues} | validate_all_steps(train_on, dataset, options.seed, progress)
    return model, figures


def _may_learn_values(recipe: Recipe) -> bool:
    """If not, a column of numbers that --target names holds labels."""
    estimate = recipe.steps.get("estimate")
    return bool(estimate.settings.regression) if estimate else _can_learn_truths(recipe)


def _can_learn_truths(recipe: Recipe) -> bool:
    return not all(issubclass(step.kind, BLIND_TO_TRUTHS) for step in recipe.steps.values())


def _read_painted(recipe: Recipe, dataset: Dataset, inputs: Inputs, progress: Progress) -> PaintedExamples | None:
    if not dataset.has_masks or not any(issubclass(step.kind, MaskStep) for step in recipe.steps.values()):
        return None
    roles_of(dataset.colors, dataset.stated_roles, recipe)  # refuses before the images are read
    # Labels that no step would learn are taken for products, so that a missing `identify_product` is noticed.
    labels_are_products = recipe.gives("product") or not _can_learn_truths(recipe)
    # Of a sample without a mask, these steps can learn only the product.
    indices = [index for index, sample in enumerate(dataset.folder.samples) if sample.mask or labels_are_products]
    return dataset.painted_examples(indices, inputs, labels_are_products, progress)


def _check_pixel_map(recipe: Recipe, inputs: Inputs | None, other: Model) -> None:
    theirs = other.about.inputs
    has_more_to_learn = any(not issubclass(step.kind, MaskStep) for step in recipe.steps.values())
    if not (inputs and theirs and other.about.classes and recipe.gives("pixels") and has_more_to_learn):
        raise UserError(
            "--pixel-map takes a model with the step `sort_pixels`, for a recipe with it and something more to train."
        )
    if (theirs.bands, theirs.wavelengths_nm, theirs.values) != (inputs.bands, inputs.wavelengths_nm, inputs.values):
        raise UserError("The model of --pixel-map knows other bands or values than these images have.")


def _estimate_figures(recipe: Recipe, model: Model, training: TrainingSet) -> Figures:
    if (estimate := model.step(Estimate)) is None:
        return {}
    figures = validate_estimate(estimate, recipe.steps["estimate"].settings, training)
    if learners := [name for name, step in model.steps.items() if not isinstance(step, (*BLIND_TO_TRUTHS, Estimate))]:
        figures["note"] = f"{listing(learners)} learned from all samples; if it used their truths, the figures flatter"
    return figures


def _sieve_figures(sieve: Sieve, training: TrainingSet) -> Figures:
    if sieve.learned is None:
        return {"validation": None, "not_validated": NO_ANALYSES}
    blank = sum(not sample.truth.values for sample in training.samples)
    figures = validate_sieve(sieve, training.for_validation[PHOTOS], training.unmeasurable, training.progress)
    return figures | {"without_target": blank or None}
