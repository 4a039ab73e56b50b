"""Images from files and from arrays."""

from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike, NDArray

from inline.domain.quantities import checked_scale
from inline.errors import UserError
from inline.files import images
from inline.files.images import Image
from inline.files.images.arrays import image_of_array
from inline.files.images.read import with_wavelengths
from inline.scripting.arguments import File, numbers, optional_numbers, path_of
from models.color.colorimeter import colorimeter
from models.core.errors import ModelError

__all__ = ["Image", "Source", "cielab", "image_of", "name_of", "read_image", "write_image"]

Source = File | Image | NDArray[np.generic]


def read_image(source: Source, wavelengths: ArrayLike | None = None, mm_per_px: float | None = None) -> Image:
    """Read a file, a folder with a file for each band, or an array with its bands first or last.

    `wavelengths`, in nanometres, and `mm_per_px` are for a source that states none.
    """
    image = image_of(source, optional_numbers("wavelengths", wavelengths))
    return replace(image, mm_per_px=image.mm_per_px or checked_scale(mm_per_px))


def write_image(path: File, source: Source) -> None:
    """Write a TIFF that keeps the wavelengths and the scale."""
    images.write_image(images.checked_tiff_name(path_of(path)), image_of(source))


def cielab(spectra: ArrayLike, wavelengths: ArrayLike) -> tuple[NDArray[np.float64], float]:
    """L*, a* and b* (..., 3) of reflectance from 0 to 1 (..., band), and the mean ΔE to expect of these bands."""
    values, wavelengths_nm = np.atleast_1d(np.asarray(spectra, float)), numbers("wavelengths", wavelengths)
    if values.shape[-1] != len(wavelengths_nm):
        raise UserError(
            f"The spectra have the shape {values.shape}, but {len(wavelengths_nm)} wavelengths were given. "
            "Put the bands on the last axis."
        )
    try:
        meter = colorimeter(wavelengths_nm)
        return meter.lab(values), meter.delta_e
    except ModelError as error:
        raise UserError(f"{str(error).capitalize()}.") from None


def image_of(source: Source, wavelengths_nm: tuple[float, ...] | None = None, likely_bands: int | None = None) -> Image:
    """`likely_bands` tells which axis of an array holds the bands, where no wavelengths do."""
    if isinstance(source, np.ndarray):
        image = image_of_array(name_of(source), source, len(wavelengths_nm) if wavelengths_nm else likely_bands)
    elif isinstance(source, Image):
        image = source
    else:
        return images.read_image(path_of(source), wavelengths_nm)
    return with_wavelengths(name_of(source), image, wavelengths_nm) if wavelengths_nm else image


def name_of(source: Source) -> str:
    """For messages."""
    if isinstance(source, np.ndarray):
        return "The array"
    return "The image" if isinstance(source, Image) else str(path_of(source))
