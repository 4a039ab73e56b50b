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
    # One sort orders them by group, and within each by value.
    lowest, span = float(values.min()), float(np.ptp(values)) + 1
    ordered = np.sort(groups * span + (values - lowest)) - np.repeat(np.arange(len(counts)) * span, counts) + lowest
    ranks = np.cumsum(counts) - counts + percent / 100 * (counts - 1)
    return np.where(counts > 0, np.interp(ranks, np.arange(len(ordered)), ordered), 0).astype(np.float32)
