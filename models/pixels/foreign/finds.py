"""Patches and specks, and how much each counts."""

from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from models.core.arrays import Bytes, Floats
from models.pixels import regions
from models.pixels.foreign.cells import Cells

EVEN = 0.15  # RMS, in log units: a patch whose cells differ by more is likely a cluster of glints
UNEVEN_WEIGHT = 1 / 6  # the least that such a patch counts for
SPECK_WEIGHT = 2
SMALLEST_SPECK_MM2 = 6.0
DARKER_THAN_AROUND = 0.55  # in log units, in some band
AROUND_CELLS = 3  # the room that a find's window leaves around it
INVALID_LOG = 10.0  # unlike any valid value


@dataclass(frozen=True)
class Find:
    outline: regions.Contour  # in cells
    window: tuple[slice, slice]
    inside: np.typing.NDArray[np.bool_]  # its cells in the window
    area: float
    weight: float  # the area that it counts as
    is_even: bool = False

    def share_of(self, mask: Bytes) -> float:
        """How much of it lies in a mask of cells."""
        return float(np.mean(mask[self.window][self.inside] > 0))


def patches(cells: Cells, solid: Bytes, certain: Bytes, no_glint: Bytes) -> list[Find]:
    """Cells that are `certain` count twice, and a patch that is uneven counts less, except where it can be no glint."""
    if cells.side_px == 1:
        certain = certain & ~regions.grown(~solid, 1)  # a coarse pixel on a patch's edge is never sure
    finds = []
    for outline, window, inside in _regions(solid):
        unevenness = _unevenness(cells.logs[:, *window][:, inside])
        is_even = unevenness <= EVEN
        discount = 1.0 if is_even else max((EVEN / unevenness) ** 2, UNEVEN_WEIGHT)
        weights = np.where(certain[window][inside], 2, 1) * np.where(no_glint[window][inside], 1, discount)
        area = cells.area(inside)
        finds.append(Find(outline, window, inside, area, weight=area * float(weights.mean()), is_even=is_even))
    return finds


def specks(cells: Cells, glaring: Bytes) -> list[Find]:
    """Those that are darker in some band than nearly all around them.

    A glint only adds light, and a fringe lies between its two sides, so neither can be.
    """
    finds = []
    for outline, window, inside in _regions(glaring):
        if (area := cells.area(inside)) < SMALLEST_SPECK_MM2:
            continue
        mask, logs = inside.view(np.uint8), cells.logs[:, *window]
        around = (regions.grown(mask, 2) > regions.grown(mask, 1)) & np.isfinite(logs).all(axis=0)
        if around.any():
            darker = np.percentile(logs[:, around], 20, axis=1) - np.percentile(logs[:, inside], 20, axis=1)
            if darker.max() > DARKER_THAN_AROUND:
                finds.append(Find(outline, window, inside, area, SPECK_WEIGHT * area))
    return finds


def joined(cells: Cells, finds: list[Find]) -> list[Find]:
    """Finds that overlap as one, the largest first. A glaring patch is a speck too."""
    mask = np.zeros(cells.logs.shape[1:], np.uint8)
    for find in finds:
        mask[find.window][find.inside] = 255
    whole = [Find(*region, cells.area(region[2]), cells.area(region[2])) for region in _regions(mask)]
    return sorted(whole, key=lambda find: -find.area)


def _unevenness(logs: Floats) -> float:
    """How near their median a third of some log spectra (band, n) lie, so that glints beside a piece do not hide it."""
    logs = np.nan_to_num(logs, nan=INVALID_LOG, neginf=-INVALID_LOG)
    distances = np.sqrt(np.square(logs - np.median(logs, axis=1, keepdims=True)).mean(axis=0))
    return float(np.percentile(distances, 33))


def _regions(mask: Bytes) -> Iterator[tuple[regions.Contour, tuple[slice, slice], np.typing.NDArray[np.bool_]]]:
    """Each connected part: its outline, a window with some room around it, and its cells in that window."""
    for outline in regions.contours(mask):
        x, y, width, height = cv2.boundingRect(outline)
        left, top = max(x - AROUND_CELLS, 0), max(y - AROUND_CELLS, 0)
        window = np.s_[top : y + height + AROUND_CELLS, left : x + width + AROUND_CELLS]
        enclosed = regions.filled([outline - np.array([left, top], np.int32)], mask[window].shape)
        yield outline, window, (enclosed & mask[window]) > 0
