"""Cross-validation folds that keep groups whole. A fold is a mask of its held-out rows."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

INNER_FOLDS = 5


def group_folds(groups: NDArray[Any], strata: NDArray[Any], count: int, seed: int | None) -> list[NDArray[Any]]:
    """Deals the groups out like cards, one stratum after another, so that each fold gets its share of each.

    Without a seed they are not shuffled first.
    """
    _, first_rows, numbers = np.unique(groups, return_index=True, return_inverse=True)
    shuffled = np.arange(len(first_rows)) if seed is None else np.random.default_rng(seed).permutation(len(first_rows))
    order = shuffled[np.argsort(strata[first_rows][shuffled], kind="stable")]
    fold = np.argsort(order)[numbers] % count
    return [fold == number for number in np.unique(fold)]


def repeats(groups: NDArray[Any], strata: NDArray[Any]) -> bool:
    """Whether any stratum occurs in more than one group."""
    return any(len(set(groups[strata == stratum])) > 1 for stratum in np.unique(strata))


def tuning_folds(groups: NDArray[Any], strata: NDArray[Any], seed: int) -> list[NDArray[Any]]:
    # Of two groups, one alone shows a classifier nothing of how groups differ, and would tune it for another task.
    if repeats(groups, strata) and (len(np.unique(groups)) > 2 or len(np.unique(strata)) == 1):
        return group_folds(groups, strata, INNER_FOLDS, seed)
    # No group can be spared. Neighbouring rows tend to be alike, so hold out contiguous blocks.
    fold = np.zeros(len(groups), int)
    for offset, stratum in enumerate(np.unique(strata)):
        rows = np.flatnonzero(strata == stratum)
        fold[rows] = (np.arange(len(rows)) * INNER_FOLDS // len(rows) + offset) % INNER_FOLDS
    return [fold == number for number in np.unique(fold)]
