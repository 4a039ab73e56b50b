"""The band-pass filters that could be bought, and what a camera would see through them."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from models.core.errors import ModelError
from models.estimation.forms import Array

MOST_CANDIDATES = 100
FINEST_STEP = 1 / 4  # of the width: filters that lie closer see the same


@dataclass(frozen=True)
class Filters:
    centres_nm: Array  # rising
    width_nm: float  # at half of the peak's height
    weights: Array  # (measured band, filter)

    @classmethod
    def over(cls, measured_nm: Array, width_nm: float, least_nm: float = 0, most_nm: float = np.inf) -> Self:
        """Gaussian filters, centred on measured bands. `measured_nm` rises."""
        if len(measured_nm) < 2:
            raise ModelError("there is only one band, so there is nothing to choose")
        spacing_nm = np.gradient(measured_nm)
        # Where a filter spans several bands, one at either end would be judged by half of what it passes.
        from_an_end_nm = np.minimum(measured_nm - measured_nm[0], measured_nm[-1] - measured_nm)
        is_cut_off = (from_an_end_nm < width_nm / 2) & (spacing_nm < width_nm)
        usable_nm = measured_nm[~is_cut_off & (measured_nm >= least_nm) & (measured_nm <= most_nm)]
        if not len(usable_nm):
            span = f"from {measured_nm[0]:g} to {measured_nm[-1]:g} nm"
            raise ModelError(f"the bands run {span}, and no filter of that width and range fits into them")
        step_nm = max(FINEST_STEP * width_nm, np.ptp(usable_nm) / MOST_CANDIDATES)
        centres_nm = usable_nm[_spaced(usable_nm, step_nm)] if len(usable_nm) > MOST_CANDIDATES / 2 else usable_nm
        passed = 0.5 ** ((2 * (measured_nm[:, None] - centres_nm) / width_nm) ** 2) * spacing_nm[:, None]
        return cls(centres_nm, width_nm, passed / passed.sum(axis=0))

    @property
    def most_at_once(self) -> int:
        return len(_spaced(self.centres_nm, self.width_nm))

    def free_beside(self, chosen: list[int]) -> Array:
        """The filters that lie at least a width from all of the chosen."""
        return np.flatnonzero(_are_apart(self.centres_nm[:, None] - self.centres_nm[chosen], self.width_nm).all(axis=1))

    def evenly_spaced(self, count: int) -> list[int]:
        first_nm, last_nm = self.centres_nm[[0, -1]]
        wanted_nm = np.linspace(first_nm, last_nm, count) if count > 1 else [(first_nm + last_nm) / 2]
        nearest: list[int] = np.abs(np.subtract.outer(wanted_nm, self.centres_nm)).argmin(axis=1).tolist()
        if _are_apart(np.diff(self.centres_nm[nearest]), self.width_nm).all():
            return nearest
        packed = _spaced(self.centres_nm, self.width_nm)
        return [packed[round(place)] for place in np.linspace(0, len(packed) - 1, count)]


def _are_apart(differences_nm: Array | float, least_nm: float) -> Array:
    return np.asarray(np.abs(differences_nm) >= least_nm - 1e-6)  # 860.1 - 850.1 is not quite 10 in floats


def _spaced(rising_nm: Array, step_nm: float) -> list[int]:
    """The places of as many as can lie so far apart."""
    places: list[int] = []
    for place, nm in enumerate(rising_nm):
        if not places or _are_apart(nm - rising_nm[places[-1]], step_nm):
            places.append(place)
    return places
