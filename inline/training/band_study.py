"""Reads spectra from cubes or a table, and picks the few bands that are worth buying."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from inline.domain.names import listing
from inline.errors import UserError
from inline.files.feature_tables import is_feature_table
from inline.files.training_folders import read_training_folder
from inline.grading.cube import Cube
from inline.reports.bands import BandStudy
from inline.training.class_spectra import mean_spectrum, painted_spectra
from inline.training.dataset import Dataset
from inline.training.training_data import Options
from models.bands.filters import Filters
from models.bands.selection import MOST_BANDS, select_bands
from models.bands.spectra import Spectra
from models.core.errors import ModelError
from models.core.training_set import FeatureRows, Progress, TrainingSet, TruthColumns
from models.estimation.examples import MOST_EXAMPLES, Examples
from models.estimation.settings import EstimateSettings
from models.estimation.step import examples_for, target_of

PIXELS_A_CLASS = 1000  # from each image
WIDTHS_NM = (0.1, 500)
USUAL_BACKGROUNDS = ("background", "belt", "box", "dish")


def study_bands(
    data: Path, count: int, width_nm: float, options: Options, progress: Progress, between_nm: Sequence[float] | None
) -> BandStudy:
    if not 1 <= count <= MOST_BANDS:
        raise UserError(f"--count {count} is not possible. Ask for 1 to {MOST_BANDS} bands.")
    if not WIDTHS_NM[0] <= width_nm <= WIDTHS_NM[1]:
        raise UserError(f"--width-nm {width_nm:g} is no filter's width. Give it in nanometres, such as 10.")
    if between_nm is not None and len(between_nm) != 2:
        raise UserError("--between takes the two ends of a range. Write it like 450,900.")
    try:
        read = _from_table(data, options) if is_feature_table(data) else _from_images(data, options, progress)
        spectra = read.in_rising_order()
        filters = Filters.over(np.array(spectra.wavelengths_nm), width_nm, *sorted(between_nm or ()))
        selection = select_bands(spectra, filters, count, options.seed, progress)
    except ModelError as error:
        raise UserError(f"{data}: {error}.") from None
    return BandStudy(spectra, width_nm, selection)


def _from_table(data: Path, options: Options) -> Spectra:
    table = options.table(data, spectrum_only=True)
    assert table.spectra
    return _a_row_each(table.rows, table.truths.columns, table.spectra.wavelengths_nm or (), table.left_out)


def _from_images(data: Path, options: Options, progress: Progress) -> Spectra:
    """The painted classes are told apart, unless the samples have a value, or --target names what to learn."""
    if options.features:
        raise UserError(f"--features picks columns of a table, and {data} lists images. Leave it out.")
    folder = read_training_folder(data, target=options.target, group=options.group)
    dataset = Dataset(data, folder, options.reader("cube"))
    inputs = dataset.inputs(None, exact_scale=False)
    if inputs is None or inputs.wavelengths_nm is None:
        raise UserError(f"{folder.samples[0].image} does not state its wavelengths. Give them with --wavelengths.")
    wavelengths_nm = inputs.wavelengths_nm
    inputs = replace(inputs, mm_per_px=None)  # a spectrum is the same at any scale
    learns_pixels = dataset.has_masks and not (options.target or folder.truths.columns.value)
    indices = [index for index, sample in enumerate(folder.samples) if sample.mask or not learns_pixels]
    cubes = ((index, dataset.cube(index, inputs)) for index in progress(indices, "Reading"))
    if learns_pixels:
        most = min(PIXELS_A_CLASS, MOST_EXAMPLES // (len(indices) * len(dataset.colors)))
        return _painted_pixels(dataset, cubes, most, wavelengths_nm)

    means = np.array([_of_the_product(dataset, index, cube) for index, cube in cubes])
    names = [f"{nm:g} nm" for nm in wavelengths_nm]
    rows = FeatureRows([dataset.name(index) for index in indices], folder.truths.rows, names, means)
    return _a_row_each(rows, folder.truths.columns, wavelengths_nm, [])


def _a_row_each(
    rows: FeatureRows, columns: TruthColumns, wavelengths_nm: tuple[float, ...], left_out: list[str]
) -> Spectra:
    training, settings = TrainingSet(columns=columns, ready_features=rows), EstimateSettings()
    examples, _ = examples_for(settings, training)
    target, _ = target_of(settings, training)
    if not columns.group:
        return Spectra(examples, wavelengths_nm, target, left_out)
    examples = replace(examples, grouped_by=f"rows with the same `{columns.group}`")
    return Spectra(examples, wavelengths_nm, target, left_out, group_names=examples.groups)


def _painted_pixels(
    dataset: Dataset, cubes: Iterator[tuple[int, Cube]], most: int, wavelengths_nm: tuple[float, ...]
) -> Spectra:
    blocks, classes, groups = [], [], []
    for index, cube in cubes:
        mask = dataset.mask(index, cube)
        assert mask is not None
        for name, own in painted_spectra(cube.data, mask, list(dataset.colors), most).items():
            blocks.append(own)
            classes += len(own) * [name]
            groups += len(own) * [dataset.folder.truths.rows[index].group or dataset.name(index)]
    if len(set(classes)) < 2:
        raise UserError(
            f"{dataset.path}: the masks show {listing(sorted(set(classes))) or 'no class'}, and it takes two classes "
            "to choose bands. Check that classes.csv lists the colours used."
        )
    column = dataset.folder.truths.columns.group
    grouped_by = f"images with the same `{column}`" if column else "the pixels of each image"
    names = [f"{nm:g} nm" for nm in wavelengths_nm]
    examples = Examples(names, np.vstack(blocks).astype(np.float64), classes, groups, grouped_by=grouped_by)
    return Spectra(examples, wavelengths_nm, None, [], dataset.display_colors, _not_product(dataset), groups)


def _of_the_product(dataset: Dataset, index: int, cube: Cube) -> np.ndarray:
    """The mean spectrum of what is painted as product or, without masks, of the whole image."""
    product = np.full(cube.data.shape[1:], True)
    if dataset.has_masks:
        if (mask := dataset.mask(index, cube)) is None:
            raise UserError(f"{dataset.name(index)} has no mask, unlike other samples. Give all a mask, or none.")
        others = _not_product(dataset)
        product = np.isin(mask, [place for place, name in enumerate(dataset.colors) if name not in others])
    spectrum = mean_spectrum(cube.data, product)
    if np.isnan(spectrum).any():
        raise UserError(f"{dataset.name(index)} has no valid pixel of the product in some band. Check it and its mask.")
    return spectrum


def _not_product(dataset: Dataset) -> list[str]:
    """There is no recipe to say which classes are backgrounds, so those without a role go by their names."""
    roles = dict.fromkeys(USUAL_BACKGROUNDS, "background") | dict(dataset.stated_roles)
    return [name for name in dataset.colors if roles.get(name, "product") != "product"]
