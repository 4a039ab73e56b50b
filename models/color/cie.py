"""CIELAB under daylight D65, for the CIE 1931 observer of 2 degrees."""

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]

VISIBLE_NM = np.arange(380.0, 781.0, 2.0)

# The observer as lopsided Gaussians (weight, peak, left width, right width), after Wyman, Sloan and Shirley (2013).
_OBSERVER = (
    ((1.056, 599.8, 37.9, 31.0), (0.362, 442.0, 16.0, 26.7), (-0.065, 501.1, 20.4, 26.2)),
    ((0.821, 568.8, 46.9, 40.5), (0.286, 530.9, 16.3, 31.1)),
    ((1.217, 437.0, 11.8, 36.0), (0.681, 459.0, 26.0, 13.8)),
)
# The standard's relative power, every 10 nm from 380 to 780.
_D65 = (
    *(50.0, 54.6, 82.8, 91.5, 93.4, 86.7, 104.9, 117.0, 117.8, 114.9, 115.9, 108.8, 109.4, 107.8),
    *(104.8, 107.7, 104.4, 104.0, 100.0, 96.3, 95.8, 88.7, 90.0, 89.6, 87.7, 83.3, 83.7, 80.0),
    *(80.2, 82.3, 78.3, 69.7, 71.6, 74.3, 61.6, 69.9, 75.1, 63.6, 46.4, 66.8, 63.4),
)
_KNEE = 6 / 29  # where the cube root gives way to a straight line


def observer(wavelengths_nm: Array) -> Array:
    """(3, wavelength): the colour matching functions of X, Y and Z."""

    def lobe(weight: float, peak: float, left: float, right: float) -> Array:
        width = np.where(wavelengths_nm < peak, left, right)
        return np.asarray(weight * np.exp(-0.5 * ((wavelengths_nm - peak) / width) ** 2))

    return np.array([sum(lobe(*shape) for shape in lobes) for lobes in _OBSERVER])


def tristimulus(spectra: Array) -> Array:
    """From reflectance (..., VISIBLE_NM) to X, Y and Z (..., 3), each as a share of a perfect white's."""
    weights = observer(VISIBLE_NM) * np.interp(VISIBLE_NM, np.linspace(380, 780, len(_D65)), _D65)
    return np.asarray(spectra @ weights.T / weights.sum(axis=1))


def lab(shares_of_white: Array) -> Array:
    """From X, Y and Z (..., 3) to L*, a* and b* (..., 3)."""
    straight = shares_of_white / (3 * _KNEE**2) + 4 / 29
    x, y, z = np.moveaxis(np.where(shares_of_white > _KNEE**3, np.cbrt(shares_of_white), straight), -1, 0)
    return np.stack([116 * y - 16, 500 * (x - y), 200 * (y - z)], axis=-1)
