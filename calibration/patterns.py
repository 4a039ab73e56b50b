"""What the bands of a capture have in common, and where one band's pattern lies in another."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from calibration.corners import Points
from calibration.geometry import Geometry
from calibration.parallax import CELL_PX, Map, Window, shrunk
from calibration.references import Floats, References

COLUMNS = 600  # about; a finer picture aligns no better
MIDDLE_SHARES = (0.28, 0.42)  # of the rows and columns; the trigger puts the part there
BARE_CONTRAST = 0.1  # of the other bands'
STRONGEST_EDGE = 4  # times the mean, so that a glint or the rim cannot outvote the product
FINE_REACH_PX = 6  # around a match at half size, which on a heap may be that of another height
LOCAL_PX = 11  # what changes more slowly than this is light, not pattern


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
        smooth = np.sqrt(values.clip(0, np.inf, out=values), out=values)  # thrice as quick as without a top
        cv2.GaussianBlur(smooth, (3, 3), 0.6, smooth)
        along_x, along_y = cv2.Sobel(smooth, -1, 1, 0), cv2.Sobel(smooth, -1, 0, 1)
        # The last bit of `cv2.magnitude` depends on where its arrays lie in memory, so a replay would differ.
        edges = np.square(along_x, out=values)
        edges += np.square(along_y, out=along_y)
        np.sqrt(edges, out=edges)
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


def match_far(
    patterns: Sequence[Floats], base: int, window: Window, reach_px: int, map_tiles: Map
) -> list[tuple[Points, float]]:
    """`match` for each pattern against one of them, with a long reach: at half size, then in full around that match."""
    rows, columns = (slice(side.start // 2, side.stop // 2) for side in window)
    half_base = shrunk(patterns[base], 2)

    def match_to_base(index: int) -> tuple[Points, float]:
        if index == base:
            return np.zeros(2), 1.0
        roughly, correlation = match(shrunk(patterns[index], 2), half_base, (rows, columns), math.ceil(reach_px / 2))
        if correlation <= 0:
            return roughly, correlation
        x, y = np.rint(2 * roughly).astype(int).tolist()
        return match(patterns[index], patterns[base], window, FINE_REACH_PX, expected=(x, y))

    return list(map_tiles(match_to_base, range(len(patterns))))


def match(
    edges: Floats, wanted: Floats, window: Window, reach_px: int, expected: tuple[int, int] = (0, 0)
) -> tuple[Points, float]:
    """How far (x, y) from its place the `window` of `wanted` lies in `edges`, and its correlation there.

    It is looked for within `reach_px` of the `expected` shift.
    """
    rows, columns = window
    left, top = columns.start + expected[0] - reach_px, rows.start + expected[1] - reach_px
    around = cv2.warpAffine(
        edges,
        np.array([[1.0, 0, -left], [0, 1, -top]]),
        (columns.stop - columns.start + 2 * reach_px, rows.stop - rows.start + 2 * reach_px),
        flags=cv2.INTER_NEAREST,
    )
    scores = cv2.matchTemplate(around, wanted[window], cv2.TM_CCOEFF_NORMED)
    _, best, _, (x, y) = cv2.minMaxLoc(scores)
    if not (0 < x < 2 * reach_px and 0 < y < 2 * reach_px):
        return np.zeros(2), 0.0

    def vertex(before: float, after: float) -> float:
        """The top of the parabola through the best score and its two neighbours, in pixels from the best."""
        return 0.5 * (after - before) / max(2 * best - before - after, 1e-9)

    fine = (x + vertex(scores[y, x - 1], scores[y, x + 1]), y + vertex(scores[y - 1, x], scores[y + 1, x]))
    return np.array(fine, np.float64) - reach_px + expected, best


def _middle(side: int, share: float) -> slice:
    half = min(max(8, int(share * side / 2)), side // 2)
    return slice(side // 2 - half, side // 2 + half)


def _contrast(values: Floats) -> float:
    """From the covariance of pixels two apart, which share their pattern and not their noise."""
    valid = np.isfinite(values)
    if not valid.any():
        return 0.0
    detail = values.copy() if valid.all() else np.where(valid, values, values[valid].mean())
    detail -= cv2.blur(detail, (2 * LOCAL_PX + 1, 2 * LOCAL_PX + 1))
    covariance = (np.mean(detail[2:] * detail[:-2]) + np.mean(detail[:, 2:] * detail[:, :-2])) / 2
    return float(np.sqrt(max(covariance, 0)))


def _sample(plane: NDArray[Any], positions: Floats, outside: float = 0) -> Floats:
    """`positions` are (2, y, x): x, and then y."""
    if plane.dtype not in (np.uint8, np.uint16, np.float32):
        plane = plane.astype(np.float32)
    x, y = positions
    return np.asarray(cv2.remap(plane, x, y, cv2.INTER_LINEAR, borderValue=outside), np.float32)
