"""The uniform discrete curvelet transform, of many tiles at once.

The package `curvelets` designs the windows. It would apply them one wedge and one tile at a time, in a thousand small
calls for one sample. Here all wedges of a cone are one sparse matrix, which takes every tile's spectrum in one product.
"""

from dataclasses import dataclass
from functools import cache
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from models.core.arrays import Floats

SCALES = 4  # besides the smooth remainder; a tile's side must be a multiple of 2 to this power
WEDGES_PER_CONE = 3  # at the coarsest scale; each finer one has twice as many

Spectra = NDArray[np.complex64]


def magnitudes_by_scale(tiles: Floats) -> list[Floats]:
    """For each scale, finest first, the magnitudes (n, tile) of the coefficients of square tiles (tile, y, x)."""
    spectra = _periodic_spectra(tiles)
    by_frequency = np.ascontiguousarray(spectra.reshape(len(tiles), -1).T)
    return [np.concatenate([cone.magnitudes(by_frequency) for cone in cones]) for cones in _cones(tiles.shape[1])]


@dataclass(frozen=True)
class _Cone:
    """The wedges of one scale that lie around one axis."""

    folding: Any  # sparse (wedge * y * x, frequency): weighs a spectrum by each window, and wraps it round
    shape: tuple[int, int]  # (y, x) of one wedge's coefficients

    @classmethod
    def of(cls, windows: list[Floats], decimation: NDArray[np.int_]) -> Self:
        """Keeping every n-th coefficient is the same as wrapping the spectrum round at an n-th of its side."""
        from scipy import sparse

        rows, columns = (np.array(windows[0].shape) // decimation).tolist()
        weights = np.array(windows, np.float32) * np.float32(np.sqrt(2 / decimation.prod()))  # keeps the energy
        wedge, y, x = np.nonzero(weights)
        wrapped = np.ravel_multi_index((wedge, y % rows, x % columns), (len(windows), rows, columns))
        frequency = np.ravel_multi_index((y, x), windows[0].shape)
        shape = (len(windows) * rows * columns, windows[0].size)
        return cls(sparse.csr_array((weights[wedge, y, x], (wrapped, frequency)), shape), (rows, columns))

    def magnitudes(self, by_frequency: Spectra) -> Floats:
        """From the spectra (frequency, tile) to (n, tile)."""
        from scipy import fft

        tiles = by_frequency.shape[1]
        # The windows are real, so the real and the imaginary parts can go through as columns of their own.
        folded = (self.folding @ by_frequency.view(np.float32)).view(np.complex64)
        coefficients = fft.ifft2(folded.reshape(-1, *self.shape, tiles), axes=(1, 2), overwrite_x=True)
        return np.asarray(np.abs(coefficients).reshape(-1, tiles))


@cache
def _cones(side: int) -> list[list[_Cone]]:
    """By scale, finest first."""
    from curvelets.numpy import UDCT

    transform = UDCT((side, side), num_scales=SCALES + 1, wedges_per_direction=WEDGES_PER_CONE)
    return [
        [
            _Cone.of([window.to_dense() for window in wedges], decimation)
            for wedges, decimation in zip(transform.windows[scale], transform.decimation_ratios[scale], strict=True)
        ]
        for scale in range(SCALES, 0, -1)
    ]


def _periodic_spectra(tiles: Floats) -> Spectra:
    """The spectrum of each tile, less the smooth image that makes its opposite sides differ (Moisan's decomposition).

    The transform wraps around, and would take that difference for a sharp edge. The smooth image is the one whose
    Laplacian is the jump across each border, so its spectrum follows from those of the jumps.
    """
    from scipy import fft

    turns = np.exp(2j * np.pi * fft.fftfreq(tiles.shape[1])).astype(np.complex64)
    jumps_down = fft.fft(tiles[:, -1] - tiles[:, 0])[:, None, :] * (1 - turns)[:, None]
    jumps_across = fft.fft(tiles[:, :, -1] - tiles[:, :, 0])[:, :, None] * (1 - turns)
    waves = 2 * turns.real - 2
    laplacian = waves[:, None] + waves
    laplacian[0, 0] = np.inf  # the smooth image has no mean
    return np.asarray(fft.fft2(tiles) - (jumps_down + jumps_across) * (1 / laplacian))
