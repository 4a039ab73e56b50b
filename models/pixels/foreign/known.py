"""What some painted classes look like in all bands, and how far a spectrum is from that."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from models.core.arrays import Bytes, Floats
from models.pixels.foreign.percentiles import percentile_by_group
from models.pixels.som import distances_to_nearest, train_map
from models.pixels.spectra import SpectralSpace, fit_space, typical

SIDE = 6  # of the map of prototypes
SAMPLES = 20_000
MIXED_SHARE = 0.3  # of the samples: those that are blended with another
SHADED_SHARE = 0.5  # of the samples: those that are darkened
TOLERANCE = 0.04  # in log units: by so much a band differs between days, or at a border that is not quite aligned
SHADOW = 0.5  # in log units: the spread of the light that crevices take
BRIGHTNESS_SPREAD = 0.04  # in log units
MOST_EXTRA_LIGHT = 0.3  # in log units: a part may be this much brighter than any in training
AREAS_ACROSS = 5  # of a part, in which its light is judged
HIGHLIGHT_PERCENTILE = 98
DEEPEST_SHADOW = 1.0  # in log units, below the darkest that was painted


@dataclass(frozen=True)
class KnownSpectra:
    """Prototypes of the classes, their mixtures and their shadows.

    Shadow can make a tissue far darker, but nothing makes it much brighter. So brightness, the mean of a log
    spectrum, has limits of its own, which tell white plastic from bone.
    """

    space: SpectralSpace
    prototypes: Floats  # (prototype, axis)
    darkest: float
    brightest: float
    means: Floats  # (class, band): each class's usual spectrum

    @classmethod
    def fit(cls, classes: Sequence[Floats], floor: float, rng: np.random.Generator) -> Self:
        """From each class's spectra (n, band)."""
        clear = [spectra[typical(spectra, floor)].clip(0) for spectra in classes]
        space = fit_space(clear, [], floor, TOLERANCE)
        pool = np.concatenate([rng.choice(spectra, SAMPLES // len(clear)) for spectra in clear])
        samples = _blended_and_shaded(pool, rng)

        prototypes = train_map(space.project(samples), SIDE, rng)
        extremes = np.array([np.percentile(space.logs(spectra).mean(axis=1), [1, 99]) for spectra in clear])
        means = np.array([np.median(spectra, axis=0) for spectra in clear])
        darkest = float(extremes.min()) - DEEPEST_SHADOW
        brightest = float(extremes.max())
        return cls(space, prototypes, darkest, brightest, means)

    def in_the_light_of(self, brightness: Floats, product: Bytes) -> Self:
        """A copy whose `brightest` allows for a part that is brighter all over, from its brightness (y, x).

        Most areas of the part must be that bright, or a large white sheet would raise its own limit.
        """
        sample = brightness[::3, ::3]
        rows, columns = np.nonzero((product[::3, ::3] > 0) & np.isfinite(sample))
        if not rows.size:
            return self
        areas = AREAS_ACROSS * _in_runs(rows) + _in_runs(columns)
        highlights = percentile_by_group(sample[rows, columns], areas, HIGHLIGHT_PERCENTILE)
        this_part = float(np.median(highlights[areas])) + BRIGHTNESS_SPREAD
        return replace(self, brightest=float(np.clip(this_part, self.brightest, self.brightest + MOST_EXTRA_LIGHT)))

    def distances(self, logs: Floats) -> Floats:
        """The distance (...) of log spectra (band, ...) from the nearest prototype, in spreads. NaN if invalid."""
        flat = logs.reshape(len(logs), -1)
        with np.errstate(invalid="ignore"):
            distances = distances_to_nearest(self.prototypes, self.space.rotation @ flat - self.space.centre[:, None])
            brightness = flat.mean(axis=0)
            beyond = (brightness - brightness.clip(self.darkest, self.brightest)) / BRIGHTNESS_SPREAD
        return np.asarray(np.sqrt(distances * distances + beyond * beyond).reshape(logs.shape[1:]))


def _in_runs(places: NDArray[np.intp]) -> NDArray[np.intp]:
    """In which of AREAS_ACROSS equal runs, from the first place to the last, each one lies."""
    return np.asarray((places - places.min()) * AREAS_ACROSS // (np.ptp(places) + 1))


def _blended_and_shaded(spectra: Floats, rng: np.random.Generator) -> Floats:
    """The spectra (n, band), some blended with another of them and some darkened, at random."""
    column = (len(spectra), 1)
    blend = rng.random(column)
    is_mixed = rng.random(column) < MIXED_SHARE
    shade = np.abs(rng.normal(0, SHADOW, column))
    is_shaded = rng.random(column) < SHADED_SHARE
    others = rng.permutation(spectra)

    blended = spectra + np.where(is_mixed, blend, 0) * (others - spectra)
    light = np.exp(-np.where(is_shaded, shade, 0))
    return np.asarray(blended * light, np.float32)
