"""How well a process keeps within its limits."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

FEWEST_PARTS = 25
RANGE_OF_TWO = 1.128  # in sigmas, on average


class Capability(NamedTuple):
    """The distance from the mean to the nearer limit, in three sigmas."""

    cpk: float  # by the scatter from one part to the next
    ppk: float  # by all the scatter, drift included


def capability(values: NDArray[np.float64], least: float | None, most: float | None) -> Capability | None:
    """`values` are in the order of their parts. None if they are too few, or all the same."""
    if len(values) < FEWEST_PARTS or not np.ptp(values):
        return None
    mean = float(values.mean())
    room = min(np.inf if most is None else most - mean, np.inf if least is None else mean - least)
    short_term_sigma = float(np.abs(np.diff(values)).mean()) / RANGE_OF_TWO
    return Capability(room / (3 * short_term_sigma), room / (3 * float(values.std(ddof=1))))
