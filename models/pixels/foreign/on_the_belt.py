"""Where to search a product that lies loose on the belt, and how its edge differs from its middle."""

import cv2
import numpy as np

from models.core.arrays import Bytes, Floats
from models.core.findings import OpenBelt
from models.pixels import regions
from models.pixels.foreign.blends import blends
from models.pixels.foreign.cells import Cells
from models.pixels.foreign.finds import Find
from models.pixels.foreign.known import KnownSpectra
from models.pixels.foreign.percentiles import percentile_by_group
from models.pixels.foreign.place import Place
from models.pixels.outlines import SCRAP_SHARE

NARROWEST_MM = 10.0  # anything narrower is a scrap, or a fringe that looks like product
WIDEST_NOTCH_MM = 25.0  # a gap in the product's edge up to this wide is searched, even if it looks like belt
WIDEST_BITE_MM = 200.0  # in a gap up to this wide, only what has the hue of the belt nearby is taken for belt
FRINGE_CELLS = 3  # the belt begins this near a piece
FILLED_SHARE = 0.9  # of the view: a product that covers more has no belt around it

EDGE_SHARE = 0.5  # of the way from the edge to the middle
EDGE_PERCENTILE = 80
ABOVE_THE_EDGE = 1.6  # times what is usual there
MOST_ALLOWANCE = 3.0


class OnTheBelt(Place):
    """The product with all that lies on it or across its edge.

    What lies apart from it is left out. But nothing lies apart from a product that is scattered, as dice are.
    """

    def __init__(self, cells: Cells, belt: OpenBelt, belt_coloured: Bytes, tissues: KnownSpectra) -> None:
        self._cells = cells
        self._tissues = tissues
        self._in_view = ~regions.grown(cells.mostly(~belt.in_view), 1)
        product = regions.without_strips(cells.product, cells.count(NARROWEST_MM))

        def fills_the_view(mask: Bytes) -> bool:
            return cells.area(mask & self._in_view) > FILLED_SHARE * cells.area(self._in_view)

        body = product if fills_the_view(product) else regions.closed(product, cells.count(WIDEST_NOTCH_MM))
        if fills_the_view(body):
            self._main_part = self.searched = self._in_view
        else:
            not_belt = ~_belt(cells, belt_coloured & self._in_view & ~body, product) & self._in_view
            # Opened, so that a fringe of mixed cells does not join the product to a scrap beside it.
            self._main_part = regions.touching(regions.opened(not_belt, 3) | body, body) & self._in_view
            loose_bits = cells.product & self._in_view & ~self._main_part
            is_scattered = cells.area(loose_bits) > SCRAP_SHARE * cells.area(cells.product)
            self.searched = not_belt if is_scattered else self._main_part
        # Loose bits are all edge, so to spare their edges would spare everything.
        self.beside = ~self._in_view | (regions.grown(self._main_part, FRINGE_CELLS) & ~self.searched)

    def allowance(self, strangeness: Floats) -> Floats | float:
        """Between 1 and MOST_ALLOWANCE for each cell, from the cells that lie as far from the product's edge.

        The edge of a cut dries, falls away from the light and takes colour from the belt. It does so all round,
        which foreign matter does not.
        """
        belt = ~self._main_part & self._in_view
        if not belt.any() or not (measured := (self._main_part > 0) & np.isfinite(strangeness)).any():
            return 1.0
        depths = cv2.distanceTransform(~belt, cv2.DIST_L2, 3).round().astype(np.intp)
        on_edge = measured & (depths <= EDGE_SHARE * depths[measured].max())
        if not on_edge.any():
            return 1.0
        usual = np.append(percentile_by_group(strangeness[on_edge], depths[on_edge], EDGE_PERCENTILE), np.float32(0))
        return np.asarray(np.clip(ABOVE_THE_EDGE * usual, 1, MOST_ALLOWANCE).take(depths, mode="clip"))

    def clear_of_fringes(self, strange: Bytes) -> Bytes:
        return self.searched  # the allowance covers the fringe along the belt

    def gaps(self, narrow: Bytes) -> Bytes:
        return np.zeros_like(narrow)

    def crumbs_among_bits(self, glaring: Bytes) -> Bytes:
        among_bits = glaring & ~self._main_part
        # Kept a cell from all else, so that it has no colour of a crumb beside it.
        bare_belt = self._in_view & ~regions.grown(self.searched, 1)
        if not among_bits.any() or not bare_belt.any():
            return np.zeros_like(glaring)
        # The nearest, since a belt can have stains, and parts of other colours.
        belt_logs = self._cells.spectra_at(regions.nearest_places(bare_belt)[among_bits > 0])
        return among_bits & ~blends(self._cells, among_bits, belt_logs, self._tissues)

    def is_container(self, find: Find) -> bool:
        return False


def _belt(cells: Cells, belt_coloured: Bytes, product: Bytes) -> Bytes:
    """The cells of `belt_coloured` that are really belt.

    The pixel map takes many things for belt. So in a gap in the product, a cell must also have the hue of the belt
    nearby.
    """
    with_gaps = regions.closed(product, cells.count(WIDEST_BITE_MM))
    nearby = belt_coloured & regions.grown(with_gaps, cells.count(WIDEST_NOTCH_MM))
    if not nearby.any():
        return belt_coloured
    usual = np.median(cells.spectra_in(nearby > 0), axis=1)
    belt_outside = belt_coloured & ~with_gaps
    belt_in_gaps = cells.of_one_hue(belt_coloured & with_gaps, usual)
    return belt_outside | belt_in_gaps
