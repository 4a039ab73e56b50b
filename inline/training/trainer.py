"""Trains a recipe on a folder or a table, and says how well it does on what it has not seen."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from calibration.calibration import Calibration
from inline.errors import UserError
from inline.files.feature_tables import Truths, is_feature_table, read_features
from inline.files.training_folders import read_training_folder
from inline.grading.workers import in_parallel
from inline.training.dataset import Dataset, Progress
from inline.training.scoring import Score, summary
from inline.training.validation import PixelTraining
from models.core.describer import UnmeasurableError
from models.core.errors import ModelError
from models.core.model import Description, Inputs, Model
from models.core.recipe import Recipe
from models.estimation.estimator import Examples, fit, validate
from models.estimation.separation import separation

Report = dict[str, Any]


@dataclass(frozen=True)
class Options:
    calibration: Calibration | None = None
    wavelengths_nm: tuple[float, ...] | None = None
    bands_nm: tuple[float, ...] | None = None
    target: str | None = None
    features: str | None = None
    group: str | None = None
    pixel_map: Model | None = None  # whose sorting of pixels is taken over
    seed: int = 0


@dataclass(frozen=True)
class _Rows:
    sources: list[str]
    names: list[str]
    values: np.typing.NDArray[np.float64]
    truths: Truths


def train_recipe(recipe: Recipe, data: Path, options: Options, progress: Progress) -> tuple[Model, Report]:
    numeric = bool(recipe.estimate and recipe.estimate.regression)
    try:
        if is_feature_table(data):
            model, report = _from_table(recipe, data, options, numeric, progress)
        elif options.features:
            raise UserError(f"--features picks columns of a table, and {data} lists images. Leave it out.")
        else:
            folder = read_training_folder(data, target=options.target, group=options.group, numeric=numeric)
            dataset = Dataset(data, folder, options.calibration, options.wavelengths_nm)
            model, report = _from_images(recipe, dataset, options, progress)
    except ModelError as error:
        raise UserError(f"{data}: {str(error).rstrip('.')}.") from None
    return model, {"recipe": recipe.name, "measurements": model.measurement_names()} | report


def _from_table(
    recipe: Recipe, data: Path, options: Options, numeric: bool, progress: Progress
) -> tuple[Model, Report]:
    if recipe.estimate is None:
        raise UserError(f"The recipe '{recipe.name}' learns from images, and {data} has no column `image`.")
    table = read_features(data, features=options.features, target=options.target, group=options.group, numeric=numeric)
    rows = _Rows([f"{data}:{line}" for line in table.table.lines], table.names, table.values, table.truths)
    model, report = _estimate(recipe, Model(Description(recipe.name, recipe.text, None), {}), rows, options, progress)
    return model, {"columns": [*table.truths.columns, *table.names]} | report


def _from_images(recipe: Recipe, dataset: Dataset, options: Options, progress: Progress) -> tuple[Model, Report]:
    inputs = dataset.inputs(options.bands_nm)
    inputs = replace(inputs, exact_scale=any(each.needs_scale for each in recipe.describers.values()))
    has_masks = any(sample.mask for sample in dataset.folder.samples)
    report: Report = {
        "samples": len(dataset),
        "columns": ["image", *["mask"] * has_masks, *dataset.folder.truths.columns],
        "bands": inputs.bands,
        "wavelengths_nm": inputs.wavelengths_nm,
    }
    if options.pixel_map:
        model = _with_pixel_map(recipe, inputs, options.pixel_map)
    elif has_masks and "sort_pixels" in recipe.steps:
        pixels = PixelTraining.read(recipe, dataset, inputs, options.seed, progress)
        model = pixels.fit()
        report |= {"classes": model.about.painted, "unlabelled_pixels": pixels.unlabelled_pixels}
        if recipe.estimate is None:
            return model, report | {"products": model.about.tissues} | pixels.validate(progress)
    elif recipe.estimate is None and not recipe.finders:
        raise ModelError(
            f"the recipe '{recipe.name}' learns from painted pixels; add a `mask` column and a classes.csv"
        )
    else:
        model = Model(Description(recipe.name, recipe.text, inputs), {}, recipe.describers, finders=recipe.finders)
        if "sort_pixels" in recipe.steps:
            report["note"] = "without masks or --pixel-map, every pixel of an image counts, belt and dish too"
    if recipe.finders and (
        recipe.estimate is None or len({row.label for row in dataset.folder.truths.rows} - {None}) < 2
    ):
        return model, report | {
            "note": "with fewer than two labels, this model counts and sizes objects, and names none"
        }
    rows, left_out = _describe_all(model, dataset, progress)
    model, figures = _estimate(recipe, model, rows, options, progress)
    if model.labels() and left_out:  # a sample that cannot be measured is not labelled right
        validation, share = figures["validation"], len(rows.sources) / len(dataset)
        validation |= {
            "accuracy_pct": share * validation["accuracy_pct"],
            "manual_pct": 100 - share * (100 - validation["manual_pct"]),
        }
    return model, report | {"left_out": left_out} | figures


def _with_pixel_map(recipe: Recipe, inputs: Inputs, other: Model) -> Model:
    theirs = other.about.inputs
    if recipe.estimate is None or "sort_pixels" not in other.steps or "sort_pixels" not in recipe.steps or not theirs:
        raise UserError("--pixel-map takes a model with the step `sort_pixels`, for a recipe with it and [estimate].")
    if (theirs.bands, theirs.wavelengths_nm, theirs.values) != (inputs.bands, inputs.wavelengths_nm, inputs.values):
        raise UserError("The model of --pixel-map knows other bands or values than these images have.")
    about = replace(other.about, recipe_name=recipe.name, recipe=recipe.text, inputs=inputs, tissues={})
    sorter: Any = other.steps["sort_pixels"]
    return Model(about, {"sort_pixels": replace(sorter, settings=recipe.steps["sort_pixels"])}, recipe.describers)


def _describe_all(model: Model, dataset: Dataset, progress: Progress) -> tuple[_Rows, list[dict[str, str]]]:
    """Every feature of every sample, and the samples that a station would not measure."""
    kept: dict[int, dict[str, float]] = {}
    left_out = []
    for index in progress(range(len(dataset)), "Computing features"):
        cube, _ = dataset.read(index, model.about.inputs, with_mask=False)
        part = model.find(cube.planes, cube.mm_per_px, in_parallel, cube.heights)
        try:
            if doubts := [*cube.doubts, *part.doubts]:
                raise UnmeasurableError(doubts[0].reason)
            kept[index] = model.describe(part)
        except UnmeasurableError as error:
            left_out.append({"image": str(dataset.folder.samples[index].image), "why": str(error)})
    if len(kept) < len(dataset) / 2:
        raise ModelError(f"most images cannot be measured, such as {left_out[0]['image']}: {left_out[0]['why']}")
    names, truths = list(next(iter(kept.values()))), dataset.folder.truths
    values = np.array([[row[name] for name in names] for row in kept.values()])
    sources = [str(dataset.folder.samples[index].image) for index in kept]
    return _Rows(sources, names, values, replace(truths, rows=[truths.rows[index] for index in kept])), left_out


def _estimate(recipe: Recipe, model: Model, rows: _Rows, options: Options, progress: Progress) -> tuple[Model, Report]:
    settings, truths = recipe.estimate, rows.truths
    assert settings is not None
    can_classify = bool(settings.classification and truths.label_column)
    regress = bool(settings.regression and truths.value_column and (options.target or not can_classify))
    if not regress and not can_classify:
        needs = " or ".join(["`label`"] * bool(settings.classification) + ["`value`"] * bool(settings.regression))
        raise ModelError(
            f"there is nothing for '{recipe.name}' to learn; add a column {needs}, or name one with --target"
        )
    # A blank is a laboratory value that has not come back yet.
    known = [n for n, truth in enumerate(truths.rows) if (truth.value if regress else truth.label) is not None]
    chosen = [truths.rows[n] for n in known]
    targets: Any = np.array([each.value for each in chosen]) if regress else [each.label for each in chosen]
    examples = Examples(
        rows.names,
        rows.values[known],
        targets,
        [each.group or "" for each in chosen] if truths.group_column else None,
        [each.label or "" for each in chosen] if regress and truths.label_column else None,
        spectra=model.about.inputs is None,
    )
    estimator = fit(settings, examples, options.seed)
    held_out = validate(settings, examples, options.seed, progress)
    found = held_out.predictions
    scores = []
    for n, row in enumerate(known):
        manual = "unlike the training set" if found.unlike[n] else None
        if regress:
            value, low, high = (float(each[n]) for each in (found.value, found.low, found.high))
            scores.append(Score(rows.sources[row], float(targets[n]), value, manual, low, high))
        else:
            scores.append(Score(rows.sources[row], targets[n], str(found.label[n]), manual))
    about = replace(model.about, target=truths.value_column if regress else truths.label_column)
    return replace(model, about=about, estimator=estimator), {
        "samples": len(known),
        "without_target": len(truths.rows) - len(known) or None,
        "method": estimator.method,
        "feature_count": f"{len(estimator.features)} of {len(rows.names)}",
        "features": estimator.features,
        "contributions": dict(estimator.contributions[:10]),
        "comparison": estimator.comparison,
        "separation": separation(examples, estimator.features) if settings.separation and not regress else [],
        "validation": summary(scores) | held_out.figures,
    }
