"""What the bands of a capture have in common, and where one band's pattern lies in another."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from calibration.corners import Points
from calibration.geometry import Geometry
from calibration.parallax import CELL_PX, Window
from calibration.references import Floats, References

COLUMNS = 600  # about; a finer picture aligns no better
MIDDLE_SHARES = (0.28, 0.42)  # of the rows and columns; the trigger puts the part there
BARE_CONTRAST = 0.1  # of the other bands'
STRONGEST_EDGE = 4  # times the mean, so that a glint or the rim cannot outvote the product
BARE_SQUARES = 1.0  # a window of edges with a smaller sum of squares is bare, and must not match by its rounding
TIED_SHARE = 0.98  # of the best correlation: a second peak that reaches this matches as well
LOCAL_PX = 11  # what changes more slowly than this is light, not pattern

Match = tuple[Points, float]  # a shift (x, y), and the correlation there


class FarMatch(NamedTuple):
    shift: Points
    correlation: float
    is_tied: bool  # with another shift, such as the next period of a mesh


@dataclass(frozen=True)
class Pattern:
    edges: Floats  # (y, x), around zero
    contrast: float  # of the reflectance in the middle, without the noise


class PatternReader:
    """Looks at every band on one coarse grid, as if all that is in view lay at one height."""

    def __init__(self, geometry: Geometry, references: References, height_mm: float) -> None:
        grid = geometry.grid
        self.stride = max(1, round(grid.columns / COLUMNS))
        self.mm_per_px = self.stride * grid.mm_per_px
        shape = [CELL_PX * math.ceil(side / (self.stride * CELL_PX)) for side in (grid.rows, grid.columns)]
        rows, columns = (_middle(side, share) for side, share in zip(shape, MIDDLE_SHARES, strict=True))
        self.middle = rows, columns
        self.shape = shape[0], shape[1]

        y_mm, x_mm = np.indices(shape) * self.mm_per_px
        places_mm = np.dstack([x_mm + grid.left_mm, y_mm + grid.top_mm])
        self._maps = np.moveaxis(geometry.pixels(places_mm, height_mm), -1, 1).astype(np.float32, order="C")
        self._dark = self._on_the_grid(references.dark)
        self._gain = self._on_the_grid(references.gain)

    def _on_the_grid(self, planes: Floats) -> list[Floats]:
        return [_sample(plane, positions, outside=np.nan) for plane, positions in zip(planes, self._maps, strict=True)]

    def read(self, frame: NDArray[Any], band: int) -> Pattern:
        """Edge strength, which bands share even where one is dark and the other bright."""
        values = _sample(frame, self._maps[band])
        values -= self._dark[band]
        values *= self._gain[band]
        contrast = _contrast(values[self.middle])

        # From here on the planes are reused, so that they stay in the cache.
        smooth = cv2.sqrt(values.clip(0, np.inf, out=values), values)  # NumPy clips quicker with both bounds
        cv2.GaussianBlur(smooth, (3, 3), 0.6, smooth)
        along_x, along_y = cv2.Sobel(smooth, -1, 1, 0), cv2.Sobel(smooth, -1, 0, 1)
        # The last bit of `cv2.magnitude` depends on where its arrays lie in memory, so a replay would differ.
        edges = np.square(along_x, out=values)
        edges += np.square(along_y, out=along_y)
        cv2.sqrt(edges, edges)
        cv2.patchNaNs(edges, 0)
        edges *= 1 / max(float(edges[self.middle].mean()), 1e-9)
        edges.clip(0, STRONGEST_EDGE, out=edges)
        edges -= cv2.blur(edges, (LOCAL_PX, LOCAL_PX), along_x)
        return Pattern(edges, contrast)


def bands_with_contrast(patterns: Sequence[Pattern]) -> list[int]:
    contrasts = [pattern.contrast for pattern in patterns]
    # The strongest may be the odd one out, such as a band with a spot of stray light.
    usual = sorted(contrasts)[-2 if len(contrasts) > 2 else -1]
    return [band for band, contrast in enumerate(contrasts) if contrast > BARE_CONTRAST * usual]


def match(edges: Floats, wanted: Floats, window: Window, reach_px: int) -> Match:
    """How far (x, y) from its place the `window` of `wanted` lies in `edges`, and its correlation there."""
    return _best_of(_correlations(edges, wanted, window, reach_px))


def match_by_quarters(edges: Floats, wanted: Floats, window: Window, reach_px: int) -> tuple[Match, list[Match]]:
    """`match` for a window, and for each of its quarters.

    The window's correlations are those of the quarters, each weighed by how much pattern both sides have in it.
    """

    def strength(part: Window) -> float:
        return float(cv2.norm(edges[part]) * cv2.norm(wanted[part]))

    quarters = list(product(_halves(window[0]), _halves(window[1])))
    by_quarter = [_correlations(edges, wanted, quarter, reach_px) for quarter in quarters]
    weights = np.array(list(map(strength, quarters))) / max(strength(window), BARE_SQUARES)
    return _best_of(np.tensordot(weights, by_quarter, axes=1)), list(map(_best_of, by_quarter))


def _correlations(edges: Floats, wanted: Floats, window: Window, reach_px: int) -> Floats:
    return np.asarray(cv2.matchTemplate(_around(edges, window, reach_px), wanted[window], cv2.TM_CCOEFF_NORMED))


def _halves(side: slice) -> tuple[slice, slice]:
    middle = (side.start + side.stop) // 2
    return slice(side.start, middle), slice(middle, side.stop)


class FarMatcher:
    """`match` for many patterns against one, with a long reach. What they have in common is worked out once.

    It searches at full size. At half size the grain is lost that tells one period of a mesh from the next.
    """

    def __init__(self, wanted: Floats, window: Window, reach_px: int) -> None:
        self._window = window
        self._reach_px = reach_px
        template = wanted[window] - wanted[window].mean()
        self._template_shape = template.shape
        self._padded_shape = [cv2.getOptimalDFTSize(side + 2 * reach_px) for side in template.shape]
        self._spectrum = self._spectrum_of(template / max(float(np.linalg.norm(template)), 1e-9))

    def match(self, edges: Floats) -> FarMatch:
        """`edges` lie around zero everywhere, so the mean under the window need not be taken off."""
        around = _around(edges, self._window, self._reach_px)
        shifts = 2 * self._reach_px + 1  # along each axis
        spectrum = cv2.mulSpectrums(self._spectrum_of(around), self._spectrum, 0, conjB=True)
        products = cv2.idft(spectrum, flags=cv2.DFT_REAL_OUTPUT | cv2.DFT_SCALE, nonzeroRows=shifts)[:shifts, :shifts]

        rows, columns = self._template_shape
        sums = cv2.integral(np.square(around), sdepth=cv2.CV_32F)
        by_rows = sums[rows:] - sums[:-rows]
        squares = by_rows[:, columns:] - by_rows[:, :-columns]
        scores = products / np.sqrt(squares.clip(BARE_SQUARES, np.inf))
        shift, correlation = _best_of(scores)
        nearly_the_best = (scores > TIED_SHARE * correlation).view(np.uint8)
        peaks, _ = cv2.findContours(nearly_the_best, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
        return FarMatch(shift, correlation, is_tied=len(peaks) > 1)

    def _spectrum_of(self, plane: Floats) -> Floats:
        below, beside = np.subtract(self._padded_shape, plane.shape).tolist()
        return np.asarray(cv2.dft(cv2.copyMakeBorder(plane, 0, below, 0, beside, cv2.BORDER_CONSTANT)))


def _around(edges: Floats, window: Window, reach_px: int) -> Floats:
    """A window with `reach_px` more on every side, and zeros where that is beyond the pattern."""
    rows, columns = window
    shift = np.array([[1.0, 0, reach_px - columns.start], [0, 1, reach_px - rows.start]])
    size = (columns.stop - columns.start + 2 * reach_px, rows.stop - rows.start + 2 * reach_px)
    return np.asarray(cv2.warpAffine(edges, shift, size, flags=cv2.INTER_NEAREST))


def _best_of(scores: NDArray[Any]) -> Match:
    """`scores` (y, x) has the correlation at each shift, with no shift in its middle. One on its border is no match."""
    reach_px = len(scores) // 2
    _, best, _, (x, y) = cv2.minMaxLoc(scores)
    if not (0 < x < 2 * reach_px and 0 < y < 2 * reach_px):
        return np.zeros(2), 0.0

    def vertex(before: float, after: float) -> float:
        """The top of the parabola through the best score and its two neighbours, in pixels from the best."""
        return 0.5 * (after - before) / max(2 * best - before - after, 1e-9)

    fine = (x + vertex(scores[y, x - 1], scores[y, x + 1]), y + vertex(scores[y - 1, x], scores[y + 1, x]))
    return np.array(fine, np.float64) - reach_px, best


def _middle(side: int, share: float) -> slice:
    half = min(max(8, int(share * side / 2)), side // 2)
    return slice(side // 2 - half, side // 2 + half)


def _contrast(values: Floats) -> float:
    """From the covariance of pixels two apart, which share their pattern and not their noise."""
    valid = np.isfinite(values)
    if not valid.any():
        return 0.0
    detail = np.where(valid, values, cv2.mean(values, valid.view(np.uint8))[0])
    detail -= cv2.blur(detail, (2 * LOCAL_PX + 1, 2 * LOCAL_PX + 1))
    down, along = detail[2:] * detail[:-2], detail[:, 2:] * detail[:, :-2]
    covariance = (cv2.mean(down)[0] + cv2.mean(along)[0]) / 2
    return math.sqrt(max(covariance, 0))


def _sample(plane: NDArray[Any], positions: Floats, outside: float = 0) -> Floats:
    """`positions` are (2, y, x): x, and then y."""
    if plane.dtype not in (np.uint8, np.uint16, np.float32):
        plane = plane.astype(np.float32)
    x, y = positions
    return np.asarray(cv2.remap(plane, x, y, cv2.INTER_LINEAR, borderValue=outside), np.float32)
