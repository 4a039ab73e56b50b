"""Where to search a product that lies loose on the belt, and how its edge differs from its middle."""

import cv2
import numpy as np

from models.core.arrays import Bytes, Floats
from models.core.findings import OpenBelt
from models.pixels import regions
from models.pixels.foreign.blends import blends
from models.pixels.foreign.cells import Cells
from models.pixels.foreign.finds import Find
from models.pixels.foreign.known import DEEPEST_SHADOW, KnownSpectra
from models.pixels.foreign.percentiles import percentile_by_group
from models.pixels.foreign.place import Place, mixed_with

NARROWEST_MM = 10.0  # anything narrower is a scrap, or a fringe that looks like product
WIDEST_NOTCH_MM = 25.0  # a gap in the product's edge up to this wide is searched, even if it looks like belt
WIDEST_BITE_MM = 200.0  # in a gap up to this wide, only what has the hue of the belt nearby is taken for belt
BIT_SHARE = 0.1  # of the product: a smaller piece is a bit; what hides a larger one makes too many pixels unknown
SCATTERED_SHARE = 0.05  # of the product: with more of it in bits, it is scattered
FRINGE_CELLS = 3  # the belt begins this near a piece
FILLED_SHARE = 0.9  # of the view: a product that covers more has no belt around it

EDGE_SHARE = 0.5  # of the way from the edge to the middle
EDGE_PERCENTILE = 80
ABOVE_THE_EDGE = 1.6  # times what is usual there
MOST_ALLOWANCE = 3.0


class OnTheBelt(Place):
    """The pieces of product, with all that lies on them or across their edges.

    What lies apart from a few cuts is left out. But nothing lies apart from a product that is scattered, as dice are:
    it goes with them, or may hide one. That is `loose`.
    """

    def __init__(
        self, cells: Cells, belt: OpenBelt, belt_coloured: Bytes, painted: Bytes, tissues: KnownSpectra
    ) -> None:
        self._cells = cells
        self._painted = painted
        self._tissues = tissues
        self._in_view = ~regions.grown(cells.mostly(~belt.in_view), 1)
        covered, self._pieces = _covered_and_pieces(cells, self._in_view, belt_coloured)
        apart = covered & ~self._pieces
        is_searched = apart.any() and _is_scattered(cells.product & self._in_view, self._pieces)
        self.loose = apart if is_searched else np.zeros_like(apart)
        self.searched = self._pieces | self.loose

    def allowance(self, strangeness: Floats) -> Floats | float:
        """Between 1 and MOST_ALLOWANCE for each cell, from the cells that lie as far from the product's edge.

        The edge of a cut dries, falls away from the light and takes colour from the belt. It does so all round,
        which foreign matter does not.
        """
        belt = ~self._pieces & self._in_view
        if not belt.any() or not (measured := (self._pieces > 0) & np.isfinite(strangeness)).any():
            return 1.0
        depths = cv2.distanceTransform(~belt, cv2.DIST_L2, 3).round().astype(np.intp)
        on_edge = measured & (depths <= EDGE_SHARE * depths[measured].max())
        if not on_edge.any():
            return 1.0
        usual = np.append(percentile_by_group(strangeness[on_edge], depths[on_edge], EDGE_PERCENTILE), np.float32(0))
        return np.asarray(np.clip(ABOVE_THE_EDGE * usual, 1, MOST_ALLOWANCE).take(depths, mode="clip"))

    def clear_of_fringes(self, strange: Bytes) -> Bytes:
        return self.searched  # the allowance covers the fringe along the belt

    def unmixed(self, strange: Bytes) -> Bytes:
        """Loose bits are all edge, so among them a mixed cell is known by its colour, and not by its place."""
        belt_beside = regions.grown(self._pieces, FRINGE_CELLS) & ~self.searched
        on_pieces = strange & self._pieces & ~mixed_with(self._cells, belt_beside)
        loose = strange & self.loose
        fringes = self._fringes(loose & ~self._painted)  # wood, for one, is like a blend of meat and a white belt
        return (on_pieces | (loose & ~fringes)) & ~mixed_with(self._cells, ~self._in_view)

    def gaps(self, narrow: Bytes) -> Bytes:
        return np.zeros_like(narrow)

    def is_container(self, find: Find) -> bool:
        return False

    def _fringes(self, among: Bytes) -> Bytes:
        """The cells of `among` that blend a tissue with the belt, and are no darker than a shadow on either."""
        cells = self._cells
        if not among.any():
            return among
        # Kept a cell from all else, so that it has no colour of a crumb beside it.
        bare_belt = self._in_view & ~regions.grown(self.searched, 1)
        if not bare_belt.any():
            return np.zeros_like(among)
        # The nearest, since a belt can have stains, and parts of other colours.
        nearest_belt = regions.nearest_places(bare_belt)
        blended = blends(cells, among, cells.spectra_at(nearest_belt[among > 0]), self._tissues)
        darkest = np.minimum(cells.brightness.take(nearest_belt) - DEEPEST_SHADOW, self._tissues.darkest)
        return blended & regions.as_mask(cells.brightness > darkest)


def _covered_and_pieces(cells: Cells, in_view: Bytes, belt_coloured: Bytes) -> tuple[Bytes, Bytes]:
    """Where anything covers the belt, and of that the wide pieces of product with all that touches them."""

    def fills_the_view(mask: Bytes) -> bool:
        return cells.area(mask & in_view) > FILLED_SHARE * cells.area(in_view)

    product = regions.without_strips(cells.product, cells.count(NARROWEST_MM))
    body = product if fills_the_view(product) else regions.closed(product, cells.count(WIDEST_NOTCH_MM))
    if fills_the_view(body):
        return in_view, in_view
    covered = in_view & ~_belt(cells, belt_coloured & in_view & ~body, product)
    # Opened, so that a fringe of mixed cells does not join the product to a scrap beside it.
    return covered, regions.touching(regions.opened(covered, 3) | body, body) & in_view


def _is_scattered(product: Bytes, pieces: Bytes) -> bool:
    product_cells = cv2.countNonZero(product)
    cuts = regions.larger_than(pieces, BIT_SHARE * product_cells)
    return cv2.countNonZero(product & ~cuts) > SCATTERED_SHARE * product_cells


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
