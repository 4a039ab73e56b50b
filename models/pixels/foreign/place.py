"""What the search needs to know about where the product lies."""

from abc import ABC, abstractmethod

from models.core.arrays import Bytes, Floats
from models.pixels import regions
from models.pixels.foreign.cells import Cells
from models.pixels.foreign.finds import Find

MIXED_BORDER_MM = 3.0


class Place(ABC):
    """All masks are of cells."""

    searched: Bytes
    loose: Bytes  # the searched cells that lie among loose bits of product, and not on a piece

    @abstractmethod
    def allowance(self, strangeness: Floats) -> Floats | float:
        """How many times stranger than elsewhere a cell may be, for where it lies."""

    @abstractmethod
    def clear_of_fringes(self, strange: Bytes) -> Bytes:
        """Where even a thin patch cannot be the fringe of something beside the product."""

    @abstractmethod
    def unmixed(self, strange: Bytes) -> Bytes:
        """The searched cells of `strange`, less those whose colour may be mixed with the box's or the belt's."""

    @abstractmethod
    def gaps(self, narrow: Bytes) -> Bytes:
        """The cells of `narrow` that are gaps in the product, too narrow for a pure cell of what lies under it."""

    @abstractmethod
    def is_container(self, find: Find) -> bool:
        """Whether a find is part of what holds the product."""


def mixed_with(cells: Cells, surface: Bytes) -> Bytes:
    """A mask of the box or the belt, with the cells along its border into which it mixes its colour."""
    return regions.grown(surface, cells.count(MIXED_BORDER_MM))
