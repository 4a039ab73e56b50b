"""Turns an image into the cube that a model was trained on, or says why it cannot."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from calibration.alignment import Alignment
from calibration.calibration import AnyCalibration, Calibration
from calibration.errors import CalibrationError
from calibration.flat_field import FlatField
from calibration.height_map import HeightMap
from calibration.ranges import check_capture
from calibration.rectifier import CubeView
from inline.domain.names import listing
from inline.domain.reasons import Reason
from inline.errors import UserError
from inline.files.images import Image, read_image, select_bands
from inline.files.images.orientation import UPRIGHT
from inline.files.images.resampling import resampled
from inline.files.reading import naming
from inline.grading.workers import in_parallel
from models.core.arrays import Floats
from models.core.findings import Doubt, Map
from models.core.sources import Inputs, Planes

SCALE_TOLERANCE = 0.02

Values = Literal["counts", "reflectance"]
_VALUES = {"counts": "integer counts", "reflectance": "float reflectance"}


@dataclass(frozen=True)
class Cube:
    planes: Planes  # (band, y, x); NaN where invalid
    wavelengths_nm: tuple[float, ...] | None
    mm_per_px: float | None
    values: Values
    heights: HeightMap | None = None  # where the cameras can find them
    doubts: tuple[Doubt, ...] = ()
    apart_px: float = 0.0  # how far the bands still lie from each other, where that could be measured
    orientation: int = UPRIGHT  # of its file, for its mask to follow

    @cached_property
    def data(self) -> Floats:
        return self.planes[:, :, :]

    def in_memory(self, map_tiles: Map) -> "Cube":
        """The same cube, with all of it rectified once and for all."""
        return replace(self, planes=self.planes.whole(map_tiles)) if isinstance(self.planes, CubeView) else self

    def as_image(self) -> Image:
        return Image(self.data, self.wavelengths_nm, self.mm_per_px)

    def with_scale(self, mm_per_px: float | None) -> "Cube":
        """A cube that has a scale keeps its own."""
        return self if self.mm_per_px else replace(self, mm_per_px=mm_per_px)

    def named_as(self, inputs: Inputs | None) -> "Cube":
        """A cube that states no wavelengths is taken to have those of a model's training files, or the model's own."""
        if self.wavelengths_nm or inputs is None:
            return self
        fitting = [
            nm for nm in (inputs.picked_from_nm, inputs.wavelengths_nm) if nm and len(nm) == self.planes.shape[0]
        ]
        return replace(self, wavelengths_nm=fitting[0]) if fitting else self

    def with_bands(self, wavelengths_nm: tuple[float, ...], exactly: bool = False) -> "Cube":
        if wavelengths_nm == self.wavelengths_nm:
            return self
        picked = (resampled if exactly else select_bands)(self.as_image(), wavelengths_nm)
        return replace(self, planes=picked.data, wavelengths_nm=picked.wavelengths_nm)


def read_cube(
    path: Path,
    calibration: AnyCalibration | None,
    wavelengths_nm: tuple[float, ...] | None = None,
    map_tiles: Map = in_parallel,
    mm_per_px: float | None = None,
) -> Cube:
    """`wavelengths_nm` and `mm_per_px` are for a file that states none."""
    with naming(path):
        return cube_of(read_image(path, wavelengths_nm), calibration, map_tiles).with_scale(mm_per_px)


def cube_of(image: Image, calibration: AnyCalibration | None = None, map_tiles: Map = in_parallel) -> Cube:
    """With a calibration the image is a raw capture; without, it is a cube already."""
    if calibration is not None:
        try:
            return _from_capture(image, calibration, map_tiles)
        except CalibrationError as error:
            raise UserError(f"The image does not fit: {error}.") from None
    data = image.data.astype(np.float32)
    counts = image.data.dtype.kind in "iu"
    saturated = image.data == np.iinfo(image.data.dtype).max if counts else np.isinf(data)
    data[saturated] = np.nan
    if image.white != 1:
        data /= image.white
    values: Values = "counts" if counts else "reflectance"
    return Cube(data, image.wavelengths_nm, image.mm_per_px, values, orientation=image.orientation)


def _from_capture(image: Image, calibration: AnyCalibration, map_tiles: Map) -> Cube:
    """A station's cameras are held to their calibration by their settings. A file has only its counts to go by."""
    wanted = calibration.wavelengths_nm
    if image.mm_per_px and image.data.dtype.kind == "f":
        raise UserError("The image is rectified already. Leave out --calibration.")
    if wanted and image.wavelengths_nm and wanted != image.wavelengths_nm:
        image = select_bands(image, wanted)
    if isinstance(calibration, FlatField):
        return _flat_fielded(image, calibration)
    if (references := calibration.references) and image.data.shape == references.dark.shape:
        check_capture(image.data, references.dark, references.saturated_at)
    return rectified(image.data, wanted or image.wavelengths_nm, calibration, map_tiles)


