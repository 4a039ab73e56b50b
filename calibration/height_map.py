"""The surface of a part, as the cube shows it."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from calibration.corners import Points
from calibration.references import Floats

EDGE_NODES = 2  # heights this near the product's outline are partly those of the wall or the belt


@dataclass(frozen=True)
class Fill:
    mean_height_mm: float
    volume_l: float


@dataclass(frozen=True)
class HeightMap:
    """Heights at every `step_px`-th row and column of the cube.

    The cube is what one camera in the middle of the array would see. Its scale is true at `middle_mm`.
    """

    heights_mm: Floats  # (y, x)
    step_px: int
    middle_mm: float  # the height of the middle of the view
    nodes_mm: Points  # (y, x, 2): where each node's line of sight passes that height
    sightlines: Points  # (y, x, 2): how far it moves for each millimetre that it rises

    def places_mm(self, heights_mm: Floats | None = None) -> Points:
        """Where (y, x, 2) on the belt the surface under each node lies."""
        above_mm = (self.heights_mm if heights_mm is None else heights_mm) - self.middle_mm
        return np.asarray(self.nodes_mm + self.sightlines * above_mm[..., None])

    def at_pixels(self, rows: range, columns: range) -> Floats:
        """Heights (y, x) at some pixels of the cube."""
        x, y = np.meshgrid(*(np.array(side, np.float32) / self.step_px for side in (columns, rows)))
        return np.asarray(cv2.remap(self.heights_mm, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE))

    def fill(self, product: NDArray[np.uint8], window: tuple[slice, slice]) -> Fill | None:
        """What lies between height zero and the product, whose mask (0 or 255) covers a window of the cube."""
        step = self.step_px
        rows, columns = window
        whole = np.zeros((step * (self.heights_mm.shape[0] + 1), step * (self.heights_mm.shape[1] + 1)), np.uint8)
        whole[step // 2 :, step // 2 :][rows, columns] = product  # so that each node is the middle of a square
        covered = cv2.resize(whole, None, fx=1 / step, fy=1 / step, interpolation=cv2.INTER_AREA)[:-1, :-1] / 255
        if not covered.any():
            return None

        heights_mm = self._from_inside(covered > 0.5)
        places_mm = self.places_mm(heights_mm)
        down, along = np.array(np.gradient(places_mm, axis=(0, 1)))
        areas_mm2 = covered * (along[..., 0] * down[..., 1] - along[..., 1] * down[..., 0])
        volume_mm3 = float((areas_mm2 * heights_mm).sum())
        return Fill(mean_height_mm=volume_mm3 / float(areas_mm2.sum()), volume_l=volume_mm3 / 1e6)

    def _from_inside(self, product: NDArray[np.bool_]) -> Floats:
        """The heights, with those along the product's outline taken from a little further in."""
        side = 2 * EDGE_NODES + 1
        inside = cv2.erode(product.astype(np.float32), np.ones((side, side), np.uint8))
        weights = cv2.GaussianBlur(inside, (0, 0), EDGE_NODES)
        weighted = cv2.GaussianBlur(inside * self.heights_mm, (0, 0), EDGE_NODES)
        replaced = (inside == 0) & (weights > 1e-3)
        return np.asarray(np.where(replaced, weighted / np.maximum(weights, 1e-3), self.heights_mm), np.float32)
