"""Where to search a product that lies loose on the belt, and how its edge differs from its middle."""

import cv2
import numpy as np

from models import regions
from models.foreign import finds
from models.foreign.cells import Cells
from models.foreign.finds import Find
from models.part import Bytes
from models.som import Floats

NARROWEST_MM = 10.0  # anything narrower is a scrap, or a fringe that looks like product
WIDEST_NOTCH_MM = 25.0  # a gap in the product's edge up to this wide counts as inside it
WIDEST_BITE_MM = 200.0  # and up to this wide, if something other than belt fills it
EDGE_SHARE = 0.5  # of the way from the edge to the middle
EDGE_PERCENTILE = 80
ABOVE_THE_EDGE, MOST_AT_THE_EDGE = 1.6, 3.0  # the bar there: so many times what is usual, and its cap
FILLED_SHARE = 0.9  # of the view


class OnTheBelt:
    """The product with all that lies on it. What lies beside it is left out."""

    def __init__(self, cells: Cells, belt_coloured: Bytes) -> None:
        self._cells, self._in_view = cells, ~regions.grown(cells.mostly(~cells.pixels.in_view), 1)
        product = regions.without_strips(cells.product, cells.count(NARROWEST_MM))
        notched, bitten = (regions.closed(product, cells.count(mm)) for mm in (WIDEST_NOTCH_MM, WIDEST_BITE_MM))
        belt = belt_coloured & self._in_view & ~notched
        if belt.any():
            nearby = belt & regions.grown(bitten, cells.count(WIDEST_NOTCH_MM))
            belt = cells.of_one_hue(belt, np.median(cells.logs[:, (nearby if nearby.any() else belt) > 0], axis=1))
        # In a bite it must touch the product, and not merely lie between two pieces.
        self.searched: Bytes = regions.touching(bitten & ~belt, notched) & self._in_view
        if np.mean(notched[self._in_view > 0] > 0) > FILLED_SHARE:
            self.searched = self._in_view  # the product fills the view, also where something covers a corner
        self.inside, self.beside = self.searched, ~self.searched
        self.near_the_walls: Bytes = np.zeros_like(self.searched)

    def strangeness(self, by_colour: Floats) -> Floats:
        """The edge of a cut dries, falls away from the light and takes colour from the belt.

        It does so all round, which foreign matter does not, so a cell there is held against the rest of the edge.
        """
        return np.asarray(by_colour / np.clip(ABOVE_THE_EDGE * self._usual_at_the_edge(by_colour), 1, MOST_AT_THE_EDGE))

    def patches(self, solid: Bytes, certain: Bytes) -> list[Find]:
        return finds.patches(self._cells, solid, certain)

    def specks(self, glaring: Bytes) -> list[Find]:
        return finds.specks(self._cells, glaring)

    def _usual_at_the_edge(self, strangeness: Floats) -> Floats:
        """For each cell, how strange the product usually is at that distance from its edge; zero further in."""
        belt, searched = self.beside & self._in_view, (self.searched > 0) & np.isfinite(strangeness)
        if not belt.any() or not searched.any():
            return np.zeros_like(strangeness)
        depths = cv2.distanceTransform(~belt, cv2.DIST_L2, 3).round().astype(np.intp)
        on_edge = searched & (depths <= EDGE_SHARE * depths[searched].max())
        edge_depths, edge_values = depths[on_edge], strangeness[on_edge]
        usual = np.zeros(depths.max() + 1, np.float32)
        for depth in np.unique(edge_depths):
            usual[depth] = np.percentile(edge_values[edge_depths == depth], EDGE_PERCENTILE)
        return usual[depths]