def _flat_fielded(image: Image, flat_field: FlatField) -> Cube:
    counts = flat_field.without_dropped_bands(image.data)
    columns = flat_field.columns_under(counts, image.first_column)
    dark = np.broadcast_to(flat_field.references.dark[..., columns], counts.shape)
    check_capture(counts, dark, flat_field.references.saturated_at)
    all_nm = flat_field.wavelengths_nm or image.wavelengths_nm or ()
    return Cube(
        flat_field.reflectance(counts, columns),
        tuple(nm for band, nm in enumerate(all_nm) if band not in flat_field.dropped_bands) or None,
        flat_field.mm_per_px or image.mm_per_px,
        "reflectance",
        orientation=image.orientation,
    )


def rectified(
    frames: Sequence[NDArray[Any]] | NDArray[Any],
    wavelengths_nm: tuple[float, ...] | None,
    calibration: Calibration,
    map_tiles: Map = in_parallel,
) -> Cube:
    try:
        calibration.rectifier.check(frames)
    except CalibrationError as error:
        raise UserError(f"The image does not fit: {error}.") from None
    found = calibration.aligner.align(frames, map_tiles) if calibration.aligner else Alignment()
    return Cube(
        calibration.rectifier.view(frames, found.heights, found.travel_mm),
        wavelengths_nm,
        calibration.geometry.grid.mm_per_px,
        "reflectance" if calibration.references else "counts",
        found.heights,
        (Doubt(Reason.not_aligned, found.problem),) if found.problem else (),
        found.leftover_px or 0.0,
    )


def conform(cube: Cube, inputs: Inputs | None) -> Cube:
    """The model's own bands of the cube. Errors do not name the file."""
    if inputs is None:
        raise UserError(
            "The model was trained on a table of features, and reads no images. Give it such a table, "
            "or train the recipe `moisture` on the columns of a spectrum alone."
        )
    if inputs.values and cube.values != inputs.values:
        mend = "Give its --calibration." if cube.values == "counts" else "Give the same kind, or train anew."
        raise UserError(f"The image holds {_VALUES[cube.values]}, but the model knows {_VALUES[inputs.values]}. {mend}")
    if inputs.mm_per_px and not cube.mm_per_px:
        raise UserError(
            "The model measures in millimetres, but the image has no scale. "
            "Give it with --mm-per-px, or give a cube from `inline rectify`, or a raw capture with --calibration."
        )
    if inputs.exact_scale and inputs.mm_per_px and abs((cube.mm_per_px or 0) / inputs.mm_per_px - 1) > SCALE_TOLERANCE:
        raise UserError(
            f"The image has {cube.mm_per_px:.4g} mm per pixel, but the model knows {inputs.mm_per_px:.4g}. "
            f"Photograph at that scale, or calibrate with --mm-per-px {inputs.mm_per_px:.4g}, or train anew."
        )
    cube = cube.named_as(inputs)
    if inputs.wavelengths_nm and cube.wavelengths_nm:
        return cube.with_bands(inputs.wavelengths_nm, inputs.exact_bands)
    cube = _grey_in_either_form(cube, inputs)
    if cube.planes.shape[0] != inputs.bands:
        named = f" ({listing(inputs.wavelengths_nm)} nm)" if inputs.wavelengths_nm else ""
        mend = "Name the image's with --wavelengths." if named else "Give an image with the same bands."
        raise UserError(f"The image has {cube.planes.shape[0]} bands, but the model has {inputs.bands}{named}. {mend}")
    return cube


def _grey_in_either_form(cube: Cube, inputs: Inputs) -> Cube:
    """A grey picture is the same picture in a colour file, where its three bands are equal."""
    if cube.wavelengths_nm or inputs.wavelengths_nm or {cube.planes.shape[0], inputs.bands} != {1, 3}:
        return cube
    grey = cube.data[:1]
    if not all(np.array_equal(band, grey[0], equal_nan=True) for band in cube.data):
        return cube
    return replace(cube, planes=np.repeat(grey, inputs.bands, axis=0))
