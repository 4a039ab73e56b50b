"""An image in memory, and the rules that hold for it in every format."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from inline.errors import UserError

MAX_BANDS = 2048
MAX_PIXELS = 80_000_000
MAX_BYTES = 2 * 2**30
LIMITS = f"{MAX_BANDS} bands, {MAX_PIXELS // 10**6} megapixels a band and {MAX_BYTES // 2**30} GiB in all"

_NUMBER = r"\d+(?:\.\d+)?"


@dataclass(frozen=True)
class Image:
    data: np.ndarray  # (band, y, x), the file's own dtype in native byte order
    wavelengths_nm: tuple[float, ...] | None = None
    mm_per_px: float | None = None


def check_size(path: Path, bands: int, height: int, width: int, dtype: np.dtype) -> None:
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
    """Wavelengths in nm, or None for what are band numbers or wave numbers. Without a unit, size tells."""
    unit = unit.strip().lower()
    if not values or not all(0 < value < np.inf for value in values):
        return None
    if unit in ("", "unknown", "<unspecified>"):
        fractions = max(values) < 20 and any(value % 1 for value in values)
        unit = "nm" if min(values) >= 100 else "um" if fractions else ""
    if re.match(r"nm|nano", unit):
        return tuple(float(value) for value in values)
    if re.match(r"[^a-z]+m$|um|micro", unit):  # The micro sign comes in several encodings.
        return tuple(round(value * 1000, 6) for value in values)
    return None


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
    for numbers in zip(*(re.findall(_NUMBER, name) for name in names), strict=False):
        values = tuple(map(float, numbers))
        steps = np.diff(sorted(values))
        is_counter = any(number.startswith("0") for number in numbers) or 1 in steps
        if steps.size and steps.all() and not is_counter and 200 <= min(values) <= max(values) <= 2600:
            candidates.append(values)
    return candidates[0] if len(candidates) == 1 else None
