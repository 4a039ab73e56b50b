"""Finds the colonies on a Petri dish."""

from typing import Literal

import cv2
import numpy as np
from pydantic import Field
from skimage.measure import regionprops

from models.core.arrays import Floats
from models.core.errors import UnmeasurableError
from models.core.finder import Finder, Found
from models.core.findings import Region
from models.objects.blobs import by_contrast
from models.objects.circles import by_circles, outward_sector
from models.objects.dish import Circle, find_dish
from models.objects.pursuit import by_pursuit

SMALLEST_PX = 40  # radius
MOST_INVALID = 0.25  # of the searched area


class FindColonies(Finder):
    segmentation: Literal["contrast", "circles", "pursuit"] = "contrast"
    rim: float = Field(0.1, ge=0, le=0.5)  # the share of the dish's radius that is left out, for its reflections
    classes: int = Field(2, ge=2, le=6)  # the modes that `pursuit` looks for, with the agar's
    # An air bubble is a ring, and so is a colony with a halo or a sunken middle.
    rings: Literal["unsure", "colonies", "bubbles"] = "unsure"

    def find(self, cube: Floats, bands: tuple[str, ...]) -> list[Found]:
        finite = np.isfinite(cube)
        # What is not a number is nearly always saturated, so it is at least as bright as all the rest.
        filled = np.where(finite, cube, cube.max(initial=0, where=finite)).astype(np.float32)
        dish = find_dish(filled)
        reach = int(dish.radius * (1 - self.rim))
        left, top = round(dish.x) - reach, round(dish.y) - reach
        if reach < SMALLEST_PX:
            raise UnmeasurableError("the dish is too small in the image")
        if min(left, top) < 0 or top + 2 * reach >= cube.shape[1] or left + 2 * reach >= cube.shape[2]:
            raise UnmeasurableError("part of the dish is outside the image")
        window = np.s_[:, top : top + 2 * reach + 1, left : left + 2 * reach + 1]
        area = Circle(reach, reach, reach)
        filled = filled[window]
        valid = np.asarray(finite[window].all(axis=0))
        if 1 - valid[area.mask(valid.shape)].mean() > MOST_INVALID:
            raise UnmeasurableError("too much of the dish is saturated or invalid", code="too_many_unknown")

        rings = np.zeros(valid.shape, bool)
        if self.segmentation == "pursuit":
            labels = by_pursuit(filled, area, self.classes)
        elif self.segmentation == "circles":
            labels = by_circles(filled, area)
        else:
            labels, rings = by_contrast(filled, area)
        if self.rings == "bubbles":
            labels[rings] = 0

        found = []
        for colony in regionprops(labels):
            mask = colony.image
            if self.segmentation == "circles":
                mask = outward_sector(mask, complex(colony.centroid[1] - reach, colony.centroid[0] - reach))
            measured = mask & valid[colony.slice]
            sharp = bool(measured.sum() > mask.sum() / 2)  # a saturated colony counts, but has no colour
            corner = (left + colony.bbox[1], top + colony.bbox[0])
            outlines, _ = cv2.findContours(
                colony.image.astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE, offset=corner
            )
            outline = max(outlines, key=cv2.contourArea).reshape(-1, 2).astype(np.int32)
            region = Region(filled[:, *colony.slice], measured if sharp else mask, bands)
            is_unsure = self.rings == "unsure" and bool(rings[*colony.coords[0]])
            found.append(Found(region, outline, float(colony.area), sharp, sure=not is_unsure))
        return found
