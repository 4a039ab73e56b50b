"""Cross-validation folds that keep groups whole. A fold is a mask of its held-out rows."""

import numpy as np

from models.estimation.forms import Array

INNER_FOLDS = 5


def group_folds(groups: Array, strata: Array, count: int, seed: int) -> list[Array]:
    """Deals the groups out like cards, one stratum after another, so that each fold gets its share of each."""
    _, first_rows, numbers = np.unique(groups, return_index=True, return_inverse=True)
    shuffled = np.random.default_rng(seed).permutation(len(first_rows))
    order = shuffled[np.argsort(strata[first_rows][shuffled], kind="stable")]
    fold = np.argsort(order)[numbers] % count
    return [fold == number for number in np.unique(fold)]


def repeats(groups: Array, strata: Array) -> bool:
    """Whether any stratum occurs in more than one group."""
    return any(len(set(groups[strata == stratum])) > 1 for stratum in np.unique(strata))


def tuning_folds(groups: Array, strata: Array, seed: int) -> list[Array]:
    # Of two groups, one alone shows a classifier nothing of how groups differ, and would tune it for another task.
    if repeats(groups, strata) and (len(np.unique(groups)) > 2 or len(np.unique(strata)) == 1):
        return group_folds(groups, strata, INNER_FOLDS, seed)
    # No group can be spared. Neighbouring rows tend to be alike, so hold out contiguous blocks.
    fold = np.zeros(len(groups), int)
    for offset, stratum in enumerate(np.unique(strata)):
        rows = np.flatnonzero(strata == stratum)
        fold[rows] = (np.arange(len(rows)) * INNER_FOLDS // len(rows) + offset) % INNER_FOLDS
    return [fold == number for number in np.unique(fold)]
