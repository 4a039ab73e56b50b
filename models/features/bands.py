"""Features of the pixels' values, wherever in the region they lie."""

import math
from collections.abc import Callable, Collection, Iterator
from itertools import combinations
from typing import Self

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, model_validator

from models.core.describer import Describer
from models.core.errors import UnmeasurableError
from models.core.findings import Region
from models.features.moments import Moments, moments

PERCENTILES = (1, 5, 10, 25, 50, 75, 90, 95, 99)
STATISTICS = (*Moments._fields, *(f"p{percent:02}" for percent in PERCENTILES))
DARKEST = 1e-3  # logarithms and ratios take darker values as this, which is below a camera's noise
GOLDEN_RATIO = (1 + math.sqrt(5)) / 2
DERIVATIONS: dict[str, Callable[..., NDArray[np.float64]]] = {
    "band": lambda a: a,
    "log": lambda a: np.log(np.maximum(a, DARKEST)),
    "difference": np.subtract,
    "product": np.multiply,
    "ratio": lambda a, b: np.maximum(a, DARKEST) / np.maximum(b, DARKEST),
}


class BandStatistics(Describer):
    """Moments and percentiles of each band, its logarithm, and the differences, products and ratios of pairs."""

    max_pixels: int = Field(20_000, ge=100, le=1_000_000)
    max_paired_bands: int = Field(16, ge=0, le=32)

    def describe(self, region: Region, wanted: Collection[str] | None) -> dict[str, float]:
        stems = None if wanted is None else {name.rpartition("_")[0] for name in wanted}
        pixels = _sample(region, self.max_pixels)
        ranks = np.array(PERCENTILES) / 100 * (pixels.shape[1] - 1)
        below, above = np.floor(ranks).astype(int), np.ceil(ranks).astype(int)
        features: dict[str, float] = {}
        for kind, bands in self._derived_bands(len(region.bands)):
            stem = "_".join([kind, *(region.bands[band] for band in bands)])
            if stems is None or stem in stems:
                values = np.sort(DERIVATIONS[kind](*pixels[bands]))  # several times quicker than np.percentile
                percentiles = values[below] + (values[above] - values[below]) * (ranks - below)
                for statistic, value in zip(STATISTICS, (*moments(values), *percentiles), strict=True):
                    features[f"{stem}_{statistic}"] = float(value)
        return features

    def _derived_bands(self, count: int) -> Iterator[tuple[str, list[int]]]:
        for kind in ("band", "log"):
            yield from ((kind, [band]) for band in range(count))
        # Pairs grow with the square of the bands, and close neighbours in a spectrum say much the same.
        paired = np.linspace(0, count - 1, min(count, self.max_paired_bands)).round().astype(int).tolist()
        for kind in ("difference", "product", "ratio"):
            yield from ((kind, list(pair)) for pair in combinations(paired, 2))


class BandHistograms(Describer):
    """The share of pixels in each of `bins` equal bins. The outer bins also take whatever lies beyond them."""

    bins: int = Field(32, ge=2, le=256)
    low: float = 0.0
    high: float = 1.0
    max_pixels: int = Field(100_000, ge=100, le=1_000_000)

    @model_validator(mode="after")
    def _has_a_range(self) -> Self:
        if self.low >= self.high:
            raise ValueError("`low` must be below `high`")
        return self

    def describe(self, region: Region, wanted: Collection[str] | None) -> dict[str, float]:
        stems = None if wanted is None else {name.rpartition("_")[0] for name in wanted}
        features: dict[str, float] = {}
        sample = _sample(region, self.max_pixels)
        if np.mean((sample < self.low) | (sample > self.high)) > 1 / 2:
            raise UnmeasurableError(
                f"most values lie outside the histograms' range of {self.low:g} to {self.high:g}, around "
                f"{np.median(sample):.4g}; give reflectance from 0 to 1, or set `low` and `high` in the recipe",
                code="unlike_training",
            )
        for band, values in zip(region.bands, sample, strict=True):
            stem = f"histogram_{band}"
            if stems is None or stem in stems:
                counts, _ = np.histogram(values.clip(self.low, self.high), self.bins, (self.low, self.high))
                features |= {f"{stem}_bin{i:02}": float(count / values.size) for i, count in enumerate(counts, 1)}
        return features


def _sample(region: Region, limit: int) -> NDArray[np.float64]:
    """(band, pixel): the mask's pixels, or one from each of `limit` equal runs of them."""
    places = np.flatnonzero(region.mask)
    if places.size > limit:
        runs = np.arange(limit)
        # A fixed place in each run could fall in step with the rows, and see only a few columns.
        within_run = (runs * GOLDEN_RATIO) % 1
        run_length = places.size / limit
        places = places[((runs + within_run) * run_length).astype(int)]
    rows, columns = np.divmod(places, region.mask.shape[1])
    return region.planes[:, rows, columns].astype(np.float64, order="C")
