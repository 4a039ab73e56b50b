"""The spectra of each class of pixels in a cube."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from models.core.arrays import Floats
from models.core.painting import without_rough_border
from models.estimation.forms import evenly


def mean_spectrum(cube: Floats, mask: NDArray[np.bool_]) -> NDArray[np.float64]:
    """Of the pixels that are valid in each band. NaN where there are none."""
    counted = (plane[mask & np.isfinite(plane)] for plane in cube)
    return np.array([values.mean(dtype=np.float64) if len(values) else np.nan for values in counted])


def painted_spectra(cube: Floats, mask: NDArray[np.int16], names: Sequence[str], most: int) -> dict[str, Floats]:
    """Up to so many spectra (n, band) of each painted class, from the top of the image to its bottom."""
    valid = np.isfinite(cube).all(axis=0)
    places = {name: np.flatnonzero(without_rough_border(mask == index) & valid) for index, name in enumerate(names)}
    return {name: cube.reshape(len(cube), -1)[:, evenly(own, most)].T for name, own in places.items() if len(own)}
