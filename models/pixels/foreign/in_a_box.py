"""Where to search in a box: the room that the product takes up, less the walls and the floor that show in it.

Colour cannot tell those from a piece of the same plastic. But they lie in the shade and only where a box has
them, and a piece lies in the light.
"""

from functools import cached_property

import cv2
import numpy as np

from models.core.arrays import Bytes, Floats
from models.core.findings import WholeBox
from models.pixels import regions
from models.pixels.foreign.blends import blends
from models.pixels.foreign.cells import Cells
from models.pixels.foreign.finds import Find
from models.pixels.foreign.known import KnownSpectra
from models.pixels.foreign.percentiles import percentile
from models.pixels.foreign.place import Place, mixed_with
from models.pixels.foreign.shapes import AROUND_CELLS, Shape
from models.pixels.regions import as_mask

RIM_PERCENTILE = 90  # of the brightness of all the box's plastic

# Light, as a share of that on the rim.
BLACKEST_SHADOW = 0.15
SHADED_FLOOR = 0.75
SHADED_WALL = 0.85
BRIGHTEST_FLOOR = 1.1
BRIGHTEST_PLASTIC = 1.4

BRIGHTER_THAN_THE_WALL = 1.06  # a wall only grows darker towards the product
WALL_MM = 30.0  # how far a wall can show inside the product's outline, where the fill is low beside it
SHALLOW_MM = 40.0  # only a fill this low has gaps down to the floor
BARE_FLOOR_MM = 7.5  # plastic that lies lower has no product under it, however bright it is
SHADOW_MM = 6.0  # further than this from any product, the floor is in the light

# What tells a gap from a sheet of dull plastic.
WIDE_GAP_MM = 18.0  # a narrower one is in shadow all over
EDGE_MM = 3.5
MIDDLE_SHARE = 0.7  # of the way from the edge to the innermost cell
BRIGHTER_IN_THE_MIDDLE = 1.05
FLOOR_MM = 15.0  # the height map usually puts a wide gap lower than this

# How thick things are along a wall.
FRINGE_MM = 7.5  # at most: the bands see the rim and the product's outline a little apart
SLIVER_MM = 10.0  # at most, for the bit of rim that the search laps onto
PIECE_MM = 15.0  # at least, for a piece of the box's own plastic that does not reach into the product
GLINT_MM2 = 600.0  # the largest glint on a liner
SAME_LOOK = 0.1  # RMS, in log units

# The share of product among the cells around a find. Beside a straight edge of the product it is under a half.
IN_A_CORNER = 0.35
IN_A_NOTCH = 0.48
IN_A_DEEP_NOTCH = 0.56  # asked of the box's own plastic, since a wall shows in every shallow one

CORNER_SURROUNDINGS = 0.4  # the share that is inside the box: a half along a wall, and a quarter in a corner


