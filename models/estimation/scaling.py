"""Scalings of a table: of each row as a spectrum, of each column, and of the spread within classes."""

from dataclasses import dataclass
from typing import Literal, Self

import numpy as np
import scipy  # loads its parts when they are first used, which spares a station time at its start

from models.estimation.forms import Array

Scaling = Literal["none", "snv", "derivative", "snv+derivative"]
SLOPE = np.arange(-2, 3) / 10  # Savitzky-Golay first derivative over five bands


def scale_rows(values: Array, scaling: Scaling) -> Array:
    """Scale each spectrum of `values` (rows, bands). SNV, the standard normal variate, is (x - mean) / deviation.

    A row is scaled without the others, so nothing can leak between folds.
    """
    if "snv" in scaling:
        values = (values - values.mean(1, keepdims=True)) / np.maximum(values.std(1, keepdims=True), 1e-12)
    return scipy.ndimage.correlate1d(values, SLOPE, axis=1, mode="nearest") if "derivative" in scaling else values


def varying(values: Array) -> Array:
    """The columns that vary by more than rounding."""
    return np.flatnonzero(np.ptp(values, axis=0) > 1e-12 * np.abs(values).max(0))


@dataclass(frozen=True)
class Standardiser:
    """Picks columns and gives them zero mean and unit variance."""

    columns: Array
    mean: Array
    deviation: Array

    @classmethod
    def fit(cls, values: Array, columns: Array) -> Self:
        picked = values[:, columns]
        deviation = np.ones(len(columns))
        moving = varying(picked)
        deviation[moving] = picked.std(0)[moving]
        return cls(columns, picked.mean(0), deviation)

    def __call__(self, values: Array) -> Array:
        # The clip keeps absurd input, which is unlike the training set anyway, from overflowing a kernel.
        return np.asarray(np.clip((values[:, self.columns] - self.mean) / self.deviation, -1e9, 1e9))


def class_means(z: Array, classes: Array) -> Array:
    """(class, column), in the order of the class numbers."""
    return np.array([z[classes == label].mean(0) for label in np.unique(classes)])


def within_classes(z: Array, classes: Array) -> Array:
    """Each row less the mean of its class."""
    _, class_of_row = np.unique(classes, return_inverse=True)
    return np.asarray(z - class_means(z, classes)[class_of_row])


@dataclass(frozen=True)
class Spread:
    """The pooled covariance within classes, by its axes, so that no columns x columns matrix is ever formed."""

    axes: Array
    variances: Array

    @classmethod
    def fit(cls, z: Array, classes: Array) -> Self:
        axes, singular, _ = np.linalg.svd(within_classes(z, classes).T, full_matrices=False)
        return cls(np.ascontiguousarray(axes), singular**2 / len(z))

    def whiten(self, z: Array, shrinkage: float) -> Array:
        """z (rows, columns) times C^(-1/2), where C = (1 - shrinkage) * covariance + shrinkage * mean variance * I."""
        floor = shrinkage * max(self.variances.sum() / len(self.axes), 1e-6)
        gains = ((1 - shrinkage) * self.variances + floor) ** -0.5 - floor**-0.5
        return np.asarray(z * floor**-0.5 + (z @ self.axes * gains) @ self.axes.T)
