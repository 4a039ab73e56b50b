"""Scores held-out predictions against guessing."""

from typing import Any

import numpy as np
from scipy.special import stdtrit

from models.estimation.forms import Array

CLEAR_GAIN = 0.8  # the error must be below this share of the baseline's
CERTAINTY = 0.99


def regression_figures(
    y: Array, value: Array, low: Array, high: Array, folds: list[Array], groups: Array
) -> dict[str, Any]:
    guess = np.zeros(len(y))
    for held in folds:
        guess[held] = y[~held].mean()
    losses = (value - y) ** 2
    # Holding rows out pushes the mean away from them, which would flatter the model. The overall mean does not.
    toughest = (y - y.mean()) ** 2
    return {
        "rmse": float(np.sqrt(losses.mean())),
        "baseline_rmse": float(np.sqrt(np.mean((guess - y) ** 2))),
        "beats_baseline": _clearly_lower(losses, toughest, groups, CLEAR_GAIN**2),
        "interval_coverage_pct": float(100 * np.mean((low <= y) & (y <= high))),
    }


def classification_figures(truth: Array, label: Array, groups: Array) -> dict[str, Any]:
    classes, counts = np.unique(truth, return_counts=True)
    wrong, guessed_wrong = label != truth, truth != classes[counts.argmax()]
    return {
        "accuracy_pct": float(100 * np.mean(~wrong)),
        "baseline_accuracy_pct": float(100 * np.mean(~guessed_wrong)),
        "beats_baseline": _clearly_lower(wrong, guessed_wrong, groups, CLEAR_GAIN),
    }


def _clearly_lower(losses: Array, baseline: Array, groups: Array, share: float) -> bool:
    """Lower by a useful margin, and by one-sided paired t-tests over both groups and rows."""
    for units in (groups, np.arange(len(groups))):
        ours, theirs = np.bincount(units, losses), np.bincount(units, baseline)
        gains = (theirs - ours) / np.maximum(theirs + ours, 1e-300)  # relative, so that no one group decides
        if gains.mean() <= stdtrit(len(gains) - 1, CERTAINTY) * gains.std(ddof=1) / np.sqrt(len(gains)):
            return False
    return bool(losses.mean() < share * baseline.mean())
