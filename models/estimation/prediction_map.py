"""An estimator that learned from spectra, applied to each pixel of a cube."""

from dataclasses import dataclass
from functools import cache, cached_property
from itertools import pairwise

import cv2
import numpy as np
from numpy.typing import NDArray

from models.core.arrays import Floats
from models.core.findings import Region
from models.estimation.estimator import Estimator, Predictions
from models.estimation.forms import Array, chunks

WINDOWS_PX = (1, 3, 5, 9, 15)
SURVEYED_PIXELS = 3000
NEARLY_ALL = 0.95
MOST_UNLIKE = 0.1
WORTH_AVERAGING = 1.15  # times as many known pixels; a wider window gains a few at the product's edge anyway


@dataclass(frozen=True)
class PredictionMap:
    name: str  # of what is estimated
    # (y, x): an estimate, or a place in `labels`. NaN beside the product, and where invalid or unlike training.
    values: Floats
    product: NDArray[np.bool_]  # (y, x)
    labels: list[str]  # empty for a value
    window_px: int  # each spectrum was averaged over a square of this side

    def summary(self) -> dict[str, float]:
        """Of the pixels that have an estimate."""
        known = self.values[np.isfinite(self.values)].astype(np.float64)
        pixels = int(self.product.sum())
        figures = {"pixels": pixels, "unlike_pct": 100 * (1 - len(known) / pixels), "window_px": self.window_px}
        if not len(known):
            return figures
        if self.labels:
            shares = {f"{label}_pct": 100 * float(np.mean(known == place)) for place, label in enumerate(self.labels)}
            return shares | figures
        p05, median, p95 = np.percentile(known, [5, 50, 95]).tolist()
        spread = {"mean": float(known.mean()), "sd": float(known.std()), "p05": p05, "median": median, "p95": p95}
        return spread | figures


@dataclass(frozen=True)
class PixelSpectra:
    """The spectra of a region, as an estimator reads them."""

    region: Region
    estimator: Estimator
    columns: list[str]  # the estimator's name for each band

    def predict(self, spectra: Array) -> Predictions:
        """Of spectra (n, band)."""
        return self.estimator.predict(spectra[:, [self.columns.index(name) for name in self.estimator.inputs]])

    def mean(self) -> Array:
        return np.array([plane[self.region.mask].mean(dtype=np.float64) for plane in self.region.planes])

    def mean_of_the_estimates(self) -> float | None:
        """None unless nearly every pixel has one."""
        _, found = self._survey
        return float(found.value[~found.unlike].mean()) if np.mean(~found.unlike) >= NEARLY_ALL else None

    def unlike_pixels_matter(self, tolerance: float) -> bool:
        """Whether they are many, or change the label, or move the value by over `tolerance`."""
        _, found = self._survey
        if found.unlike.mean() > MOST_UNLIKE:
            return True
        spectra = self._averaged(self._surveyed, 1)
        both = self.predict(np.array([spectra.mean(axis=0), spectra[~found.unlike].mean(axis=0)]))
        if self.estimator.classes:
            return both.label[0] != both.label[1]
        return bool(abs(both.value[0] - both.value[1]) > tolerance)

    def estimates(self) -> Floats:
        """(y, x) over the region, as in a `PredictionMap`."""
        places = np.flatnonzero(self.region.mask)
        spectra = self._averaged(places, self.window_px)
        values = np.full(self.region.mask.shape, np.nan, np.float32)
        place_of = {label: place for place, label in enumerate(self.estimator.classes)}
        for rows in chunks(len(places), len(self.columns)):
            found = self.predict(spectra[rows])
            answers = [place_of.get(label, np.nan) for label in found.label] if place_of else found.value
            values.ravel()[places[rows]] = np.where(found.unlike, np.nan, answers)
        return values

    @property
    def window_px(self) -> int:
        return self._survey[0]

    @cached_property
    def _survey(self) -> tuple[int, Predictions]:
        """A pixel is far noisier than a laboratory's spectrum. This finds the least averaging that makes up for it."""

        @cache
        def found_with(side: int) -> Predictions:
            return self.predict(self._averaged(self._surveyed, side))

        def known(side: int) -> float:
            return float(np.mean(~found_with(side).unlike))

        for side, wider in pairwise(WINDOWS_PX):
            gains_little = known(side) >= NEARLY_ALL or known(wider) < min(WORTH_AVERAGING * known(side), NEARLY_ALL)
            if gains_little:
                return side, found_with(side)
        side = max(WINDOWS_PX, key=known)
        return side, found_with(side)

    @cached_property
    def _surveyed(self) -> Array:
        """One pixel from each of so many equal runs of them."""
        places = np.flatnonzero(self.region.mask)
        count = min(len(places), SURVEYED_PIXELS)
        within_runs = np.random.default_rng(0).random(count)
        return np.asarray(places[((np.arange(count) + within_runs) * len(places) / count).astype(int)])

    def _averaged(self, places: Array, side: int) -> Floats:
        """(place, band): the mean spectrum of the region's pixels in a square around each place."""
        mask = self.region.mask

        def total(plane: Array) -> Array:
            inside = np.where(mask, plane, 0).astype(np.float32, copy=False)
            return cv2.boxFilter(inside, -1, (side, side), normalize=False).ravel()[places]

        totals = np.column_stack([total(plane) for plane in self.region.planes])
        return np.asarray(totals / total(mask)[:, None])
