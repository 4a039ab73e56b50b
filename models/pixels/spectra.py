"""The space in which spectra are compared, and training spectra that blend two painted classes."""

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
SPECTRA_FOR_SPREAD = 30_000  # drawn from each tissue to estimate its covariance
TRIMMING_PASSES = 3
OUTLIER_FACTOR = 4  # times the median squared Mahalanobis distance


@dataclass(frozen=True)
class SpectralSpace:
    """The coordinates z = rotation @ log(spectrum + floor) - centre.

    Within a tissue, z has a standard deviation of 1 on every axis. The axes that best separate classes come first.
    """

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

    def logs(self, values: Floats, out: Floats | None = None) -> Floats:
        """log(values + floor), in any shape. A value too far below zero to be noise gives NaN.

        `out` must be contiguous.
        """
        shifted = np.add(values, np.float32(self.floor), out, order="C")
        flat = shifted.reshape(1, -1)
        if flat.size:
            cv2.log(flat, flat)  # four times as fast as NumPy's
        return shifted

    def leading(self, axes: int) -> "SpectralSpace":
        return SpectralSpace(self.floor, self.rotation[:axes], self.centre[:axes])


def fit_space(
    tissues: Sequence[Floats], backgrounds: Sequence[Floats], floor: float, least_spread: float = LEAST_SPREAD
) -> SpectralSpace:
    """Discriminant axes from each class's spectra (n, band). With k tissues, k - 1 axes span their means.

    Log spectra are whitened by the mean covariance within a tissue. The axes are then the principal directions
    from one tissue to another and, with less weight, from the tissues to the backgrounds.
    """
    rng = np.random.default_rng(0)  # the axes follow from the data alone, whatever seed the maps get

    def logs(spectra: Floats) -> NDArray[np.float64]:
        return np.log(np.maximum(spectra, 0) + floor, dtype=np.float64)

    shaded = [logs(draw(spectra[typical(spectra, floor)], SPECTRA_FOR_SPREAD, rng)) for spectra in tissues]
    bands = shaded[0].shape[1]
    within = np.mean([np.atleast_2d(np.cov(tissue.T)) for tissue in shaded], axis=0)
    variances, directions = np.linalg.eigh(within + least_spread**2 * np.eye(bands))
    whitening = (directions / np.sqrt(variances)).T

    means = np.array([tissue.mean(axis=0) for tissue in shaded])
    centre = means.mean(axis=0)
    between_tissues = (means[:, None] - means[None]).reshape(-1, bands)
    scatter = _direction_scatter(between_tissues @ whitening.T)
    for spectra in backgrounds:
        scatter += BACKGROUND_WEIGHT * _direction_scatter((logs(spectra) - centre) @ whitening.T)
    axes = np.linalg.eigh(scatter).eigenvectors.T[::-1]  # largest eigenvalue first
    rotation = axes @ whitening
    return SpectralSpace(floor, rotation.astype(np.float32), (rotation @ centre).astype(np.float32))


def typical(spectra: Floats, floor: float) -> NDArray[np.bool_]:
    """Which of a class's spectra (n, band) are not outliers, by their Mahalanobis distance in log units.

    Glints and slips of the brush would widen a tissue's spread, and hide foreign matter in it.
    """
    logs = np.log(np.maximum(spectra, 0) + floor, dtype=np.float64)
    keep = np.ones(len(logs), bool)
    for _ in range(TRIMMING_PASSES):
        covariance = np.atleast_2d(np.cov(logs[keep].T)) + LEAST_SPREAD**2 * np.eye(logs.shape[1])
        offsets = logs - logs[keep].mean(axis=0)
        squared_distances = np.einsum("ij,ji->i", offsets, np.linalg.solve(covariance, offsets.T))
        keep = squared_distances <= OUTLIER_FACTOR * np.median(squared_distances)
    return keep


def _direction_scatter(vectors: NDArray[np.float64]) -> NDArray[np.float64]:
    """The scatter matrix (band, band) of vectors (n, band), each scaled to length 1.

    Lengths are left out so that one far-off class cannot outweigh the axis that separates two near ones.
    """
    units = vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-9)
    return np.asarray(units.T @ units / len(units))


def draw(spectra: Floats, count: int, rng: np.random.Generator) -> Floats:
    """Draw (count, band) from spectra (n, band), all equally often, and vary their brightness at random."""
    picks = np.resize(rng.permutation(len(spectra)), count)
    light = np.exp(rng.normal(0, SHADE_SPREAD, (count, 1)))
    return np.asarray(spectra[picks].clip(0) * light, dtype=np.float32)


def pure_and_mixed(
    classes: Sequence[Floats],
    per_class: int,
    mixed: int,
    rng: np.random.Generator,
    pairs: Sequence[tuple[int, int]] | None = None,
) -> tuple[Floats, Floats]:
    """Training spectra (n, band) and their true shares (n, class).

    First come `per_class` pure spectra of each class in turn. Then come `mixed` blends of two classes, divided
    among `pairs`, which by default are all pairs.
    """
    pairs = list(combinations(range(len(classes)), 2)) if pairs is None else pairs
    pure = np.eye(len(classes), dtype=np.float32)
    spectra = [draw(painted, per_class, rng) for painted in classes]
    shares = [np.repeat(pure, per_class, axis=0)]
    for first, second in pairs:
        share = np.linspace(0, 1, mixed // len(pairs), dtype=np.float32)[:, None]
        one = draw(classes[first], len(share), rng)
        other = draw(classes[second], len(share), rng)
        spectra.append(one + share * (other - one))
        shares.append(pure[first] + share * (pure[second] - pure[first]))
    return np.concatenate(spectra), np.concatenate(shares)
