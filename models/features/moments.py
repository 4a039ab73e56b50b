"""The first four moments of a sample."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

ROUNDING = 1e-6  # a spread this small, relative to the values, is what float32 leaves of a constant


class Moments(NamedTuple):
    mean: float
    std: float
    skewness: float
    kurtosis: float


def moments(values: NDArray[np.floating[Any]], noise: float = 0.0) -> Moments:
    """A sample that spreads no more than `noise` has no shape, and is given a normal distribution's."""
    centred = values.astype(np.float64).ravel()
    mean = float(centred.mean())
    centred -= mean
    squares = centred * centred
    std = float(np.sqrt(squares.mean()))
    if std <= max(noise, ROUNDING * abs(mean)):
        return Moments(mean, 0.0, 0.0, 3.0)
    third = float(np.einsum("i,i", squares, centred)) / centred.size
    fourth = float(np.einsum("i,i", squares, squares)) / centred.size
    return Moments(mean, std, third / std**3, fourth / std**4)
