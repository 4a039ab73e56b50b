"""The classic charts and their formula limits, which assume independent, normal rows."""

from typing import Any

import numpy as np
from scipy import signal, stats

D2 = 1.128  # the mean range of two standard normal values


def individuals_limits(values: np.ndarray, sigmas: float = 3) -> tuple[float, float, float]:
    """Low, centre and high, with sigma from the mean moving range."""
    centre, sigma = float(values.mean()), float(np.abs(np.diff(values)).mean() / D2)
    return centre - sigmas * sigma, centre, centre + sigmas * sigma


def prediction_limit(rows: int, rate: float) -> float:
    """How many of a baseline's sigmas a new row exceeds on one side at `rate`: Student's t."""
    return float(stats.t.isf(rate, rows - 1) * np.sqrt(1 + 1 / rows))


def ewma(deviations: np.ndarray, weight: float) -> np.ndarray:
    """Down the rows, starting from zero."""
    return np.asarray(signal.lfilter([weight], [1, weight - 1], deviations, axis=0))


def ewma_sigma(weight: float, point: float = np.inf, lag_one: Any = 0.0) -> Any:
    """In sigmas of the series, at a point counted from 1. The allowance for `lag_one` is that of the long run."""
    keep = 1 - weight
    return np.sqrt(weight / (1 + keep) * (1 - keep ** (2 * point)) * (1 + keep * lag_one) / (1 - keep * lag_one))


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
    return float(components * (rows**2 - 1) / (rows * spare) * stats.f.isf(rate, components, spare))


def t2_baseline_limit(rows: int, components: int, rate: float) -> float:
    """For a row of the baseline itself (phase I)."""
    return float((rows - 1) ** 2 / rows * stats.beta.isf(rate, components / 2, (rows - components - 1) / 2))


def q_limit(left_out_variances: np.ndarray, rate: float) -> float:
    """Jackson and Mudholkar's approximation."""
    a, b, c = (np.sum(left_out_variances**power) for power in (1, 2, 3))
    h = 1 - 2 * a * c / (3 * b**2)
    return float(a * (stats.norm.isf(rate) * h * np.sqrt(2 * b) / a + 1 + b * h * (h - 1) / a**2) ** (1 / h))
