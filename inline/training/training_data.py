"""What a recipe is trained on, read from a folder or a table."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np

from calibration.calibration import AnyCalibration
from inline.errors import UserError
from inline.files.feature_tables import FeatureTable, read_features
from inline.files.images.resampling import SAME_BAND_NM
from inline.files.training_folders import read_training_folder
from inline.grading.parts import KINDS, PartReader
from inline.grading.workers import in_parallel
from inline.training.dataset import Dataset, PaintedExamples
from models.color.step import Color
from models.core.describer import Describer
from models.core.finder import Finder
from models.core.model import Model
from models.core.painting import Painting
from models.core.recipe import Recipe
from models.core.roles import roles_of
from models.core.sources import Inputs, SourceKind
from models.core.step import MaskStep
from models.core.training_set import Progress, TrainingSet, quietly
from models.objects.agar import CheckAgar
from models.volumes.dissect import Dissect
from models.volumes.histogram import HounsfieldHistogram

# They never learn a value, or the class of an object.
BLIND_TO_TRUTHS = (MaskStep, Finder, Describer, CheckAgar, Color, Dissect, HounsfieldHistogram)


@dataclass(frozen=True)
class Options:
    calibration: AnyCalibration | None = None
    wavelengths_nm: tuple[float, ...] | None = None
    bands_nm: tuple[float, ...] | None = None
    target: str | None = None
    features: str | None = None
    group: str | None = None
    pixel_map: Model | None = None  # whose steps that learn from masks are taken over
    seed: int = 0
    mm_per_px: float | None = None

    def reader(self, kind: SourceKind) -> PartReader:
        return PartReader(kind, self.calibration, self.wavelengths_nm, self.mm_per_px)

    def table(self, data: Path, numeric: bool = True, spectrum_only: bool = False) -> FeatureTable:
        for option, value in (("--calibration", self.calibration), ("--mm-per-px", self.mm_per_px)):
            if value:
                raise UserError(f"{option} is for images, and {data} is a table. Leave it out.")
        return read_features(
            data,
            features=self.features,
            target=self.target,
            group=self.group,
            numeric=numeric,
            wavelengths_nm=self.wavelengths_nm,
            bands_nm=self.bands_nm,
            spectrum_only=spectrum_only,
        )


@dataclass(frozen=True)
class TrainingFiles:
    recipe: Recipe
    options: Options
    dataset: Dataset
    inputs: Inputs | None
    painted: PaintedExamples | None

    @classmethod
    def read(cls, recipe: Recipe, data: Path, options: Options, progress: Progress) -> Self:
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
        dataset = Dataset(data, folder, options.reader(recipe.reads))
        inputs = dataset.inputs(options.bands_nm, exact_scale=recipe.needs_scale)
        if options.pixel_map:
            _check_pixel_map(recipe, inputs, options.pixel_map)
        painted = _read_painted(recipe, dataset, inputs, progress) if inputs and not options.pixel_map else None
        return cls(recipe, options, dataset, inputs, painted)

    def training_set(self, indices: Sequence[int], progress: Progress = quietly) -> TrainingSet:
        dataset, masks = self.dataset, None
        if self.painted:
            examples = [self.painted.by_sample[index] for index in indices if index in self.painted.by_sample]
            masks = Painting.of(examples, dataset.colors, roles_of(dataset.colors, dataset.stated_roles, self.recipe))
        samples = dataset.samples(self.inputs)
        return TrainingSet(
            self.inputs,
            [samples[index] for index in indices],
            dataset.folder.truths.columns,
            masks,
            kind=self.recipe.reads,
            seed=self.options.seed,
            progress=progress,
            map_samples=in_parallel,
        )


def read_training_table(
    recipe: Recipe, data: Path, options: Options, progress: Progress
) -> tuple[FeatureTable, TrainingSet]:
    if "estimate" not in recipe.steps:
        raise UserError(
            f"The recipe '{recipe.name}' learns from {KINDS[recipe.reads]}, and {data} has no column `image`."
        )
    table = options.table(data, numeric=_may_learn_values(recipe))
    inputs = table.spectra if _can_read_spectra(recipe, options) else None
    if options.pixel_map:
        if inputs is None:
            raise UserError(f"--pixel-map is for images, and this model of {data} would read none. Leave it out.")
        inputs = replace(_check_pixel_map(recipe, inputs, options.pixel_map), exact_bands=True)
    columns = table.truths.columns
    return table, TrainingSet(inputs, columns=columns, ready_features=table.rows, seed=options.seed, progress=progress)


def _can_read_spectra(recipe: Recipe, options: Options) -> bool:
    """A model of a table may read cubes only if it then lacks no step that could have doubted one."""
    return recipe.reads == "cube" and all(
        step.kind.works_on_features_alone()
        or issubclass(step.kind, Describer)
        or step.does_without_masks
        or (options.pixel_map and issubclass(step.kind, MaskStep))
        for step in recipe.steps.values()
    )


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


def _check_pixel_map(recipe: Recipe, inputs: Inputs | None, other: Model) -> Inputs:
    """Gives the cubes that the other model reads."""
    theirs = other.about.inputs
    has_more_to_learn = any(not issubclass(step.kind, MaskStep | Color) for step in recipe.steps.values())
    if not (inputs and theirs and other.about.classes and recipe.gives("pixels") and has_more_to_learn):
        raise UserError(
            "--pixel-map takes a model with the step `sort_pixels`, for a recipe with it and something more to train."
        )
    if not _are_alike(inputs, theirs):
        raise UserError("The model of --pixel-map knows other bands or values than these samples have.")
    return theirs


def _are_alike(own: Inputs, theirs: Inputs) -> bool:
    if own.values:
        return (theirs.bands, theirs.wavelengths_nm, theirs.values) == (own.bands, own.wavelengths_nm, own.values)
    # A table may not state its wavelengths, or may round them.
    if own.bands != theirs.bands or not (own.wavelengths_nm and theirs.wavelengths_nm):
        return own.bands == theirs.bands
    return bool(np.abs(np.subtract(own.wavelengths_nm, theirs.wavelengths_nm)).max() <= SAME_BAND_NM)
