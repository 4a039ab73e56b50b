"""Where to search in a box: everywhere but on its own walls and floor.

Colour cannot tell those from a piece of the same plastic. But they lie in the shade and only where a box has
them, and a piece lies in the light.
"""

from functools import cached_property

import cv2
import numpy as np

from models import regions
from models.foreign import finds
from models.foreign.cells import SAME_HUE, Cells
from models.foreign.finds import AROUND_CELLS, Find
from models.foreign.known import KnownSpectra
from models.part import Bytes
from models.regions import as_mask
from models.som import Floats

RIM_PERCENTILE = 90  # of the brightness of all the box's plastic
BLACKEST_SHADOW, SHADED_FLOOR, SHADED_WALL = 0.15, 0.75, 0.85  # of the light on the rim
BRIGHTER_THAN_THE_WALL = 1.06  # a wall only grows darker towards the product
WALL_MM = 30.0  # how far a wall can show inside the product's outline, where the fill is low beside it
SHALLOW_MM = 40.0  # only a fill this low has gaps down to the floor
SHADOW_MM = 6.0  # further than this from any product, the floor is in the light

PIECE_MM, LARGE_PIECE_MM = 10.0, 15.0  # the search laps less far onto the rim
SAME_LOOK = 0.1  # RMS, in log units
# The share of the cells around a find that are product. Along a straight wall it is under a half.
CORNER_SHARE, OTHER_NOTCH_SHARE, NOTCH_SHARE = 0.35, 0.48, 0.56  # the last is for the box's own plastic


class InABox:
    """Without heights nothing tells a gap from a darker piece of plastic, so nothing is taken for floor."""

    def __init__(self, cells: Cells, box_coloured: Bytes, tissues: KnownSpectra) -> None:
        box = cells.pixels.box
        assert box is not None
        self._cells, self._tissues = cells, tissues
        self._rim = _lit_plastic(box.logs)
        self._light = np.exp(cells.logs.mean(axis=0) - self._rim.mean())
        self._shallow = np.zeros_like(box_coloured)
        if cells.heights_mm is not None:
            self._shallow = as_mask(cells.heights_mm < SHALLOW_MM)
        self.inside = cells.mostly(box.inside)
        self.near_the_walls = regions.grown(~self.inside, cells.count(WALL_MM))

        # A piece of a blue box is foreign in a white one.
        plastic = self._plastic = cells.of_one_hue(box_coloured, self._rim) & as_mask(self._light > BLACKEST_SHADOW)
        walls, floor = self._walls(plastic & self.near_the_walls), self._floor(plastic & self.inside)
        self.searched: Bytes = self.inside & ~walls & ~floor
        self.beside = ~self.inside | walls | regions.opened(floor, 3)

    def strangeness(self, by_colour: Floats) -> Floats:
        return by_colour

    def patches(self, solid: Bytes, certain: Bytes) -> list[Find]:
        return [patch for patch in finds.patches(self._cells, solid, certain) if not self._is_the_box(patch)]

    def specks(self, glaring: Bytes) -> list[Find]:
        found = finds.specks(self._cells, glaring & ~self._narrow_gaps(glaring))
        return [speck for speck in found if not self._is_the_box(speck)]

    def _narrow_gaps(self, specks: Bytes) -> Bytes:
        """Those specks that are gaps too narrow for a pure cell of floor: a blend of box and tissue, in the shade."""
        chosen, floor = (specks & self._shallow) > 0, self._tissues.space.floor
        spectra = np.exp(self._cells.logs[:, chosen]) - floor
        is_gap = np.zeros(spectra.shape[1], bool)
        for tissue in self._tissues.means:
            both = np.column_stack([np.exp(self._rim) - floor, tissue])
            amounts = (np.linalg.pinv(both) @ spectra).clip(0)
            fits = np.linalg.norm(spectra - both @ amounts, axis=0) < SAME_HUE * np.linalg.norm(spectra, axis=0)
            light = amounts.sum(axis=0)
            is_gap |= fits & (light > BLACKEST_SHADOW) & (light < SHADED_FLOOR)
        chosen[chosen] = is_gap
        return as_mask(chosen)

    def _is_the_box(self, find: Find) -> bool:
        """Whether a find is a bit of rim or a glint of the liner, which are lit too, and lap into the search.

        A piece fills a notch or a corner of the product, or else differs from the wall and is large or even.
        """
        window, mask = find.window, as_mask(find.inside)
        around = regions.grown(mask, AROUND_CELLS) > regions.grown(mask, 1)
        if not (self.beside[window] & self.near_the_walls[window])[around].any():
            return False
        logs = self._cells.logs[:, *window]
        differences = logs[:, around].T - np.median(logs[:, find.inside], axis=1)
        stands_out = not (np.sqrt(np.square(differences).mean(axis=1)) < SAME_LOOK).any()
        enclosed = np.mean(self._cells.product[window][around] > 0)

        is_this_plastic, is_thick = find.share_of(self._plastic) > 0.5, self._is_as_thick(mask, PIECE_MM)
        in_a_notch = enclosed > (NOTCH_SHARE if is_this_plastic else OTHER_NOTCH_SHARE)
        in_a_corner = find.share_of(self._corners) > 0 and (is_thick or (stands_out and enclosed > CORNER_SHARE))
        is_large = self._is_as_thick(mask, LARGE_PIECE_MM) and (stands_out or not is_this_plastic)
        is_other_plastic = is_thick and find.is_even and not is_this_plastic
        return not (in_a_notch or in_a_corner or is_large or is_other_plastic)

    def _is_as_thick(self, mask: Bytes, width_mm: float) -> bool:
        return bool(regions.opened(np.pad(mask, 1), self._cells.across(width_mm)).any())

    @cached_property
    def _corners(self) -> Bytes:
        """Along a straight wall half of the surroundings are inside the box, and in a corner a quarter."""
        window = (self._cells.across(2 * WALL_MM),) * 2
        return as_mask(cv2.blur(self.inside, window, borderType=cv2.BORDER_CONSTANT) < 0.4 * 255)

    def _walls(self, plastic: Bytes) -> Bytes:
        dim, window = (plastic > 0) & (self._light < SHADED_WALL), (2 * self._cells.count(WALL_MM) + 1,) * 2
        weights = cv2.blur(dim.astype(np.float32), window)
        wall_light = cv2.blur(np.where(dim, self._light, np.float32(0)), window) / np.maximum(weights, 1e-6)
        shaded = as_mask(dim & (self._light < BRIGHTER_THAN_THE_WALL * wall_light))
        return shaded & self.inside & regions.touching(plastic | ~self.inside, ~self.inside)

    def _floor(self, plastic: Bytes) -> Bytes:
        shaded = as_mask(self._light < SHADED_FLOOR)
        in_the_open = ~regions.grown(regions.thick_parts(self._cells.product), self._cells.count(SHADOW_MM))
        # A bare floor has no pattern to give its height, so a shallow place along its edge speaks for it.
        return regions.touching(plastic & (shaded | in_the_open), plastic & shaded & self._shallow)


def _lit_plastic(logs: Floats) -> Floats:
    """The log spectrum of the rim, from those (n, band) of all the box's plastic."""
    brightness = logs.mean(axis=1)
    return np.asarray(np.median(logs, axis=0) + np.percentile(brightness, RIM_PERCENTILE) - np.median(brightness))
