"""Patches and specks, and how much each counts."""

from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from models.core.arrays import Bytes, Floats
from models.pixels import regions
from models.pixels.foreign.cells import Cells, spectra_in
from models.pixels.foreign.percentiles import percentile

EVEN = 0.15  # RMS, in log units: a patch whose cells differ by more is likely a cluster of glints
UNEVEN_WEIGHT = 1 / 6  # the least that such a patch counts for
CERTAIN_WEIGHT = 2
SPECK_WEIGHT = 2
SMALLEST_SPECK_MM2 = 6.0
DARKER_THAN_AROUND = 0.55  # in log units, in some band
DARK_PERCENTILE = 20  # at which a speck and the cells around it are compared
AROUND_CELLS = 3  # the room that a find's window leaves around it
INVALID_LOG = 10.0  # unlike any valid value


@dataclass(frozen=True)
class Find:
    outline: regions.Contour  # in cells
    window: tuple[slice, slice]
    inside: np.typing.NDArray[np.bool_]  # its cells in the window
    area: float  # in mm²
    weight: float  # the area that it counts as
    is_even: bool = False

    def share_of(self, mask: Bytes) -> float:
        """How much of it lies in a mask of cells."""
        return float(np.mean(mask[self.window][self.inside] > 0))


def patches(cells: Cells, solid: Bytes, certain: Bytes, no_glint: Bytes) -> list[Find]:
    """The connected parts of `solid`, each with its weight.

    Cells that are `certain` count twice. The cells of an uneven patch count less, unless they are in `no_glint`.
    """
    if cells.side_px == 1:
        certain = certain & ~regions.grown(~solid, 1)  # a coarse pixel on a patch's edge is never sure
    finds = []
    for outline, window, inside in _regions(solid):
        unevenness = _unevenness(spectra_in(cells.logs[:, *window], inside))
        is_even = unevenness <= EVEN
        discount = 1.0 if is_even else max((EVEN / unevenness) ** 2, UNEVEN_WEIGHT)
        for_certainty = np.where(certain[window][inside], CERTAIN_WEIGHT, 1)
        for_evenness = np.where(no_glint[window][inside], 1, discount)
        weights = for_certainty * for_evenness
        area = cells.area(inside)
        finds.append(Find(outline, window, inside, area, weight=area * float(weights.mean()), is_even=is_even))
    return finds


def specks(cells: Cells, glaring: Bytes, recognised: Bytes) -> list[Find]:
    """The connected parts of `glaring` that are darker in some band than nearly all cells around them.

    A glint only adds light, and a fringe's colour lies between those of its two sides, so neither passes this test.
    What is `recognised` as a painted contaminant need not.
    """
    finds = []
    for outline, window, inside in _regions(glaring, SMALLEST_SPECK_MM2 / cells.side_mm**2):
        area = cells.area(inside)
        speck = Find(outline, window, inside, area, weight=SPECK_WEIGHT * area)
        if area >= SMALLEST_SPECK_MM2 and (speck.share_of(recognised) > 1 / 2 or _is_darker_than_around(cells, speck)):
            finds.append(speck)
    return finds


def _is_darker_than_around(cells: Cells, find: Find) -> bool:
    mask = find.inside.view(np.uint8)
    logs = cells.logs[:, *find.window]
    ring = regions.grown(mask, 2) > regions.grown(mask, 1)
    around = ring & np.isfinite(logs).all(axis=0)
    if not around.any():
        return False
    level_around = percentile(spectra_in(logs, around), DARK_PERCENTILE)
    level_inside = percentile(spectra_in(logs, find.inside), DARK_PERCENTILE)
    return bool((level_around - level_inside).max() > DARKER_THAN_AROUND)


def strips(cells: Cells, strange: Bytes, shortest_mm: float) -> list[Find]:
    """The connected parts of `strange` that are at least so long, however thin."""
    finds = []
    for outline, window, inside in _regions(strange, shortest_mm / cells.side_mm):
        _, radius = cv2.minEnclosingCircle(outline)
        if 2 * radius * cells.side_mm >= shortest_mm:
            area = cells.area(inside)
            finds.append(Find(outline, window, inside, area, weight=area))
    return finds


def joined(cells: Cells, finds: list[Find]) -> list[Find]:
    """Merge the finds that overlap, since a glaring patch is also found as a speck. The largest comes first."""
    mask = np.zeros(cells.logs.shape[1:], np.uint8)
    for find in finds:
        mask[find.window][find.inside] = 255
    merged = []
    for outline, window, inside in _regions(mask):
        area = cells.area(inside)
        merged.append(Find(outline, window, inside, area, weight=area))
    return sorted(merged, key=lambda find: -find.area)


def _unevenness(logs: Floats) -> float:
    """The RMS distance from their median within which a third of the log spectra (band, n) lie.

    Only a third count, so that glints beside a piece do not make the piece look uneven.
    """
    logs = np.fmin(logs, INVALID_LOG).clip(-INVALID_LOG)  # fmin turns NaN into INVALID_LOG
    distances = np.sqrt(np.square(logs - percentile(logs, 50)[:, None]).mean(axis=0))
    return float(percentile(distances, 33))


def _regions(
    mask: Bytes, least_cells: float = 0
) -> Iterator[tuple[regions.Contour, tuple[slice, slice], np.typing.NDArray[np.bool_]]]:
    """Each connected part that may be large enough: its outline, a window with room around it, and its cells there."""
    for outline in regions.contours(mask):
        x, y, width, height = cv2.boundingRect(outline)
        if width * height < least_cells:
            continue
        left, top = max(x - AROUND_CELLS, 0), max(y - AROUND_CELLS, 0)
        window = np.s_[top : y + height + AROUND_CELLS, left : x + width + AROUND_CELLS]
        enclosed = regions.filled([outline - np.array([left, top], np.int32)], mask[window].shape)
        yield outline, window, (enclosed & mask[window]) > 0
