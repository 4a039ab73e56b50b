"""A table with each sample's features, and the mean spectrum of its product and of each class in it."""

import math
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from inline.domain.quantities import without_interval_ends
from inline.errors import UserError
from inline.files.bundles import read_model
from inline.files.feature_tables import is_feature_table
from inline.files.reading import naming
from inline.files.recipes import read_recipe
from inline.files.tables import write_table
from inline.files.training_folders import read_training_folder
from inline.grading.cube import Cube
from inline.grading.measure import measure
from inline.training.class_spectra import mean_spectrum
from inline.training.dataset import Dataset
from inline.training.inspector import names_a_recipe
from inline.training.training_data import Options, TrainingFiles
from models.core.findings import Findings, measurement_name
from models.core.model import Model
from models.core.recipe import Recipe
from models.core.training import train
from models.core.training_set import Progress
from models.pixels.class_map import class_map, product_mask

Row = dict[str, str | float]  # without the cells that have no value


def model_or_recipe(path: Path) -> Model | Recipe:
    return read_recipe(str(path)) if names_a_recipe(path) else read_model(path).content


def feature_rows(describer: Model | Recipe, data: Path, options: Options, progress: Progress) -> list[Row]:
    if is_feature_table(data):
        raise UserError(f"{data} is a table of features already. Give images, or a table with a column `image`.")
    if isinstance(describer, Recipe):
        model, dataset = _without_its_estimate(describer, data, options, progress)
    elif options.bands_nm or options.pixel_map:
        raise UserError("A model has its own bands and pixel map. Leave out --bands and --pixel-map, or give a recipe.")
    else:
        model = describer
        dataset = Dataset(
            data, read_training_folder(data, kind=model.reads, numeric=False), options.reader(model.reads)
        )
    return [_row(model.describing(), dataset, index) for index in progress(range(len(dataset)), "Describing")]


def write_rows(path: Path, rows: list[Row]) -> None:
    columns = list(dict.fromkeys(name for row in rows for name in row))
    cells = ([_text(row.get(name, "")) for name in columns] for row in rows)
    write_table(path, columns, cells)


def _text(cell: str | float) -> str:
    return cell if isinstance(cell, str) else f"{cell:.8g}"


def _without_its_estimate(recipe: Recipe, data: Path, options: Options, progress: Progress) -> tuple[Model, Dataset]:
    """The steps before it may have to learn from the samples, such as from their masks."""
    steps = {name: step for name, step in recipe.steps.items() if "features" not in step.kind.needs + step.kind.uses}
    with naming(data):
        files = TrainingFiles.read(recipe, data, options, progress)
        training = files.training_set(range(len(files.dataset)), progress)
        model = train(replace(recipe, steps=steps), training, options.pixel_map, keep_idle_steps=True)
    return model, files.dataset


def _row(model: Model, dataset: Dataset, index: int) -> Row:
    sample, part = dataset.folder.samples[index], dataset.part(index)
    with naming(sample.image):
        measured = measure(part, [model])
    findings = measured.findings[0]
    numbers = without_interval_ends(measured.measurements) | findings.features
    if isinstance(part, Cube):
        part = part.named_as(model.about.inputs)
        numbers |= dict(_spectra(part, findings, model, dataset, index))

    label = dataset.folder.truths.rows[index].label
    known: Row = {"label": label} if label else {}
    row: Row = {"source": dataset.name(index)} | known | sample.cells
    row["manual"] = measured.doubts[0].reason if measured.doubts else ""
    for name, value in numbers.items():
        if math.isfinite(value):
            row[f"measured_{name}" if name in row else name] = value
    return row


def _spectra(cube: Cube, findings: Findings, model: Model, dataset: Dataset, index: int) -> Iterator[tuple[str, float]]:
    """A class's pixels are the painted ones or, in a sample without a mask, those that the model gives it."""
    bands = [f"{nm:g}nm" for nm in cube.wavelengths_nm or ()] or [f"b{band + 1}" for band in range(len(cube.data))]
    masks: dict[str, NDArray[np.bool_]] = {}
    if (painted := dataset.mask(index, cube)) is not None:
        masks = {name: painted == place for place, name in enumerate(dataset.colors)}
    elif findings.pixels:
        classes = class_map(findings.cube, findings.pixels)
        masks = {name: classes == place for place, name in enumerate(model.about.classes)}

    yield from zip(bands, mean_spectrum(cube.data, product_mask(findings)).tolist(), strict=True)
    for name, mask in masks.items():
        columns = [f"{measurement_name(name, '')}_{band}" for band in bands]
        yield from zip(columns, mean_spectrum(cube.data, mask).tolist(), strict=True)
