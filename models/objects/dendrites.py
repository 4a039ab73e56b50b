"""Finds bright crystal deposits on a dark ground."""

import cv2
import numpy as np
from numpy.typing import NDArray
from pydantic import Field
from scipy import ndimage
from skimage.filters import threshold_otsu
from skimage.segmentation import clear_border

from models.core.arrays import Floats
from models.core.errors import UnmeasurableError
from models.core.finder import Finder, Found
from models.core.findings import Region

GROUND_PERCENTILE = 20  # above a shadow at the frame's edge, and below a deposit that covers most of the frame
NOISE_MARGIN = 6  # median steps between neighbouring pixels, so that an empty frame holds no deposit


class FindDendrites(Finder):
    """Threshold and median filter. Pieces that are close together, or inside a ring, are one deposit."""

    median_radius_px: int = Field(1, ge=0, le=15)
    min_contrast: float = Field(0.5, ge=0)  # a deposit is brighter than the ground by at least this share
    gap_px: int = Field(40, ge=0, le=1000)
    min_piece_px: int = Field(20, ge=1)  # smaller pieces are dust, which must not link two drops
    min_area_px: int = Field(300, ge=1)

    def find(self, cube: Floats, bands: tuple[str, ...]) -> list[Found]:
        planes = _without_gaps(cube)
        crystal = self._crystal(planes.mean(axis=0))
        if not crystal.any():
            return []
        near = cv2.distanceTransform(np.uint8(1) - crystal, cv2.DIST_L2, cv2.DIST_MASK_PRECISE) <= self.gap_px / 2
        drops, _ = ndimage.label(ndimage.binary_fill_holes(near), np.ones((3, 3)))
        drops *= crystal
        found = []
        for number, (rows, columns) in enumerate(ndimage.find_objects(drops), 1):
            mask = drops[rows, columns] == number
            area = int(mask.sum())
            if area >= self.min_area_px:
                corner = (columns.start, rows.start)
                edges, _ = cv2.findContours(mask.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
                edge = edges[0] if len(edges) == 1 else cv2.convexHull(np.concatenate(edges))
                outline = (edge.reshape(-1, 2) + corner).astype(np.int32)
                found.append(Found(Region(planes[:, rows, columns], mask, bands), outline, area))
        return found

    def _crystal(self, grey: Floats) -> NDArray[np.bool_]:
        ground = float(np.percentile(grey, GROUND_PERCENTILE))
        noise = float(np.median(np.abs(np.diff(grey.ravel(), prepend=ground))))
        least = ground + max(self.min_contrast * abs(ground), NOISE_MARGIN * noise)
        bright = grey > max(threshold_otsu(np.maximum(grey, ground)), least)
        smooth = cv2.medianBlur(bright.astype(np.uint8), 2 * self.median_radius_px + 1)
        _, pieces, statistics, _ = cv2.connectedComponentsWithStats(smooth)
        is_large = statistics[:, cv2.CC_STAT_AREA] >= self.min_piece_px
        return np.asarray(is_large.take(pieces.astype(np.intp)) & (pieces > 0))


def _without_gaps(cube: Floats) -> Floats:
    """The cube with its invalid pixels filled in.

    Crystals glint, so a gap is taken as saturated. One at the frame's edge lies beyond the view, and becomes ground.
    """
    valid = np.isfinite(cube)
    seen = valid.all(axis=0)
    if seen.all():
        return cube
    if not seen.any():
        raise UnmeasurableError("no pixel is valid")
    ground, brightest = np.percentile(cube[:, seen], [GROUND_PERCENTILE, 100], axis=1)[..., None, None]
    glint = np.maximum(brightest, np.maximum(2 * ground, 1))  # also where nothing but the ground is unsaturated
    filling = np.where(clear_border(~seen), glint, ground)
    return np.where(valid, cube, filling).astype(np.float32)
