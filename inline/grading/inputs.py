"""Turns an image into the cube that a model was trained on, or says why it cannot."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from calibration.calibration import Calibration
from calibration.errors import CalibrationError
from inline.errors import UserError
from inline.files.images import Image, select_bands
from inline.files.reading import listing
from models.model import Inputs
from models.som import Floats

_VALUES = {"counts": "integer counts", "reflectance": "float reflectance"}


@dataclass(frozen=True)
class Cube:
    data: Floats  # (band, y, x); NaN where invalid
    wavelengths_nm: tuple[float, ...] | None
    mm_per_px: float | None
    values: Literal["counts", "reflectance"]

    def as_image(self) -> Image:
        return Image(self.data, self.wavelengths_nm, self.mm_per_px)

    def with_bands(self, wavelengths_nm: tuple[float, ...]) -> "Cube":
        if wavelengths_nm == self.wavelengths_nm:
            return self
        picked = select_bands(self.as_image(), wavelengths_nm)
        return replace(self, data=picked.data, wavelengths_nm=picked.wavelengths_nm)


def cube_of(image: Image, calibration: Calibration | None = None) -> Cube:
    """With a calibration the image is a raw capture; without, it is a cube already."""
    if calibration is not None:
        return _rectified(image, calibration)
    data = image.data.astype(np.float32)
    counts = image.data.dtype.kind in "iu"
    data[image.data == np.iinfo(image.data.dtype).max if counts else np.isinf(data)] = np.nan  # saturated
    return Cube(data, image.wavelengths_nm, image.mm_per_px, "counts" if counts else "reflectance")


def _rectified(image: Image, calibration: Calibration) -> Cube:
    wanted = calibration.wavelengths_nm
    if image.mm_per_px:
        raise UserError("The image is rectified already. Leave out --calibration.")
    if wanted and image.wavelengths_nm and wanted != image.wavelengths_nm:
        image = select_bands(image, wanted)
    try:
        data = calibration.rectifier.rectify(image.data)
    except CalibrationError as error:
        raise UserError(f"The image does not fit: {error}.") from None
    values: Literal["counts", "reflectance"] = "reflectance" if calibration.references else "counts"
    return Cube(data, wanted or image.wavelengths_nm, calibration.geometry.grid.mm_per_px, values)


def conform(cube: Cube, inputs: Inputs) -> Cube:
    """The model's own bands of the cube. Errors do not name the file."""
    if cube.values != inputs.values:
        mend = "Give its --calibration." if cube.values == "counts" else "Give the same kind, or train anew."
        raise UserError(f"The image holds {_VALUES[cube.values]}, but the model knows {_VALUES[inputs.values]}. {mend}")
    if inputs.mm_per_px and not cube.mm_per_px:
        raise UserError(
            "The model measures in millimetres, but the image has no scale. "
            "Give a cube from `inline rectify`, or a raw capture with --calibration."
        )
    if cube.wavelengths_nm is None and len(cube.data) == len(inputs.picked_from_nm or ()):
        cube = replace(cube, wavelengths_nm=inputs.picked_from_nm)
    if inputs.wavelengths_nm and cube.wavelengths_nm:
        return cube.with_bands(inputs.wavelengths_nm)
    if len(cube.data) != inputs.bands:
        named = f" ({listing(inputs.wavelengths_nm)} nm)" if inputs.wavelengths_nm else ""
        mend = "Name the image's with --wavelengths." if named else "Give an image with the same bands."
        raise UserError(f"The image has {len(cube.data)} bands, but the model has {inputs.bands}{named}. {mend}")
    return cube
