"""A part's sorted pixels, pooled into cells: quieter than single pixels, and a quarter as many."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import cv2
import numpy as np
from numpy.typing import NDArray

from models.core.arrays import Bytes, Floats
from models.core.findings import UNKNOWN, Findings, OpenBelt, Pixels
from models.core.sources import Heights
from models.pixels.regions import Contour, as_mask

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
    heights: Heights | None

    @classmethod
    def of(cls, findings: Findings, mm_per_px: float) -> Self:
        pixels = findings.pixels
        assert pixels is not None
        side_px = 1 if mm_per_px > COARSE_PIXEL_MM else 2
        shape = [math.ceil(side / side_px) for side in pixels.classes.shape]
        logs = np.empty((findings.cube.shape[0], *shape), np.float32)

        def pool(tile: tuple[slice, Floats]) -> None:
            rows, own = tile
            logs[:, rows.start // side_px : math.ceil(rows.stop / side_px)] = _pooled_logs(own, side_px)

        list(findings.map_tiles(pool, pixels.tiles_with_logs))
        return cls(pixels, side_px, side_px * mm_per_px, logs, findings.heights)

    @cached_property
    def heights_mm(self) -> Floats | None:
        rows, columns = (
            range(side.start, side.start + count * self.side_px, self.side_px)
            for side, count in zip(self.pixels.window, self.logs.shape[1:], strict=True)
        )
        return self.heights.at_pixels(rows, columns) if self.heights else None

    @cached_property
    def brightness(self) -> Floats:
        """The mean (y, x) of each cell's log spectrum."""
        return np.asarray(self.logs.mean(axis=0))

    @cached_property
    def product(self) -> Bytes:
        return self.mostly(self.pixels.product)

    @cached_property
    def pixel_classes(self) -> Bytes:
        """With the scraps as UNKNOWN, since the search judges for itself what lies apart from the product."""
        classes, container = self.pixels.classes, self.pixels.container
        return np.where(container.scraps, np.uint8(UNKNOWN), classes) if isinstance(container, OpenBelt) else classes

    def mostly(self, mask: Bytes) -> Bytes:
        """The cells of which at least half lies in a mask of pixels."""
        return as_mask(_pooled(mask, self.side_px) >= 127)

    def spectra_in(self, chosen: NDArray[np.bool_]) -> Floats:
        """The log spectra (band, n) of some cells. Indexing by the mask is several times as slow."""
        return self.spectra_at(np.flatnonzero(chosen))

    def spectra_at(self, places: NDArray[np.intp]) -> Floats:
        """The log spectra (band, n) at places in a flattened mask."""
        return self.logs.reshape(len(self.logs), -1).take(places, axis=1)

    def of_one_hue(self, among: Bytes, logs: Floats) -> Bytes:
        """The cells of the mask `among` that differ from the log spectrum `logs` (band,) in little but brightness."""
        chosen = among > 0
        chosen[chosen] = (self.spectra_in(chosen) - logs[:, None]).std(axis=0) < SAME_HUE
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

    def in_pixels(self, outlines: list[Contour]) -> list[NDArray[np.int32]]:
        """Outlines of cells as places (n, 2) in the cube."""
        rows, columns = self.pixels.window
        first_middle = np.array([columns.start, rows.start], np.int32) + self.side_px // 2
        return [first_middle + self.side_px * outline[:, 0] for outline in outlines]


def _pooled_logs(logs: Floats, side: int) -> Floats:
    """The mean of `logs` (band, y, x) in each cell.

    A cell with a saturated pixel takes its darkest valid one, so that a glint does not grow.
    """
    if side == 1:
        return logs
    logs = _in_whole_cells(logs, side)
    one_tall_plane = logs.reshape(-1, logs.shape[2])
    pooled = _pooled(one_tall_plane, side)
    invalid = np.flatnonzero(np.isnan(pooled))
    rows, columns = np.divmod(invalid, pooled.shape[1])
    first_pixels = side * (rows * logs.shape[2] + columns)
    offsets = [down * logs.shape[2] + along for down, along in np.ndindex(side, side)]
    pooled.put(invalid, np.fmin.reduce([one_tall_plane.take(first_pixels + offset) for offset in offsets]))
    return pooled.reshape(len(logs), -1, pooled.shape[1])


def _pooled(plane: NDArray[Any], side: int) -> NDArray[Any]:
    """The mean of a plane (y, x) in each cell."""
    whole = _in_whole_cells(plane, side)
    return np.asarray(cv2.resize(whole, None, fx=1 / side, fy=1 / side, interpolation=cv2.INTER_AREA))


def _in_whole_cells(planes: NDArray[Any], side: int) -> NDArray[Any]:
    """An odd last row or column of (..., y, x) is repeated, so that it makes cells of its own."""
    missing = [(0, -length % side) for length in planes.shape[-2:]]
    if missing == [(0, 0), (0, 0)]:
        return planes
    return np.pad(planes, [(0, 0)] * (planes.ndim - 2) + missing, "edge")
