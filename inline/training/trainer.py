"""Trains a recipe on a folder or a table, and says how well it does on what it has not seen."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from inline.domain.names import listing
from inline.errors import UserError
from inline.files.feature_tables import is_feature_table
from inline.grading.workers import keep_libraries_to_one_thread
from inline.training.curve_scoring import validate_sieve
from inline.training.inspector import untrained
from inline.training.scoring import Figures, Scored
from inline.training.training_data import BLIND_TO_TRUTHS, Options, TrainingFiles, read_training_table
from inline.training.validation import validate_all_steps, validate_estimate
from models.core.errors import ModelError
from models.core.model import Model
from models.core.recipe import Recipe
from models.core.training import train
from models.core.training_set import Progress, TrainingSet
from models.estimation.figures import is_a_guess
from models.estimation.step import Estimate
from models.sieving.step import PHOTOS, Sieve

NO_ANALYSES = "no column such as passing_500um_pct or d50_um has a value, so it gives the curve of the surface"
ACCEPT_GUESSING = (
    "every part will be manual, because the model does no better than guessing. Train on more or other samples, "
    "or set `accept_guessing = true` in the recipe's [estimate] to grade with it all the same"
)


def train_recipe(recipe: Recipe, data: Path | None, options: Options, progress: Progress) -> Scored:
    keep_libraries_to_one_thread()  # or the last digits, and so the model's id, would depend on the cores
    try:
        trained = _trained(recipe, data, options, progress)
    except ModelError as error:
        raise UserError(f"{data}: {str(error).rstrip('.')}.") from None
    model, figures = trained.model, trained.figures
    estimate = model.step(Estimate)
    if estimate and is_a_guess(figures["validation"]) and not recipe.steps["estimate"].settings.accept_guessing:
        model = replace(model, steps=model.steps | {"estimate": replace(estimate, is_a_guess=True)})
        figures["unfit"] = ACCEPT_GUESSING
    of_the_model = {
        "recipe": recipe.name,
        "steps": list(model.steps),
        "steps_left_out": model.about.left_out,
        "measurements": model.measurement_names(),
        **{subject: words for step in model.steps.values() for subject, words in step.training_notes().items()},
    }
    return replace(trained, model=model, figures=of_the_model | figures)


def _trained(recipe: Recipe, data: Path | None, options: Options, progress: Progress) -> Scored:
    if data:
        return (_from_table if is_feature_table(data) else _from_files)(recipe, data, options, progress)
    if recipe.reads == "cube" or not recipe.works_untrained:  # a model of images must know their bands
        raise UserError(f"The recipe '{recipe.name}' needs samples. Give their folder or table as DATA.")
    return Scored(untrained(recipe), {})


def _from_table(recipe: Recipe, data: Path, options: Options, progress: Progress) -> Scored:
    table, training = read_training_table(recipe, data, options, progress)
    model = train(recipe, training, options.pixel_map)
    columns = {"columns": [*training.columns.names, *table.names], "not_used": table.left_out}
    return Scored(model, columns | _band_figures(training) | _estimate_figures(recipe, model, training), table)


def _from_files(recipe: Recipe, data: Path, options: Options, progress: Progress) -> Scored:
    files = TrainingFiles.read(recipe, data, options, progress)
    dataset, painted = files.dataset, files.painted

    def train_on(indices: Sequence[int]) -> Model:
        return train(recipe, files.training_set(indices), options.pixel_map)

    training = files.training_set(range(len(dataset)), progress)
    model = train(recipe, training, options.pixel_map)
    figures: Figures = {
        "samples": len(dataset),
        "columns": [*(["image", "mask"] if dataset.has_masks else ["image"]), *training.columns.names],
        **_band_figures(training),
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
    elif painted or (model.labels() and (files.inputs or training.columns.label)):
        figures |= {"products": model.about.tissues} | validate_all_steps(train_on, dataset, options.seed, progress)
    return Scored(model, figures, dataset)


def _band_figures(training: TrainingSet) -> Figures:
    inputs = training.inputs
    return {"bands": inputs.bands, "wavelengths_nm": inputs.wavelengths_nm} if inputs else {}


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
