"""The piece of a region in which texture is measured."""

from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np
from numpy.typing import NDArray

from models.core.arrays import Floats
from models.core.errors import UnmeasurableError
from models.core.findings import Region

PINHOLE = 7  # gaps in the mask that are narrower than this many pixels get filled
SEARCH_STRIDE = 8


@dataclass(frozen=True)
class Window:
    planes: Floats  # (band, y, x)
    known: NDArray[np.bool_]  # the region's mask
    inside: NDArray[np.bool_]  # the same with its pinholes closed

    @classmethod
    def of(cls, region: Region, side: int) -> Self:
        rows, columns = best_square(region.mask, side)
        known = region.mask[rows, columns]
        inside = cv2.morphologyEx(known.astype(np.uint8), cv2.MORPH_CLOSE, np.ones((PINHOLE, PINHOLE), np.uint8))
        return cls(region.planes[:, rows, columns], known, inside.astype(bool))

    def contrast(self, band: int | None = None) -> Floats:
        """One band, or the mean of all, as value / mean - 1, which is the same in any strength of light.

        Pinholes take their neighbours' values, and the outside is zero.
        """
        with np.errstate(invalid="ignore", over="ignore"):  # anything may lie outside the mask
            # The level is divided out below, so the sum serves as the mean.
            plane = np.einsum("byx->yx", self.planes) if band is None else self.planes[band]
        plane = np.where(self.known, plane, 0).astype(np.float32)
        weights = self.known.astype(np.float32)
        level = float(np.abs(plane).sum(dtype=np.float64)) / max(int(self.known.sum()), 1)
        if level > 0:
            plane = plane / np.float32(level) - weights
        holes = self.inside & ~self.known
        if holes.any():
            sums, shares = (cv2.GaussianBlur(image, (PINHOLE, PINHOLE), 0.7)[holes] for image in (plane, weights))
            plane[holes] = sums / shares
        return np.asarray(plane, np.float32)

    def core(self, margin: int, least: int) -> NDArray[np.bool_]:
        """The known pixels that are more than `margin` from the outline and from the window's edge."""
        square = np.ones((2 * margin + 1, 2 * margin + 1), np.uint8)
        deep = cv2.erode(self.inside.astype(np.uint8), square, borderType=cv2.BORDER_CONSTANT, borderValue=(0,))
        core: NDArray[np.bool_] = deep.astype(bool) & self.known
        if np.count_nonzero(core) < least:
            raise UnmeasurableError("too small an area to measure texture")
        return core


def best_square(mask: NDArray[np.bool_], side: int) -> tuple[slice, slice]:
    """The place of the square of at most `side` pixels that holds most of a mask; the most central of equals.

    Empty rows and columns along its sides are left off.
    """
    coarse = mask[::SEARCH_STRIDE, ::SEARCH_STRIDE]
    height, width = (min(side // SEARCH_STRIDE, length) for length in coarse.shape)
    counts = box_sums(coarse, height, width)
    best = np.argwhere(counts == counts.max())
    off_centre = np.square(best - best.mean(axis=0)).sum(axis=1)
    top, left = best[off_centre.argmin()] * SEARCH_STRIDE
    return _trimmed(mask, slice(top, top + side), slice(left, left + side))


def _trimmed(mask: NDArray[np.bool_], rows: slice, columns: slice) -> tuple[slice, slice]:
    """A window, cut down to its share of the mask and enough room to close that one's pinholes."""
    left, top, width, height = cv2.boundingRect(mask[rows, columns].astype(np.uint8))

    def cut(side: slice, first: int, length: int) -> slice:
        return slice(side.start + max(first - PINHOLE, 0), min(side.start + first + length + PINHOLE, side.stop))

    return cut(rows, top, height), cut(columns, left, width)


def box_sums(mask: NDArray[np.bool_], height: int, width: int) -> NDArray[np.int32]:
    """How many of the mask's pixels each box of this size holds, by its top left corner."""
    sums = np.asarray(cv2.integral(mask.astype(np.uint8)), np.int32)
    return sums[height:, width:] - sums[:-height, width:] - sums[height:, :-width] + sums[:-height, :-width]
