"""Tables that answer for a Kohonen map, so that most points need no search.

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


class _Table:
    """Cells that cover `low` to `high`, with a layer around them that takes all that lies further out."""

    def __init__(
        self, low: Floats, high: Floats, finest: float, entries: Callable[[NDArray[np.float64]], Bytes]
    ) -> None:
        self.cell, self._entries = finest, entries
        while np.prod(shape := np.ceil((high - low) / self.cell).astype(int) + 3, dtype=float) > MOST_CELLS:
            self.cell *= 1.03
        self.origin: Floats = (low - 1.5 * self.cell).astype(np.float32)
        self._shape, self._last = shape, (shape - 1).astype(np.float32)
        self._strides = np.append(np.cumprod(shape[:0:-1])[::-1], 1).astype(np.float32)
        self._table = np.zeros(shape.prod(), np.uint8)

    def read(self, places: Floats) -> Bytes:
        """The entries for `places` (axes, n), which are (point - origin) / cell."""
        cells = np.floor(places)
        for row, last in zip(cells, self._last, strict=True):
            row.clip(np.float32(0), last, out=row)
        with np.errstate(invalid="ignore"):  # NaN becomes an index that is clipped to a corner
            indices = (self._strides @ cells if len(cells) > 1 else cells[0]).astype(np.intp)
        found = self._table.take(indices, mode="clip")
        if found.min() == UNVISITED:
            new = np.unique(indices[found == UNVISITED].clip(0, len(self._table) - 1))
            # In double precision, so that rounding cannot depend on which cells are filled together.
            middles = (np.column_stack(np.unravel_index(new, self._shape)) + 0.5) * self.cell + self.origin
            self._table[new] = self._entries(np.asarray(middles, np.float64))
            found = self._table.take(indices, mode="clip")
        return found


class WinnerTable(_Table):
    """One more than the neuron nearest each cell's middle. Near a border it errs either way, which a sum forgives."""

    MARGIN, FINEST_CELL = 6.0, 0.01  # in tissue spreads

    def __init__(self, weights: Floats) -> None:
        def winners(middles: NDArray[np.float64]) -> Bytes:
            return (nearest(weights, middles)[0] + 1).astype(np.uint8)

        super().__init__(
            weights.min(axis=0) - self.MARGIN, weights.max(axis=0) + self.MARGIN, self.FINEST_CELL, winners
        )


class ClassTable(_Table):
    """The class of the nearest neuron, or UNKNOWN beyond its reach. Cells that a border crosses are searched."""

    FINEST_CELL = 0.7  # in tissue spreads; finer cells take longer to survey than they save
    BORDER = 1
    SHIFT = np.uint8(3)  # an entry is the class plus this; UNKNOWN wraps round to 2

    def __init__(self, weights: Floats, classes: Bytes, reach: Floats) -> None:
        self._weights, self._classes, self._reach = weights, classes, reach
        around = reach.clip(0)[:, None]
        super().__init__((weights - around).min(axis=0), (weights + around).max(axis=0), self.FINEST_CELL, self._survey)

    def classes(self, places: Floats) -> Bytes:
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
        axes, classes = middles.shape[1], self.search(middles)
        half_diagonal = self.cell * np.sqrt(axes) / 2
        near = np.flatnonzero(nearest(self._weights, middles)[1] <= self._reach.max() + half_diagonal)
        corners = middles[near, None] + self.cell * np.array(list(product((-0.5, 0.5), repeat=axes)))
        crossed = (self.search(corners.reshape(-1, axes)).reshape(corners.shape[:2]) != classes[near, None]).any(axis=1)
        entries = classes + self.SHIFT
        entries[near[crossed]] = self.BORDER
        return entries
