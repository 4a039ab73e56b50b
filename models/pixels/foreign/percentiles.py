"""Percentiles as NumPy defines them, at a tenth of its cost for the many small samples of a search."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from models.core.arrays import Floats


def percentile(values: NDArray[Any], percent: float) -> Floats:
    """Along the last axis. NaN if any value is."""
    ordered = np.sort(values, axis=-1)
    below, share = divmod(percent / 100 * (ordered.shape[-1] - 1), 1)
    low = ordered[..., int(below)]
    between = low + share * (ordered[..., int(below) + 1] - low) if share else low
    highest = ordered[..., -1]  # NaN is sorted last
    return np.where(np.isnan(highest), highest, between)


def percentile_by_group(values: Floats, groups: NDArray[np.intp], percent: float) -> Floats:
    """Of finite values (n,), for each group from 0 to the highest. A group without values gets 0."""
    counts = np.bincount(groups)
    held = np.flatnonzero(counts)
    # One sort orders them by group, and within each by value.
    span = float(np.ptp(values)) + 1
    ordered = groups * span
    ordered += values
    ordered.sort()
    ranks = (np.cumsum(counts) - counts + percent / 100 * (counts - 1))[held]
    below, above = ordered[np.floor(ranks).astype(int)], ordered[np.ceil(ranks).astype(int)]
    percentiles = np.zeros(len(counts), np.float32)
    percentiles[held] = below + (ranks % 1) * (above - below) - held * span
    return percentiles
