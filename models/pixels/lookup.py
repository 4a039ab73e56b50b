"""Lookup tables for a Kohonen map, so that most points need no search for their nearest neuron.

Space is cut into cells, and a cell is worked out when a point first lands in it, since real spectra visit few.
Its entry depends on the cell alone, never on what came before, so a replay gives the same answers.
"""

from collections.abc import Callable
from itertools import product

import numpy as np
from numpy.typing import NDArray

from models.core.arrays import Bytes, Floats
from models.core.findings import UNKNOWN
from models.pixels.som import nearest

MOST_CELLS = 2**24  # float32 counts exactly up to here
UNVISITED = 0  # so that untouched memory costs nothing
CELL_GROWTH = 1.03  # the factor by which cells are enlarged, step by step, until the table fits


class _Table:
    """Cells that cover `low` to `high` (axes,), with a layer around them that takes all that lies further out.

    `entries` gives the entries (n,) of the cells whose middles (n, axes) it is passed.
    """

    def __init__(
        self, low: Floats, high: Floats, finest: float, entries: Callable[[NDArray[np.float64]], Bytes]
    ) -> None:
        def shape_for(cell: float) -> NDArray[np.int_]:
            return np.asarray(np.ceil((high - low) / cell) + 3, int)  # 1.5 cells more at each end

        self.cell = finest
        while np.prod(shape_for(self.cell), dtype=float) > MOST_CELLS:
            self.cell *= CELL_GROWTH
        self.origin: Floats = (low - 1.5 * self.cell).astype(np.float32)
        self._entries = entries
        self._shape = shape_for(self.cell)
        self._last = (self._shape - 1).astype(np.float32)
        # Row-major: an axis's stride is the product of the sizes of the axes after it.
        self._strides = np.append(np.cumprod(self._shape[:0:-1])[::-1], 1).astype(np.float32)
        self._table = np.zeros(self._shape.prod(), np.uint8)

    def read(self, places: Floats) -> Bytes:
        """The entries for `places` (axes, n), which are (point - origin) / cell."""
        cells = np.floor(places)
        for row, last in zip(cells, self._last, strict=True):
            row.clip(np.float32(0), last, out=row)
        with np.errstate(invalid="ignore"):  # NaN becomes an index that is clipped to a corner
            indices = (self._strides @ cells if len(cells) > 1 else cells[0]).astype(np.int32)
        found = self._table.take(indices, mode="clip")
        if found.min() == UNVISITED:
            new = np.unique(indices[found == UNVISITED].clip(0, len(self._table) - 1))
            # In double precision, so that rounding cannot depend on which cells are filled together.
            middles = (np.column_stack(np.unravel_index(new, self._shape)) + 0.5) * self.cell + self.origin
            self._table[new] = self._entries(np.asarray(middles, np.float64))
            found = self._table.take(indices, mode="clip")
        return found


class WinnerTable(_Table):
    """Holds the number of the neuron nearest each cell's middle, plus 1 because 0 is UNVISITED.

    A point near the border between two neurons may get the wrong one. Such errors go both ways, and so mostly
    cancel in a sum over many points.
    """

    MARGIN = 6.0  # in tissue spreads, around the neurons
    FINEST_CELL = 0.01  # in tissue spreads

    def __init__(self, weights: Floats) -> None:
        self._weights = weights
        low = weights.min(axis=0) - self.MARGIN
        high = weights.max(axis=0) + self.MARGIN
        super().__init__(low, high, self.FINEST_CELL, self._winners)

    def _winners(self, middles: NDArray[np.float64]) -> Bytes:
        return (nearest(self._weights, middles)[0] + 1).astype(np.uint8)


class ClassTable(_Table):
    """Holds the class of the nearest neuron, or UNKNOWN beyond that neuron's reach.

    A cell that a border between classes crosses holds BORDER, and each point in it gets an exact search.
    """

    FINEST_CELL = 0.7  # in tissue spreads; finer cells take longer to survey than they save
    BORDER = 1
    SHIFT = np.uint8(3)  # an entry is the class plus this; UNKNOWN wraps round to 2

    def __init__(self, weights: Floats, classes: Bytes, reach: Floats) -> None:
        self._weights = weights
        self._classes = classes
        self._reach = reach
        radii = reach.clip(0)[:, None]
        low = (weights - radii).min(axis=0)
        high = (weights + radii).max(axis=0)
        super().__init__(low, high, self.FINEST_CELL, self._survey)

    def classes(self, places: Floats) -> Bytes:
        """The classes (n,) at `places` (axes, n), which are (point - origin) / cell."""
        found = self.read(places)
        border = np.flatnonzero(found == self.BORDER)
        found -= self.SHIFT
        with np.errstate(invalid="ignore"):
            found[border] = self.search(places.take(border, axis=1).T * np.float32(self.cell) + self.origin)
        return found

    def search(self, points: NDArray[np.floating]) -> Bytes:
        """The exact classes of points (n, axes). NaN fails the comparison, so it is UNKNOWN."""
        winners, distances = nearest(self._weights, points)
        return np.where(distances <= self._reach[winners], self._classes[winners], np.uint8(UNKNOWN))

    def _survey(self, middles: NDArray[np.float64]) -> Bytes:
        """The entries of cells with these middles (n, axes): BORDER where a corner's class is not the middle's."""
        axes = middles.shape[1]
        classes = self.search(middles)
        half_diagonal = self.cell * np.sqrt(axes) / 2
        _, distances = nearest(self._weights, middles)
        near = np.flatnonzero(distances <= self._reach.max() + half_diagonal)  # the others are UNKNOWN throughout
        corners = middles[near, None] + self.cell * np.array(list(product((-0.5, 0.5), repeat=axes)))
        corner_classes = self.search(corners.reshape(-1, axes)).reshape(corners.shape[:2])
        crossed = (corner_classes != classes[near, None]).any(axis=1)
        entries = classes + self.SHIFT
        entries[near[crossed]] = self.BORDER
        return entries
