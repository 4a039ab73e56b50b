"""A cell on a border shows a blend of a tissue and the surface beside it, which is the box or the belt."""

import math

import numpy as np
from numpy.typing import NDArray

from models.core.arrays import Bytes, Floats
from models.pixels.foreign.cells import SAME_HUE, Cells
from models.pixels.foreign.known import KnownSpectra
from models.pixels.regions import as_mask

Doubles = NDArray[np.float64]

ANY_LIGHT = (0, math.inf)
RIDGE = 1e-9  # keeps a fit finite where the surface is black, or has the tissue's hue


def blends(
    cells: Cells, among: Bytes, surface_logs: Floats, tissues: KnownSpectra, light: tuple[float, float] = ANY_LIGHT
) -> Bytes:
    """The cells of the mask `among` that are such blends. The surface is (band, 1), or (band, n) with one for each.

    Each spectrum is fitted as a * surface + b * tissue. Then a + b is the light on it, which must lie within `light`.
    """
    chosen = among > 0
    if not chosen.any():
        return among
    least_light, most_light = light
    spectra = np.exp(cells.spectra_in(chosen), dtype=float) - tissues.space.floor
    surface = np.exp(surface_logs, dtype=float) - tissues.space.floor
    is_blend = np.zeros(spectra.shape[1], bool)
    for tissue in tissues.means[..., None].astype(float):
        a, b = _amounts(spectra, surface, tissue)
        misfit = np.linalg.norm(spectra - a * surface - b * tissue, axis=0)
        fits = misfit < SAME_HUE * np.linalg.norm(spectra, axis=0)
        is_blend |= fits & (a + b > least_light) & (a + b < most_light)
    chosen[chosen] = is_blend
    return as_mask(chosen)


def _amounts(spectra: Doubles, first: Doubles, second: Doubles) -> tuple[Doubles, Doubles]:
    """How much (n,) of two others each spectrum (band, n) holds, by least squares. Neither is taken as negative."""

    def dot(one: Doubles, other: Doubles) -> Doubles:
        return np.asarray((one * other).sum(axis=0))

    first_squared, second_squared = dot(first, first) + RIDGE, dot(second, second) + RIDGE
    overlap = dot(first, second)
    along_first, along_second = dot(spectra, first), dot(spectra, second)
    determinant = first_squared * second_squared - overlap**2
    of_first = (along_first * second_squared - along_second * overlap) / determinant
    of_second = (along_second * first_squared - along_first * overlap) / determinant
    return of_first.clip(0), of_second.clip(0)
