"""An image in memory, and the rules that hold for it in every format."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from inline.errors import UserError
from inline.files.images.orientation import UPRIGHT

MAX_BANDS = 2048
MAX_PIXELS = 80_000_000
MAX_BYTES = 2 * 2**30
LIMITS = f"{MAX_BANDS} bands, {MAX_PIXELS // 10**6} megapixels a band and {MAX_BYTES // 2**30} GiB in all"

_NUMBER = r"\d+(?:\.\d+)?"

# The ranges in which a number without a unit is taken for a wavelength.
_LEAST_NM_IN_A_HEADER = 100
_MOST_UM_IN_A_HEADER = 20
_LEAST_NM_IN_A_NAME = 200
_MOST_NM_IN_A_NAME = 2600


@dataclass(frozen=True)
class Image:
    data: np.ndarray  # (band, y, x), the file's own dtype in native byte order
    wavelengths_nm: tuple[float, ...] | None = None
    mm_per_px: float | None = None
    orientation: int = UPRIGHT  # a TIFF's pixels stay as they are stored, which is how a calibration knows them
    white: float = 1.0  # of reflectance: the value that stands for 100 %
    first_column: int | None = None  # of a cropped line scan: where its left edge lay on the sensor

    def __repr__(self) -> str:
        """Without the pixels, which would fill a notebook."""
        bands, rows, columns = self.data.shape
        span = f" from {min(self.wavelengths_nm):g} to {max(self.wavelengths_nm):g} nm" if self.wavelengths_nm else ""
        scale = f", {self.mm_per_px:.4g} mm per pixel" if self.mm_per_px else ""
        return f"<Image of {columns} x {rows} pixels of {self.data.dtype} in {bands} bands{span}{scale}>"


def check_size(path: Path | str, bands: int, height: int, width: int, dtype: np.dtype) -> None:
    """Refuse an image by what its header says, before memory is spent on it."""
    size = f"{width} x {height} pixels in {bands} bands"
    if dtype.kind not in "buif":
        raise UserError(f"{path} holds {dtype.name} values. Save it as integers or real numbers.")
    if min(bands, height, width) < 1:
        raise UserError(f"{path} holds no image: it has {size}. Export it again.")
    pixels = height * width
    if bands > MAX_BANDS or pixels > MAX_PIXELS or bands * pixels * dtype.itemsize > MAX_BYTES:
        raise UserError(f"{path} is too large: {size}, and the limits are {LIMITS}. Crop it or drop bands.")


def in_nanometres(values: Sequence[float], unit: str = "") -> tuple[float, ...] | None:
    """Wavelengths in nm, or None if the values are band numbers or wave numbers. A missing unit is guessed."""
    unit = unit.strip().lower()
    if not values or not all(0 < value < np.inf for value in values):
        return None
    if unit in ("", "unknown", "<unspecified>"):
        unit = _guessed_unit(values)
    if re.match(r"nm|nano", unit):
        return tuple(float(value) for value in values)
    if re.match(r"[^a-z]+m$|um|micro", unit):  # The micro sign comes in several encodings.
        return tuple(round(value * 1000, 6) for value in values)
    return None


def _guessed_unit(values: Sequence[float]) -> str:
    """Blank if the values could be band numbers."""
    if min(values) >= _LEAST_NM_IN_A_HEADER:
        return "nm"
    has_fractions = any(value % 1 for value in values)
    return "um" if has_fractions and max(values) < _MOST_UM_IN_A_HEADER else ""


def could_be_wavelengths(numbers_in_names: Sequence[float]) -> bool:
    return min(numbers_in_names) >= _LEAST_NM_IN_A_NAME and max(numbers_in_names) <= _MOST_NM_IN_A_NAME


def stated_wavelength(name: str) -> float | None:
    """The number before "nm" in a name."""
    match = re.search(r"(\d+(?:\.\d+|,\d\d?)?)[ _-]?nm(?![a-z])", name, re.IGNORECASE)
    return float(match[1].replace(",", ".")) if match else None


def wavelengths_in(names: Sequence[str]) -> tuple[float, ...] | None:
    """One wavelength from each band's name: `470nm`, or the one bare number that can be nothing else."""
    stated = [nm for name in names if (nm := stated_wavelength(name))]
    if stated:
        return tuple(stated) if len(stated) == len(names) else None
    candidates = []
    numbers_by_name = [re.findall(_NUMBER, name) for name in names]
    for numbers in zip(*numbers_by_name, strict=False):  # the first number of every name, then the second, ...
        values = tuple(map(float, numbers))
        steps = np.diff(sorted(values))
        is_counter = any(number.startswith("0") for number in numbers) or 1 in steps
        all_differ = len(values) > 1 and steps.all()
        if all_differ and could_be_wavelengths(values) and not is_counter:
            candidates.append(values)
    return candidates[0] if len(candidates) == 1 else None
