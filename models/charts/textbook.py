"""The classic charts and their formula limits, which assume independent, normal rows."""

from typing import Any

import numpy as np
import scipy  # loads its parts when they are first used, which spares a station a second at its start


def prediction_limit(rows: int, rate: float) -> float:
    """How many of a baseline's sigmas a new row exceeds on one side at `rate`: Student's t."""
    return float(scipy.stats.t.isf(rate, rows - 1) * np.sqrt(1 + 1 / rows))


def ewma(deviations: np.ndarray, weight: float) -> np.ndarray:
    """Down the rows, starting from zero."""
    return np.asarray(scipy.signal.lfilter([weight], [1, weight - 1], deviations, axis=0))


def ewma_sigma(weight: float, lag_one: Any = 0.0) -> Any:
    """In the long run, in sigmas of a series whose neighbouring rows have the correlation `lag_one`."""
    keep = 1 - weight
    return np.sqrt(weight / (1 + keep) * (1 + keep * lag_one) / (1 - keep * lag_one))


def cusum_step(sums: np.ndarray, deviations: np.ndarray, slack: float = 0.5) -> np.ndarray:
    """The upper and the lower sum after one more row, all in sigmas."""
    return np.asarray(np.maximum(0, sums + np.array([deviations, -deviations]) - slack))


def principal_axes(deviations: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Variances, largest first, and their axes as columns."""
    variances, axes = np.linalg.eigh(deviations.T @ deviations / (len(deviations) - 1))
    return variances[::-1], axes[:, ::-1]


def t2(deviations: np.ndarray, variances: np.ndarray, axes: np.ndarray) -> np.ndarray:
    return np.asarray(((deviations @ axes) ** 2 / variances).sum(axis=-1))


def q(deviations: np.ndarray, axes: np.ndarray) -> np.ndarray:
    return np.asarray(((deviations - deviations @ axes @ axes.T) ** 2).sum(axis=-1))


def t2_limit(rows: int, components: int, rate: float) -> float:
    """For a new row (phase II)."""
    spare = rows - components
    return float(components * (rows**2 - 1) / (rows * spare) * scipy.stats.f.isf(rate, components, spare))
