"""The connected parts of a mask of cells."""

from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np
from numpy.typing import NDArray

from models.core.arrays import Bytes, Floats
from models.pixels import regions
from models.pixels.foreign.cells import Cells

AROUND_CELLS = 3  # the room that a shape's window leaves around it
MOST_SAMPLED = 1000  # cells: more would hardly change a percentile


@dataclass(frozen=True)
class Shape:
    cells: Cells
    outline: regions.Contour  # in cells
    window: tuple[slice, slice]
    inside: NDArray[np.bool_]  # its cells in the window
    area: float  # in mm²

    @classmethod
    def of(cls, cells: Cells, mask: Bytes, outline: regions.Contour) -> Self:
        x, y, width, height = cv2.boundingRect(outline)
        left, top = max(x - AROUND_CELLS, 0), max(y - AROUND_CELLS, 0)
        window = np.s_[top : y + height + AROUND_CELLS, left : x + width + AROUND_CELLS]
        enclosed = regions.filled([outline - np.array([left, top], np.int32)], mask[window].shape)
        inside = (enclosed & mask[window]) > 0
        return cls(cells, outline, window, inside, cells.area(inside))

    def share_of(self, mask: Bytes) -> float:
        """How much of it lies in a mask of cells."""
        return self.cells.area(np.logical_and(mask[self.window], self.inside)) / self.area

    def ring(self, farthest_cells: int) -> NDArray[np.bool_]:
        """The cells in the window that lie around it, but for those that touch it and have some of its colour."""
        mask = self.inside.view(np.uint8)
        return regions.grown(mask, farthest_cells) > regions.grown(mask, 1)

    def sample_of(self, chosen: NDArray[np.bool_]) -> Floats:
        """The log spectra (band, n) of some cells in the window. Of very many, it takes some from all over."""
        places = np.flatnonzero(chosen)
        step = 1 + len(places) // MOST_SAMPLED
        rows, columns = np.divmod(places[::step], chosen.shape[1])
        top, left = (side.start for side in self.window)
        logs = self.cells.logs
        among_all_cells = (top + rows) * logs.shape[2] + left + columns
        return np.asarray(logs.reshape(len(logs), -1).take(among_all_cells, axis=1))


def largest_first(mask: Bytes, least_cells: float = 0) -> list[regions.Contour]:
    """The outlines of a mask's connected parts, but for those that cannot have `least_cells`."""
    outlines = (outline for outline in regions.contours(mask) if _most_cells(outline) >= least_cells)
    return sorted(outlines, key=cv2.contourArea, reverse=True)


def _most_cells(outline: regions.Contour) -> int:
    _, _, width, height = cv2.boundingRect(outline)
    return width * height
