"""A part's sorted pixels, pooled into cells: quieter than single pixels, and a quarter as many."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import cv2
import numpy as np
from numpy.typing import NDArray

from models.core.arrays import Bytes, Floats
from models.core.findings import Findings, Pixels
from models.pixels.regions import as_mask

COARSE_PIXEL_MM = 1.1  # a pixel larger than this is a cell of its own, or a strip of 2 mm would be lost
FRINGE_PX = 5  # blur makes a fringe some pixels wide at any scale
SAME_HUE = 0.2  # RMS, in log units; a liner's folds and a belt's shadows differ by less


@dataclass(frozen=True)
class Cells:
    """Squares of `side_px` by `side_px` pixels. Where the scale is not known, a pixel counts as a millimetre."""

    pixels: Pixels
    side_px: int
    side_mm: float
    logs: Floats  # (band, y, x)
    heights_mm: Floats | None

    @classmethod
    def of(cls, findings: Findings, mm_per_px: float) -> Self:
        pixels = findings.pixels
        assert pixels is not None
        side_px = 1 if mm_per_px > COARSE_PIXEL_MM else 2
        tiles = findings.map_tiles(lambda tile: _pooled_logs(tile[1], side_px), pixels.logs)
        logs = np.concatenate(list(tiles), axis=1)
        rows, columns = (
            range(side.start, side.start + count * side_px, side_px)
            for side, count in zip(pixels.window, logs.shape[1:], strict=True)
        )
        heights_mm = findings.heights.at_pixels(rows, columns) if findings.heights else None
        return cls(pixels, side_px, side_px * mm_per_px, logs, heights_mm)

    @cached_property
    def product(self) -> Bytes:
        return self.mostly(self.pixels.product)

    def mostly(self, mask: Bytes) -> Bytes:
        """The cells of which at least half lies in a mask of pixels."""
        return as_mask(_pooled(mask, self.side_px) >= 127)

    def of_one_hue(self, among: Bytes, logs: Floats) -> Bytes:
        """The cells of the mask `among` that differ from the log spectrum `logs` (band,) in little but brightness."""
        chosen = among > 0
        chosen[chosen] = (self.logs[:, chosen].T - logs).std(axis=1) < SAME_HUE
        return as_mask(chosen)

    def count(self, length_mm: float) -> int:
        """How many cells make a length; at least one."""
        return max(1, round(length_mm / self.side_mm))

    def across(self, width_mm: float) -> int:
        """The odd number of cells that is nearest a width, or nearest a fringe's width if that is more."""
        width_cells = max(width_mm / self.side_mm, FRINGE_PX / self.side_px)
        return 2 * int(width_cells / 2) + 1

    def area(self, mask: NDArray[Any]) -> float:
        """In mm²."""
        return self.side_mm**2 * int(np.count_nonzero(mask))

    def in_pixels(self, outline: NDArray[np.int32]) -> NDArray[np.int32]:
        """An outline (n, 1, 2) of cells as places (n, 2) in the cube."""
        rows, columns = self.pixels.window
        middles = outline[:, 0] * self.side_px + self.side_px // 2
        return middles + np.array([columns.start, rows.start], np.int32)


def _pooled_logs(logs: Floats, side: int) -> Floats:
    """The mean of `logs` (band, y, x) in each cell.

    A cell with a saturated pixel takes its darkest valid one, so that a glint does not grow.
    """
    pooled = np.array([_pooled(plane, side) for plane in logs])
    bands, rows, columns = np.unravel_index(np.flatnonzero(np.isnan(pooled)), pooled.shape)
    for down, along in np.ndindex(side, side):
        y = np.minimum(side * rows + down, logs.shape[1] - 1)
        x = np.minimum(side * columns + along, logs.shape[2] - 1)
        pooled[bands, rows, columns] = np.fmin(pooled[bands, rows, columns], logs[bands, y, x])
    return pooled


def _pooled(plane: NDArray[Any], side: int) -> NDArray[Any]:
    """The mean of a plane (y, x) in each cell. An odd last row or column makes cells of its own."""
    if plane.shape[0] % side or plane.shape[1] % side:
        plane = np.pad(plane, [(0, -length % side) for length in plane.shape], "edge")
    return np.asarray(cv2.resize(plane, None, fx=1 / side, fy=1 / side, interpolation=cv2.INTER_AREA))