class InABox(Place):
    """Without heights, nothing tells a gap from a darker piece of plastic, so nothing is taken for floor."""

    def __init__(
        self, cells: Cells, box: WholeBox, box_coloured: Bytes, other_tissue: Bytes, tissues: KnownSpectra
    ) -> None:
        self._cells = cells
        self._tissues = tissues
        self._rim = _lit_plastic(box.logs)
        self._light = np.exp(cells.brightness - self._rim.mean())  # as a share of that on the rim
        self._shallow = self._lower_than(SHALLOW_MM)
        self._inside = cells.mostly(box.inside)
        self._near_the_walls = regions.grown(~self._inside, cells.count(WALL_MM))
        # A piece of a blue box is foreign in a white one.
        self._plastic = cells.of_one_hue(box_coloured, self._rim)
        self._plastic &= as_mask((self._light > BLACKEST_SHADOW) & (self._light < BRIGHTEST_PLASTIC))

        walls = self._walls()
        floor = self._floor()
        floor &= ~self._sheets(floor & ~walls)
        wide_floor = regions.opened(floor, 3)
        around_the_floor = regions.grown(wide_floor, cells.count(SHADOW_MM)) & ~floor
        around_the_floor &= ~regions.opened(other_tissue, cells.across(FRINGE_MM))  # bone is like a white floor
        bare_box = walls | floor | self._shaded_blends(around_the_floor)
        self.searched = self._inside & ~bare_box
        self.loose = np.zeros_like(self.searched)
        self._beside = ~self._inside | walls | wide_floor

    def allowance(self, strangeness: Floats) -> float:
        return 1.0

    def clear_of_fringes(self, strange: Bytes) -> Bytes:
        thicker_than_a_fringe = regions.opened(strange & self._inside, self._cells.across(FRINGE_MM))
        return ~self._near_the_walls | thicker_than_a_fringe

    def unmixed(self, strange: Bytes) -> Bytes:
        return strange & self.searched & ~mixed_with(self._cells, self._beside)

    def gaps(self, narrow: Bytes) -> Bytes:
        return self._shaded_blends(narrow & self._shallow)

    def is_container(self, find: Find) -> bool:
        """Whether a find is a bit of the rim, or a glint on the liner.

        Both are lit, as a foreign piece is. But they join a wall, and do not reach into the product.
        """
        shape = find.shape
        window, mask = shape.window, as_mask(shape.inside)
        around = shape.ring(AROUND_CELLS)
        wall = self._beside[window] & self._near_the_walls[window]
        if not wall[around].any():
            return False
        product_around = np.mean(self._cells.product[window][around] > 0)
        runs_on = self._continues_into(around, shape)
        is_sliver = not self._is_as_thick(mask, SLIVER_MM)

        fills_a_corner = not is_sliver or (product_around > IN_A_CORNER and not runs_on)
        if fills_a_corner and shape.share_of(self._corners) > 0:
            return False
        if shape.share_of(self._plastic) > 1 / 2:
            holds_other_matter = self._is_as_thick(mask & ~self._plastic[window], SLIVER_MM)
            is_a_piece = holds_other_matter or (not runs_on and self._is_as_thick(mask, PIECE_MM))
            return bool(product_around <= IN_A_DEEP_NOTCH) and not is_a_piece
        could_be_a_glint = shape.area <= GLINT_MM2 and (is_sliver or not find.is_even)
        return bool(product_around <= IN_A_NOTCH) and could_be_a_glint

    def _lower_than(self, height_mm: float) -> Bytes:
        heights_mm = self._cells.heights_mm
        return np.zeros_like(self._cells.product) if heights_mm is None else as_mask(heights_mm < height_mm)

    def _shaded_blends(self, among: Bytes) -> Bytes:
        return blends(self._cells, among, self._rim[:, None], self._tissues, light=(BLACKEST_SHADOW, SHADED_FLOOR))

    def _continues_into(self, around: np.typing.NDArray[np.bool_], shape: Shape) -> bool:
        """Whether any of the cells `around` a shape, a mask in its window, looks like the shape itself."""
        differences = shape.spectra_in(around).T - percentile(shape.spectra_in(shape.inside), 50)
        rms = np.sqrt(np.square(differences).mean(axis=1))
        return bool((rms < SAME_LOOK).any())

    def _is_as_thick(self, mask: Bytes, width_mm: float) -> bool:
        return bool(regions.opened(np.pad(mask, 1), self._cells.across(width_mm)).any())

    @cached_property
    def _corners(self) -> Bytes:
        side = self._cells.across(2 * WALL_MM)
        inside_nearby = cv2.blur(self._inside, (side, side), borderType=cv2.BORDER_CONSTANT)
        return as_mask(inside_nearby < CORNER_SURROUNDINGS * 255)

    def _walls(self) -> Bytes:
        """Dim plastic that joins the outside, and is hardly brighter than the mean of the dim plastic near it."""
        plastic = self._plastic & self._near_the_walls
        dim = (plastic > 0) & (self._light < SHADED_WALL)
        side = 2 * self._cells.count(WALL_MM) + 1
        dim_share = cv2.blur(dim.astype(np.float32), (side, side))
        dim_light = cv2.blur(np.where(dim, self._light, np.float32(0)), (side, side))
        wall_light = dim_light / np.maximum(dim_share, 1e-6)
        shaded = as_mask(dim & (self._light < BRIGHTER_THAN_THE_WALL * wall_light))
        outside = ~self._inside
        joins_the_outside = regions.touching(plastic | outside, outside)
        return shaded & self._inside & joins_the_outside

    def _floor(self) -> Bytes:
        plastic = self._plastic & self._inside & as_mask(self._light < BRIGHTEST_FLOOR)
        shaded = as_mask(self._light < SHADED_FLOOR)
        in_the_open = ~regions.grown(regions.thick_parts(self._cells.product), self._cells.count(SHADOW_MM))
        could_be_floor = plastic & (shaded | in_the_open)
        could_be_floor |= plastic & self._lower_than(BARE_FLOOR_MM)
        # A bare floor has no pattern to give its height, so one shallow place along its edge is enough.
        surely_floor = plastic & shaded & self._shallow
        return regions.touching(could_be_floor, surely_floor)

    def _sheets(self, like_floor: Bytes) -> Bytes:
        """The parts of `like_floor` that are dull plastic on top of the product, and only as dim as a shaded floor.

        A wide gap gets more light in its middle than along its edge, and its middle lies low. A sheet does neither.
        """
        cells = self._cells
        sheets = np.zeros_like(like_floor)
        if cells.heights_mm is None:
            return sheets
        solid = regions.opened(like_floor, 3)
        from_the_edge_mm = cells.side_mm * cv2.distanceTransform(solid, cv2.DIST_L2, 5)
        _, parts = cv2.connectedComponents(solid)
        for number in np.unique(parts[from_the_edge_mm >= WIDE_GAP_MM / 2]):
            part = parts == number
            middle = part & (from_the_edge_mm >= MIDDLE_SHARE * from_the_edge_mm[part].max())
            edge = part & (from_the_edge_mm <= max(EDGE_MM, cells.side_mm))
            is_evenly_lit = np.median(self._light[middle]) < BRIGHTER_IN_THE_MIDDLE * np.median(self._light[edge])
            if is_evenly_lit and np.median(cells.heights_mm[middle]) > FLOOR_MM:
                sheets[part] = 255
        return sheets


def _lit_plastic(logs: Floats) -> Floats:
    """The log spectrum of the rim, from those (n, band) of all the box's plastic."""
    brightness = logs.mean(axis=1)
    return np.asarray(percentile(logs.T, 50) + percentile(brightness, RIM_PERCENTILE) - percentile(brightness, 50))
