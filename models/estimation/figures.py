"""Scores held-out predictions against guessing."""

from typing import Any

import numpy as np
from scipy.special import stdtrit

from models.estimation.forms import Array

CLEAR_GAIN = 0.8  # the error must be below this share of the baseline's
CERTAINTY = 0.99  # the confidence level of the t-tests


def regression_figures(
    y: Array, value: Array, low: Array, high: Array, folds: list[Array], groups: Array
) -> dict[str, Any]:
    """For true values `y` and held-out estimates with their intervals, all (rows,). A fold is a mask of rows."""
    guess = np.zeros(len(y))
    for held in folds:
        guess[held] = y[~held].mean()
    losses = (value - y) ** 2
    # Holding rows out pushes the mean away from them, which would flatter the model. The overall mean does not.
    losses_of_the_mean = (y - y.mean()) ** 2
    return {
        "rmse": float(np.sqrt(losses.mean())),
        "baseline_rmse": float(np.sqrt(np.mean((guess - y) ** 2))),
        "beats_baseline": _clearly_lower(losses, losses_of_the_mean, groups, CLEAR_GAIN**2),
        "interval_coverage_pct": float(100 * np.mean((low <= y) & (y <= high))),
    }


def classification_figures(truth: Array, label: Array, groups: Array) -> dict[str, Any]:
    classes, counts = np.unique(truth, return_counts=True)
    wrong = label != truth
    guessed_wrong = truth != classes[counts.argmax()]  # the baseline always names the commonest class
    return {
        "accuracy_pct": float(100 * np.mean(~wrong)),
        "baseline_accuracy_pct": float(100 * np.mean(~guessed_wrong)),
        "beats_baseline": _clearly_lower(wrong, guessed_wrong, groups, CLEAR_GAIN),
    }


def is_a_guess(figures: dict[str, Any]) -> bool:
    """Whether the error is not well below that of guessing. Unlike `beats_baseline`, few groups do not decide it."""
    if "rmse" in figures:
        return bool(figures["rmse"] >= CLEAR_GAIN * figures["baseline_rmse"])
    return bool(100 - figures["accuracy_pct"] >= CLEAR_GAIN * (100 - figures["baseline_accuracy_pct"]))


def _clearly_lower(losses: Array, baseline: Array, groups: Array, share: float) -> bool:
    """Whether the mean loss is under `share` of the baseline's, and significantly lower.

    Significance takes two one-sided paired t-tests: one over the groups, and one over the rows.
    """
    for units in (groups, np.arange(len(groups))):
        ours = np.bincount(units, losses)
        theirs = np.bincount(units, baseline)
        gains = (theirs - ours) / np.maximum(theirs + ours, 1e-300)  # relative, so that no one group decides
        critical_t = stdtrit(len(gains) - 1, CERTAINTY)
        if gains.mean() <= critical_t * gains.std(ddof=1) / np.sqrt(len(gains)):
            return False
    return bool(losses.mean() < share * baseline.mean())
