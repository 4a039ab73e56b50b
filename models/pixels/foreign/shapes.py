"""The connected parts of a mask of cells."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np
from numpy.typing import NDArray

from models.core.arrays import Bytes, Floats
from models.pixels import regions
from models.pixels.foreign.cells import Cells

AROUND_CELLS = 3  # the room that a shape's window leaves around it


@dataclass(frozen=True)
class Shape:
    cells: Cells
    outline: regions.Contour  # in cells
    window: tuple[slice, slice]
    inside: NDArray[np.bool_]  # its cells in the window
    area: float  # in mm²

    def share_of(self, mask: Bytes) -> float:
        """How much of it lies in a mask of cells."""
        return self.cells.area(np.logical_and(mask[self.window], self.inside)) / self.area

    def ring(self, farthest_cells: int) -> NDArray[np.bool_]:
        """The cells in the window that lie around it, but for those that touch it and have some of its colour."""
        mask = self.inside.view(np.uint8)
        return regions.grown(mask, farthest_cells) > regions.grown(mask, 1)

    def spectra_in(self, chosen: NDArray[np.bool_]) -> Floats:
        """The log spectra (band, n) of some cells in the window, which is quicker than to copy the window first."""
        rows, columns = np.divmod(np.flatnonzero(chosen), chosen.shape[1])
        top, left = (side.start for side in self.window)
        return self.cells.spectra_at((top + rows) * self.cells.logs.shape[2] + left + columns)


@dataclass(frozen=True)
class Shapes:
    """Those of one mask, the largest first. There can be thousands, so each is worked out only when it is asked for."""

    cells: Cells
    mask: Bytes
    outlines: list[regions.Contour]
    most_areas: NDArray[np.floating]  # in mm²; no shape has more

    @classmethod
    def of(cls, cells: Cells, mask: Bytes, least_mm2: float = 0, shortest_mm: float = 0) -> Self:
        """Leaves out those whose upright rectangle is smaller or shorter than that."""

        def is_large_enough(outline: regions.Contour) -> bool:
            _, _, width, height = cv2.boundingRect(outline)
            width_mm, height_mm = width * cells.side_mm, height * cells.side_mm
            return width_mm * height_mm >= least_mm2 and math.hypot(width_mm, height_mm) >= shortest_mm

        outlines = list(filter(is_large_enough, regions.contours(mask)))
        most_areas = cells.side_mm**2 * np.array([_most_cells(outline) for outline in outlines])
        largest_first = np.argsort(-most_areas, kind="stable")
        return cls(cells, mask, [outlines[index] for index in largest_first], most_areas[largest_first])

    def __iter__(self) -> Iterator[Shape]:
        return map(self.shape, range(len(self.outlines)))

    def shape(self, rank: int) -> Shape:
        outline = self.outlines[rank]
        x, y, width, height = cv2.boundingRect(outline)
        left, top = max(x - AROUND_CELLS, 0), max(y - AROUND_CELLS, 0)
        window = np.s_[top : y + height + AROUND_CELLS, left : x + width + AROUND_CELLS]
        enclosed = regions.filled([outline - np.array([left, top], np.int32)], self.mask[window].shape)
        inside = (enclosed & self.mask[window]) > 0
        return Shape(self.cells, outline, window, inside, self.cells.area(inside))

    def members(self) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        """For all their cells at once: the place (n,) of each in the flattened mask, and the rank (n,) of its shape."""
        if not self.outlines:
            return np.empty(0, np.intp), np.empty(0, np.intp)
        enclosed = regions.filled(self.outlines, self.mask.shape)
        count, numbered = cv2.connectedComponents(enclosed)
        labels = np.asarray(numbered, np.int32)
        x, y = np.array([outline[0, 0] for outline in self.outlines]).T
        rank_by_label = np.zeros(count, np.intp)
        rank_by_label[labels[y, x]] = np.arange(len(self.outlines))
        places = np.flatnonzero((enclosed & self.mask) > 0)
        return places, rank_by_label.take(labels.take(places))

    def mask_of(self, outlines: list[regions.Contour]) -> Bytes:
        return self.mask & regions.filled(outlines, self.mask.shape)


def _most_cells(outline: regions.Contour) -> float:
    """By Pick's theorem. An outline runs through the middles of its cells, so its own area leaves out a rim."""
    return float(cv2.contourArea(outline) + cv2.arcLength(outline, closed=True) / 2 + 1)
