"""The space in which spectra are compared, and the mixed spectra that nobody can paint."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import cv2
import numpy as np
from numpy.typing import NDArray

from models.core.arrays import Floats

LEAST_SPREAD = 0.004  # in log units, for bands that do not vary at all
SHADE_SPREAD = 0.2  # in log units: painters avoid shadows, and the line does not
BACKGROUND_WEIGHT = 0.1  # in the choice of axes; backgrounds lie far off and are told apart on almost any


@dataclass(frozen=True)
class SpectralSpace:
    """z = rotation @ log(spectrum + floor) - centre has unit spread within a tissue, telling axes first."""

    floor: float
    rotation: Floats  # (axes, band)
    centre: Floats  # (axes,)

    def project(self, spectra: Floats) -> Floats:
        """(n, band) to (n, axes)."""
        return np.asarray(self.logs(spectra) @ self.rotation.T - self.centre)

    def project_logs(self, logs: Floats, origin: Floats, cell: float) -> Floats:
        """From `logs` (band, ...) to (axes, n), as (z - origin) / cell."""
        with np.errstate(invalid="ignore"):  # infinities cancel to NaN, which is unknown
            places: Floats = (self.rotation / np.float32(cell)) @ logs.reshape(len(logs), -1)
        places -= ((self.centre + origin) / np.float32(cell))[:, None]
        return places

    def logs(self, values: Floats) -> Floats:
        """A value too far below zero to be noise gives NaN. OpenCV's logarithm is four times as fast as NumPy's."""
        shifted = np.add(values, np.float32(self.floor), order="C")
        flat = shifted.reshape(1, -1)
        if flat.size:
            cv2.log(flat, flat)
        return shifted

    def leading(self, axes: int) -> "SpectralSpace":
        return SpectralSpace(self.floor, self.rotation[:axes], self.centre[:axes])


def fit_space(
    tissues: Sequence[Floats], backgrounds: Sequence[Floats], floor: float, least_spread: float = LEAST_SPREAD
) -> SpectralSpace:
    """Discriminant axes from each class's spectra (n, band). With k tissues, k - 1 axes span their means."""
    rng = np.random.default_rng(0)  # the axes follow from the data alone, whatever seed the maps get

    def logs(spectra: Floats) -> NDArray[np.float64]:
        return np.log(np.maximum(spectra, 0) + floor, dtype=np.float64)

    shaded = [logs(draw(spectra[typical(spectra, floor)], 30_000, rng)) for spectra in tissues]
    bands = shaded[0].shape[1]
    within = np.mean([np.atleast_2d(np.cov(each.T)) for each in shaded], axis=0)
    variances, directions = np.linalg.eigh(within + least_spread**2 * np.eye(bands))
    whitening = (directions / np.sqrt(variances)).T

    means = np.array([each.mean(axis=0) for each in shaded])
    centre = means.mean(axis=0)
    scatter = _direction_scatter((means[:, None] - means[None]).reshape(-1, bands) @ whitening.T)
    for spectra in backgrounds:
        scatter += BACKGROUND_WEIGHT * _direction_scatter((logs(spectra) - centre) @ whitening.T)
    rotation = np.linalg.eigh(scatter)[1].T[::-1] @ whitening
    return SpectralSpace(floor, rotation.astype(np.float32), (rotation @ centre).astype(np.float32))


def typical(spectra: Floats, floor: float) -> NDArray[np.bool_]:
    """Glints and slips of the brush would widen a tissue's spread, and hide foreign matter in it."""
    logs = np.log(np.maximum(spectra, 0) + floor, dtype=np.float64)
    keep = np.ones(len(logs), bool)
    for _ in range(3):
        covariance = np.atleast_2d(np.cov(logs[keep].T)) + LEAST_SPREAD**2 * np.eye(logs.shape[1])
        offsets = logs - logs[keep].mean(axis=0)
        distances = np.einsum("ij,ji->i", offsets, np.linalg.solve(covariance, offsets.T))
        keep = distances <= 4 * np.median(distances)
    return keep


def _direction_scatter(vectors: NDArray[np.float64]) -> NDArray[np.float64]:
    """Directions count and lengths do not, so one far-off class cannot claim the axis that parts two near ones."""
    units = vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-9)
    return np.asarray(units.T @ units / len(units))


def draw(spectra: Floats, count: int, rng: np.random.Generator) -> Floats:
    """`count` of the spectra, each as often as the others, in a little more or less light."""
    picks = np.resize(rng.permutation(len(spectra)), count)
    return np.asarray(spectra[picks].clip(0) * np.exp(rng.normal(0, SHADE_SPREAD, (count, 1))), dtype=np.float32)


def pure_and_mixed(
    classes: Sequence[Floats],
    each: int,
    mixed: int,
    rng: np.random.Generator,
    pairs: Sequence[tuple[int, int]] | None = None,
) -> tuple[Floats, Floats]:
    """Training spectra (n, band) and their true shares (n, class).

    First come `each` pure spectra a class, class by class, then `mixed` blends of two, by default of any two.
    """
    pairs = list(combinations(range(len(classes)), 2)) if pairs is None else pairs
    pure = np.eye(len(classes), dtype=np.float32)
    spectra = [draw(spectra, each, rng) for spectra in classes]
    shares = [np.repeat(pure, each, axis=0)]
    for first, second in pairs:
        share = np.linspace(0, 1, mixed // len(pairs), dtype=np.float32)[:, None]
        one, other = (draw(classes[index], len(share), rng) for index in (first, second))
        spectra.append(one + share * (other - one))
        shares.append(pure[first] + share * (pure[second] - pure[first]))
    return np.concatenate(spectra), np.concatenate(shares)
