"""What the search needs to know about where the product lies."""

from abc import ABC, abstractmethod

from models.core.arrays import Bytes, Floats
from models.pixels.foreign.finds import Find


class Place(ABC):
    """All masks are of cells."""

    searched: Bytes
    beside: Bytes  # what adjoins the searched cells, and mixes its colour into those at their border

    @abstractmethod
    def allowance(self, strangeness: Floats) -> Floats | float:
        """How many times stranger than elsewhere a cell may be, for where it lies."""

    @abstractmethod
    def clear_of_fringes(self, strange: Bytes) -> Bytes:
        """Where even a thin patch cannot be the fringe of something beside the product."""

    @abstractmethod
    def gaps(self, narrow: Bytes) -> Bytes:
        """The cells of `narrow` that are gaps in the product, too narrow for a pure cell of what lies under it."""

    @abstractmethod
    def crumbs_among_bits(self, glaring: Bytes) -> Bytes:
        """The cells of `glaring` that lie among loose bits of product, and whose colour is not that of a bit's fringe.

        A dark belt shows all around them, so a crumb there is not darker than its surroundings, as other specks are.
        """

    @abstractmethod
    def is_container(self, find: Find) -> bool:
        """Whether a find is part of what holds the product."""
