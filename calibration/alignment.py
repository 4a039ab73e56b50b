"""Measures how the bands of one capture lie against each other.

Cameras side by side agree at one height only, so their disparity gives the height of the product. One camera
with LEDs in turn sees a part that moves, so the same shifts give the belt's travel.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from calibration.corners import Points
from calibration.geometry import Geometry
from calibration.references import Floats, References

Map = Callable[[Callable[[Any], Any], Iterable[Any]], Iterable[Any]]  # may spread work over threads

PATTERN_SHARES = (0.28, 0.42)  # of the grid's rows and columns, in its middle, where the trigger puts the part
TRAVEL_SHARE = 0.22  # of the grid's columns: how far the part may move either side of the middle band
LEAST_CORRELATION = 0.15
MOST_LEFTOVER_PX = 1.0
HEIGHT_MARGIN = 0.25  # of the calibrated span, beyond either end
HEIGHT_STEP_MM = 0.5


@dataclass(frozen=True)
class Alignment:
    height_mm: float | None = None  # None where it is not known, and the first board's plane stands in
    travel_mm: Points | None = None  # (band, 2)
    leftover_px: float | None = None
    problem: str | None = None


class Aligner:
    def __init__(self, geometry: Geometry, references: References, sequential: bool) -> None:
        self._geometry, self._sequential = geometry, sequential
        grid, heights = geometry.grid, geometry.heights_mm
        self._stride = max(1, round(grid.columns / 600))
        self.finds_height = len(heights) > 1 and len(geometry.lenses) > 1 and not sequential
        low, high = (min(heights), max(heights)) if self.finds_height else (heights[0], heights[0])
        margin_mm = HEIGHT_MARGIN * (high - low)
        self._heights_mm = np.arange(low - margin_mm, high + margin_mm + HEIGHT_STEP_MM / 2, HEIGHT_STEP_MM)
        middle_mm = np.array([grid.left_mm, grid.top_mm]) + np.array([grid.columns, grid.rows]) * grid.mm_per_px / 2
        self._expected_px = self._disparities(middle_mm, (low + high) / 2)

        reach_px = TRAVEL_SHARE * grid.columns if sequential else 2 * np.abs(self._expected_px).max() + 8
        self._reach = int(np.ceil(reach_px / self._stride))
        y, x = (
            np.arange(-half, half) * self._stride * grid.mm_per_px
            for share, side in zip(PATTERN_SHARES, (grid.rows, grid.columns), strict=True)
            if (half := max(8, int(share * side / self._stride / 2)) + self._reach)
        )
        self._maps = geometry.pixels(np.dstack(np.meshgrid(x, y)) + middle_mm, (low + high) / 2).astype(np.float32)
        self._dark, self._gain = (
            [_sample(*pair) for pair in zip(planes, self._maps, strict=True)]
            for planes in (references.dark, references.gain)
        )

    def align(self, frames: Sequence[NDArray[Any]] | NDArray[Any], each: Map = map) -> Alignment:
        if len(frames) < 2:
            return Alignment()
        edges = list(each(lambda band: self._edges(frames[band], band), range(len(frames))))
        # If the middle band matches nothing, it may be the odd one itself.
        for base in (len(frames) // 2, len(frames) // 2 - 1):
            pattern = edges[base][self._reach : -self._reach, self._reach : -self._reach]
            matches = list(each(partial(_match, pattern=pattern), edges[:base] + edges[base + 1 :]))
            matches.insert(base, (np.zeros(2), 1.0))
            unmatched = [band + 1 for band, (_, correlation) in enumerate(matches) if correlation < LEAST_CORRELATION]
            if len(unmatched) < len(frames) - 1:
                break
        else:
            needed = self.finds_height or self._sequential
            return Alignment(problem="the part shows no pattern by which to align the bands" if needed else None)
        if unmatched:
            return Alignment(problem=f"band {unmatched[0]} does not show what the others show")

        shifts = np.array([shift for shift, _ in matches])
        height_mm, travel_mm = None, None
        if self._sequential:
            travel_mm = shifts * self._stride * self._geometry.grid.mm_per_px
            leftover_px = self._stride * max(map(self._twist, edges, [pattern] * len(edges), shifts))
        else:
            misses = shifts * self._stride - (self._expected_px - self._expected_px[:, base : base + 1])
            best = int(np.square(misses - misses.mean(axis=1, keepdims=True)).sum(axis=(1, 2)).argmin())
            leftover_px = float(np.linalg.norm(misses[best] - np.median(misses[best], axis=0), axis=1).max())
            if self.finds_height and best in (0, len(misses) - 1):
                return Alignment(problem="the product's height is outside the calibrated range")
            height_mm = float(self._heights_mm[best]) if self.finds_height else None
        problem = f"the bands lie {leftover_px:.1f} px apart" if leftover_px > MOST_LEFTOVER_PX else None
        return Alignment(height_mm, travel_mm, leftover_px, problem)

    def _disparities(self, point_mm: Points, sampled_at_mm: float) -> Points:
        """(height, band, 2): how far, in grid pixels, a point at each height seems to lie from its place."""
        steps = point_mm + np.array([[0, 0], [1, 0], [0, 1]]) * self._geometry.grid.mm_per_px
        origin, right, down = self._geometry.pixels(steps, sampled_at_mm).transpose(1, 0, 2)
        to_grid = np.linalg.inv(np.stack([right - origin, down - origin], axis=-1))
        seen = np.array([self._geometry.pixels(point_mm, height) for height in self._heights_mm])
        return np.asarray(np.einsum("bij,hbj->hbi", to_grid, seen - origin))

    def _edges(self, frame: NDArray[Any], band: int) -> Floats:
        """Edge strength, which bands share even where one is dark and the other bright."""
        values = (_sample(frame, self._maps[band]) - self._dark[band]) * self._gain[band]
        smooth = cv2.GaussianBlur(np.sqrt(np.maximum(values, 0)), (3, 3), 0.8)
        strength = cv2.magnitude(cv2.Sobel(smooth, -1, 1, 0), cv2.Sobel(smooth, -1, 0, 1))
        cv2.patchNaNs(strength, 0)
        # Capped, so that a glint or the rim cannot outvote the product.
        return np.asarray(np.minimum(strength, 3 * cv2.mean(strength)[0]))

    def _twist(self, edges: Floats, pattern: Floats, shift: Points) -> float:
        """How far the pattern's quarters stray from their common shift, as when the part turns or slides."""
        rows, columns, slack = pattern.shape[0] // 2, pattern.shape[1] // 2, 4
        padded, whole = np.pad(edges, slack), np.rint(shift).astype(int)
        strays = [0.0]
        for top, left in ((0, 0), (0, columns), (rows, 0), (rows, columns)):
            x, y = whole + self._reach + (left, top)
            around = padded[y : y + rows + 2 * slack, x : x + columns + 2 * slack]
            own, correlation = _match(around, pattern[top : top + rows, left : left + columns])
            if correlation > 2 * LEAST_CORRELATION:  # a bare quarter says nothing
                strays.append(float(np.linalg.norm(own + whole - shift)))
        return max(strays)


def _sample(plane: NDArray[Any], positions: Floats) -> Floats:
    if plane.dtype not in (np.uint8, np.uint16, np.float32):
        plane = plane.astype(np.float32)
    return np.asarray(cv2.remap(plane, positions, None, cv2.INTER_LINEAR, borderValue=0), np.float32)


def _match(image: Floats, pattern: Floats) -> tuple[Points, float]:
    """Where (x, y) the pattern lies, counted from the image's middle, and its correlation there."""
    scores = cv2.matchTemplate(image, pattern, cv2.TM_CCOEFF_NORMED)
    _, best, _, (x, y) = cv2.minMaxLoc(scores)
    rows, columns = scores.shape
    if not (0 < x < columns - 1 and 0 < y < rows - 1):
        return np.zeros(2), 0.0

    def vertex(before: float, after: float) -> float:
        return 0.5 * (after - before) / max(2 * best - before - after, 1e-9)

    fine = (x + vertex(scores[y, x - 1], scores[y, x + 1]), y + vertex(scores[y - 1, x], scores[y + 1, x]))
    return np.array(fine, np.float64) - ((columns - 1) / 2, (rows - 1) / 2), best
