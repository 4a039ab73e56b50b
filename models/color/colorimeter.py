"""CIELAB from a few bands, with the error that comes of not seeing what lies between them."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from models.color.cie import VISIBLE_NM, Array, lab, tristimulus
from models.core.errors import ModelError

SURFACES = 2000
FEATURES_A_SURFACE = 2  # of each kind: absorption edges and absorption bands
BAND_NOISE = 0.003  # in reflectance; it keeps the weights of close bands from cancelling each other
COVERAGE = 0.95
REFLECTANCES = (-0.02, 1.2)  # a surface's mean lies between these, whatever the noise and the gloss
OBSERVER_ERROR = 0.3  # in ΔE: the formula for the observer only comes so close to the standard's table


@dataclass(frozen=True)
class Colorimeter:
    visible: list[int]  # the bands that it reads
    weights: Array  # (visible band, 3): from reflectance to X, Y and Z
    delta_e: float  # the mean colour difference that is to be expected
    half_widths: Array  # of the intervals of L*, a* and b*

    def lab(self, spectra: Array) -> Array:
        """From reflectance (..., band) to L*, a* and b* (..., 3)."""
        seen = spectra[..., self.visible]
        rows = seen.reshape(-1, len(self.visible))
        valid = rows[np.isfinite(rows).all(axis=1)]
        for mean in valid.mean(axis=0).tolist() if len(valid) else ():
            if not REFLECTANCES[0] <= mean <= REFLECTANCES[1]:
                raise ModelError(f"colour needs reflectance from 0 to 1, and a band averages {mean:.4g}")
        return lab(seen @ self.weights)


@cache
def colorimeter(wavelengths_nm: tuple[float, ...]) -> Colorimeter:
    """The least-squares weights for made-up surfaces (Wiener estimation), held to reading every grey as grey."""
    visible = [band for band, nm in enumerate(wavelengths_nm) if VISIBLE_NM[0] <= nm <= VISIBLE_NM[-1]]
    if len(visible) < 3:
        raise ModelError(f"colour needs at least three bands from 380 to 780 nm, and there are {len(visible)}")
    at_the_bands = _surfaces(np.array(wavelengths_nm)[visible])
    true_xyz = tristimulus(_surfaces(VISIBLE_NM))

    # Each surface is a grey of its mean reflectance plus a tint. The grey is known, so only the tint is fitted.
    greys = at_the_bands.mean(axis=1, keepdims=True)
    tints = at_the_bands - greys
    scatter = tints.T @ tints + SURFACES * BAND_NOISE**2 * np.eye(len(visible))
    weights = np.linalg.solve(scatter, tints.T @ (true_xyz - greys)) + 1 / len(visible)

    errors = lab(at_the_bands @ weights) - lab(true_xyz)
    delta_e = float(np.linalg.norm(errors, axis=1).mean()) + OBSERVER_ERROR
    half_widths = np.quantile(np.abs(errors), COVERAGE, axis=0) + 2 * OBSERVER_ERROR
    return Colorimeter(visible, weights, delta_e, half_widths)


def _surfaces(wavelengths_nm: Array) -> Array:
    """(surface, wavelength): the same made-up reflectance spectra at every call.

    As in pigments and blood, their absorbance is a sum of soft edges and of bands, from narrow to broad.
    """
    rng = np.random.default_rng(0)

    def drawn(least: float, most: float) -> Array:
        return rng.uniform(least, most, (FEATURES_A_SURFACE, SURFACES, 1))

    directions = np.sign(drawn(-1, 1))
    edges = drawn(0, 1.5) * (1 + np.tanh(directions * (wavelengths_nm - drawn(400, 700)) / drawn(15, 80))) / 2
    bands = drawn(0, 1.5) * np.exp(-0.5 * ((wavelengths_nm - drawn(400, 700)) / drawn(10, 60)) ** 2)
    absorbance = drawn(0, 0.3) + edges + bands
    return np.asarray(np.exp(-absorbance.sum(axis=0)))
