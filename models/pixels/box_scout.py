"""Finds the one whole box from a sparse look at the view, and the room that its contents take up."""

from dataclasses import dataclass

import cv2
import numpy as np

from models.core.arrays import Bytes, Floats
from models.core.findings import UNKNOWN, Findings, Outline
from models.pixels import outlines, regions

GLINT_SHARE = 0.0006  # of the view: anything smaller on a wall may be a glint on the liner


@dataclass(frozen=True)
class ScoutedBox:
    """The one whole box in view, in coarse maps of the whole view. All but the first are masks."""

    surroundings: Bytes  # the class of what is not sorted in full: belt or box
    within_the_rim: Bytes  # less its outer edge, which mixes with the belt
    inside: Bytes  # stops well short of its walls
    wanted: Bytes  # what must be sorted in full
    plastic_logs: Floats  # (n, band)

    def window(self, stride: int, shape: tuple[int, ...]) -> tuple[slice, slice]:
        """The rectangle around what is wanted, in a view (y, x) of which every `stride`-th pixel was scouted."""
        left, top, width, height = (stride * side for side in cv2.boundingRect(self.wanted))
        return np.s_[top : min(top + height, shape[0]), left : min(left + width, shape[1])]


@dataclass(frozen=True)
class BoxScout:
    """Finds a box and its room among sorted pixels, given the classes that are product, belt and box."""

    tissues: list[int]
    background: int
    box: int

    def scout(
        self, logs: Floats, classes: Bytes, invalid: Bytes, mm_per_px: float
    ) -> tuple[list[Outline], ScoutedBox | None]:
        """From the sorted pixels of a sparse look: the outlines of all that stands on the belt, and the whole box."""
        product = regions.select(classes, self.tissues)
        margin = outlines.beyond_the_view(invalid, product)
        boxes = outlines.find_boxes(~regions.select(classes, [self.background]), margin, mm_per_px)
        found_outlines = [outline for outline, _ in boxes]
        if len(boxes) != 1 or found_outlines[0].cut_off:
            return found_outlines, None
        [(_, contour)] = boxes
        whole = regions.filled([contour], classes.shape)
        inside = outlines.inside_the_walls(contour, classes.shape)
        plastic = whole & ~inside & ~regions.select(classes, [*self.tissues, UNKNOWN, self.background])
        if not plastic.any():
            return found_outlines, None
        within_the_rim = ~regions.grown(~whole, 2)
        other = regions.thick_parts(self._neither_box_nor_tissue(classes) & within_the_rim)
        near_contents = regions.grown(regions.without_strips(product, 3) | other, 1)
        wanted = regions.grown(inside | (whole & near_contents), 2)
        surroundings = np.where(whole, self.box, self.background).astype(np.uint8)
        return found_outlines, ScoutedBox(surroundings, within_the_rim, inside, wanted, logs[:, plastic > 0].T)

    def room(self, findings: Findings, classes: Bytes, within_the_rim: Bytes) -> Bytes:
        """The mask of the room that a box's contents take up, with whatever else than box lies beside the product."""
        coarse, stride = findings.overview(classes), findings.overview_stride
        product = regions.select(coarse, self.tissues)
        other = regions.opened(self._neither_box_nor_tissue(coarse) & findings.overview(within_the_rim), 3)
        other = regions.larger_than(other, GLINT_SHARE * findings.cube.shape[1] * findings.cube.shape[2] / stride**2)
        around_the_other = regions.enlarged(regions.grown(other, 1), stride, classes.shape)
        return outlines.room_of(product, stride, classes.shape) | around_the_other

    def _neither_box_nor_tissue(self, classes: Bytes) -> Bytes:
        return ~regions.select(classes, [*self.tissues, self.box])
