"""Lookup tables for a Kohonen map, so that most points need no search for their nearest neuron.

Space is cut into cells, and a cell is worked out when a point first lands in it, since real spectra visit few.
Its entry depends on the cell alone, never on what came before, so a replay gives the same answers.
"""

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from models.core.arrays import Bytes, Floats
from models.core.findings import UNKNOWN
from models.pixels.som import nearest, scores

MOST_CELLS = 2**24  # float32 counts exactly up to here
UNVISITED = 0  # so that untouched memory costs nothing
TILE_CELLS = 2048  # keeps their distances to all neurons in cache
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
            missing = np.flatnonzero(found == UNVISITED)
            found[missing] = self._fill(indices.take(missing).clip(0, len(self._table) - 1))
        return found

    def _fill(self, indices: NDArray[np.int32]) -> Bytes:
        """Works out the cells with these indices (n,), and gives their entries (n,)."""
        new = np.unique_counts(indices).values  # several times as quick as `np.unique`
        for start in range(0, len(new), TILE_CELLS):
            tile = new[start : start + TILE_CELLS]
            # In double precision, so that rounding cannot depend on which cells are filled together.
            middles = (np.column_stack(np.unravel_index(tile, self._shape)) + 0.5) * self.cell + self.origin
            self._table[tile] = self._entries(np.asarray(middles, np.float64))
        return self._table.take(indices)


class WinnerTable(_Table):
    """Holds the number of the neuron nearest each cell's middle, plus 1 because 0 is UNVISITED.

    A point near the border between two neurons may get the wrong one. Such errors go both ways, and so mostly
    cancel in a sum over many points: along a slanting border, and among the borders of many neurons.
    """

    # In tissue spreads.
    MARGIN = 6.0  # around the neurons
    CELL_ON_ONE_AXIS = 0.01  # no border slants there, and even so fine a table is small
    CELL_PER_SIDE = 0.005  # on more axes, for each neuron along the map's side; finer cells take many parts to fill

    def __init__(self, weights: Floats) -> None:
        self._weights = weights
        neurons, axes = weights.shape
        low = weights.min(axis=0) - self.MARGIN
        high = weights.max(axis=0) + self.MARGIN
        finest = self.CELL_ON_ONE_AXIS if axes == 1 else self.CELL_PER_SIDE * math.sqrt(neurons)
        super().__init__(low, high, finest, self._winners)

    def _winners(self, middles: NDArray[np.float64]) -> Bytes:
        return (nearest(self._weights, middles)[0] + 1).astype(np.uint8)


class ClassTable(_Table):
    """Holds the class of the nearest neuron, or UNKNOWN beyond that neuron's reach.

    A cell that a border between classes may cross holds BORDER, and each point in it gets an exact search.
    """

    FINEST_CELL = 0.7  # in tissue spreads; with finer cells, each new part has more to survey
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
        # (neuron, neuron): the most by which the gap between their scores changes from a cell's middle to a corner.
        self._swings = self.cell * np.abs(weights[:, None] - weights).sum(axis=-1, dtype=np.float64)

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
        """The entries of cells with these middles (n, axes): BORDER unless all that could win there agree."""
        cells, rivals = self._rivals(middles)
        entries = self._entries_if_won(middles.take(cells, axis=0), rivals)
        first_of_each_cell = np.flatnonzero(np.diff(cells, prepend=-1))
        lowest, highest = (extreme.reduceat(entries, first_of_each_cell) for extreme in (np.minimum, np.maximum))
        return np.where(lowest == highest, lowest, np.uint8(self.BORDER))

    def _rivals(self, middles: NDArray[np.float64]) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        """Pairs of a cell and a neuron that is at least as near as the middle's winner somewhere in it, cell by cell.

        The gap between two neurons' scores is linear in the point, so it is least in a corner.
        """
        at_the_middle = scores(self._weights, middles)
        winners = at_the_middle.argmin(axis=1)
        best = np.take_along_axis(at_the_middle, winners[:, None], axis=1)
        could_win = at_the_middle - self._swings.take(winners, axis=0) <= best
        return np.divmod(np.flatnonzero(could_win), len(self._weights))

    def _entries_if_won(self, middles: NDArray[np.float64], neurons: NDArray[np.intp]) -> Bytes:
        """The entry of each cell if that neuron won all of it: BORDER where its reach ends within the cell."""
        offsets = np.abs(middles - self._weights.take(neurons, axis=0))
        closest = np.linalg.norm((offsets - self.cell / 2).clip(0), axis=1)
        farthest = np.linalg.norm(offsets + self.cell / 2, axis=1)
        reach = self._reach[neurons]
        entries = np.where(closest <= reach, self._classes[neurons], np.uint8(UNKNOWN)) + self.SHIFT
        entries[(closest <= reach) & (reach < farthest)] = self.BORDER
        return entries
