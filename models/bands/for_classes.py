"""How well sets of bands tell classes apart, by a Gaussian for each class."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import softmax

from models.core.painting import FLOOR_SHARE
from models.estimation.forms import Array, evenly
from models.estimation.scaling import class_means
from models.pixels.sort_pixels import TOLERANCE
from models.pixels.spectra import SHADE_SPREAD

RIDGE = 1e-4  # of each band's variance, so that bands which move together can be solved for
JUDGED_CELLS = 150_000  # held-out rows times candidate bands
LEAST_JUDGED_ROWS = 100  # of each class, in each fold


@dataclass(frozen=True)
class _Gaussians:
    classes: Array
    means: Array  # (class, band)
    covariances: Array  # (class, band, band)

    @classmethod
    def fit(cls, values: Array, y: Array, apart: Collection[int], allowance: Array) -> Self:
        """The classes share one covariance, which holds better from day to day. Those `apart` have their own."""
        classes = np.unique(y)
        own = np.array([np.atleast_2d(np.cov(values[y == one].T, ddof=0)) for one in classes])
        shares_one = ~np.isin(classes, list(apart))
        if shares_one.any():
            own[shares_one] = own[shares_one].mean(axis=0)
        return cls(classes, class_means(values, y), own + allowance + np.diag(RIDGE * values.var(axis=0) + 1e-30))

    def probabilities(self, values: Array, sets: Array) -> Array:
        """(class, set, row), for `values` (row, band) and `sets` (set, place), with all classes equally likely."""
        roots = np.linalg.cholesky(self.covariances[:, sets[:, :, None], sets[:, None, :]])
        log_sizes = np.log(np.diagonal(roots, axis1=2, axis2=3)).sum(axis=2)
        seen = values.T[sets]
        squared_distances = [
            np.square(whitener @ (seen - mean[sets][:, :, None])).sum(axis=1)
            for whitener, mean in zip(np.linalg.inv(roots), self.means, strict=True)
        ]
        return np.asarray(softmax(-np.array(squared_distances) / 2 - log_sizes[:, :, None], axis=0))


class ClassJudge:
    """Pixels are compared as a station compares them: in logarithms, allowing for shade and for another day.

    `apart` are the classes that are no product, such as a belt of many colours.
    """

    def __init__(self, values: Array, y: Array, folds: list[Array], are_pixels: bool, apart: Collection[int]) -> None:
        bands = values.shape[1]
        self._floor = (FLOOR_SHARE * float(np.percentile(np.abs(values), 99)) or 1.0) if are_pixels else None
        allowance = SHADE_SPREAD**2 + TOLERANCE**2 * np.eye(bands) if are_pixels else np.zeros((bands, bands))
        values = self._scaled(values)
        self._whole = _Gaussians.fit(values, y, apart, allowance)
        most = max(JUDGED_CELLS // (bands * len(folds) * len(self._whole.classes)), LEAST_JUDGED_ROWS)
        self._trials = []
        for held in folds:
            fitted = _Gaussians.fit(values[~held], y[~held], apart, allowance)
            rows = np.concatenate([evenly(np.flatnonzero(held & (y == one)), most) for one in fitted.classes])
            self._trials.append((fitted, values[rows], y[rows]))
        self._rows_of = np.bincount(np.concatenate([truth for *_, truth in self._trials]))

    def losses(self, sets: Array) -> Array:
        """The Brier score on the folds, with equal weight for each class. Counting errors would leave many ties."""
        losses = np.zeros(len(sets))
        for fitted, values, truth in self._trials:
            is_true = fitted.classes[:, None, None] == truth
            losses += np.square(fitted.probabilities(values, sets) - is_true).sum(axis=0) @ (1 / self._rows_of[truth])
        return losses

    def predict(self, values: Array, bands: list[int]) -> Array:
        probabilities = self._whole.probabilities(self._scaled(values), np.array([bands]))
        return np.asarray(self._whole.classes[probabilities[:, 0].argmax(axis=0)])

    def _scaled(self, values: Array) -> Array:
        return values if self._floor is None else np.log(np.maximum(values, 0) + self._floor)
