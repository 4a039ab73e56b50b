"""Finds particles in a bright-field image: a whole frame, or a cut-out around one of them."""

import math

import cv2
import numpy as np
from numpy.typing import NDArray
from pydantic import Field
from scipy import ndimage

from models.core.arrays import Floats
from models.core.finder import Finder, Found
from models.core.findings import Region

MOST_REFLECTANCE = 2  # an image with larger values holds counts
MAD_TO_SIGMA = 1.4826  # a normal distribution's standard deviation over its median absolute deviation
DARKEST = 1e-3
MARGIN_PX = 6  # kept around an object, for its halo and the filters of the describers
COARSE_PX = 80  # the illumination is smooth, so a frame is shrunk to this to find it


class FindParticles(Finder):
    """Regions hold transmittance: the image over its illumination, so that clear water is 1."""

    cutout_px: int = Field(160, ge=0)  # an image with a shorter side is a cut-out
    border_px: int = Field(6, ge=0)  # of a frame, where sensors leave dark lines
    min_contrast: float = Field(0.03, gt=0, lt=1)
    noise_factor: float = Field(4.0, gt=0)
    min_area_px: int = Field(30, ge=1)
    join_px: int = Field(3, ge=0, le=50)
    max_blur_px: float = Field(4.0, gt=0)

    def find(self, cube: Floats, bands: tuple[str, ...]) -> list[Found]:
        planes = _filled(cube).clip(DARKEST, None)
        cutout = min(planes.shape[1:]) < self.cutout_px
        if cutout:
            light = np.median(_rim(planes), axis=1)[:, None, None]
        else:
            light = np.array([_illumination(plane) for plane in planes])
        planes = (planes / light).astype(np.float32)
        mask = self._cutout_mask(planes) if cutout else self._frame_mask(planes)
        diameter = 2 * self.join_px + 1
        reach = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (diameter, diameter))
        groups, _ = ndimage.label(cv2.dilate(mask.astype(np.uint8), reach), np.ones((3, 3)))
        boxes = ndimage.find_objects(groups)
        areas = np.bincount(groups[mask], minlength=len(boxes) + 1)[1:]
        # A cut-out was made because of its largest object, however small that is.
        least = min(self.min_area_px, areas.max(initial=1)) if cutout else self.min_area_px
        found = []
        for index in np.flatnonzero(areas >= least):
            rows, columns = (slice(max(span.start - MARGIN_PX, 0), span.stop + MARGIN_PX) for span in boxes[index])
            group = groups[rows, columns] == index + 1
            region = Region(planes[:, rows, columns], group & mask[rows, columns], bands)
            outline = _outline(region.mask, group) + np.array([columns.start, rows.start], np.int32)
            found.append(Found(region, outline, float(areas[index]), blur_px(region) <= self.max_blur_px))
        return found

    def _cutout_mask(self, planes: Floats) -> NDArray[np.bool_]:
        """Bright parts count too, as a cell is also a lens. A faint object is cut at half its own contrast."""
        change = planes - 1
        contrast = np.sqrt(np.mean(change**2, axis=0))
        peak = float(ndimage.gaussian_filter(contrast, 0.7).max())
        noisy = min(self.noise_factor * _noise(_rim(change)), peak / 2)
        return np.asarray(ndimage.binary_fill_holes(contrast > max(self.min_contrast, noisy)))

    def _frame_mask(self, planes: Floats) -> NDArray[np.bool_]:
        shade = 1 - planes.mean(axis=0)
        shade -= np.median(shade)
        threshold = max(2 * self.min_contrast, self.noise_factor * _noise(shade))
        rough = ndimage.gaussian_filter(shade, 0.7) > threshold
        clear_of_the_border = ndimage.minimum_filter(np.ones_like(rough), 2 * self.border_px + 1, mode="constant")
        rough &= clear_of_the_border
        pieces, _ = ndimage.label(rough, np.ones((3, 3)))
        solid = np.bincount(pieces.ravel()) >= self.min_area_px / 3  # or specks of noise would join into objects
        smooth = cv2.morphologyEx((rough & solid[pieces]).astype(np.uint8), cv2.MORPH_CLOSE, np.ones((3, 3), np.uint8))
        return np.asarray(ndimage.binary_fill_holes(smooth))


def _filled(cube: Floats) -> Floats:
    """The cube with its invalid pixels filled in.

    In a photograph they are clear water that saturated, and become white. In reflectance they mostly lie beyond the
    view, and take their band's median.
    """
    valid = cube[np.isfinite(cube)]
    if not valid.size or valid.max() > MOST_REFLECTANCE:
        return np.nan_to_num(cube, nan=_full_scale(cube))
    return np.where(np.isnan(cube), np.nanmedian(cube[:, ::4, ::4], axis=(1, 2), keepdims=True), cube)


def blur_px(region: Region) -> float:
    """The sigma of the Gaussian that would leave a step of this contrast as steep as the object's steepest edge."""
    grey = ndimage.gaussian_filter(region.planes.mean(axis=0), 1.0)
    slope = np.hypot(ndimage.sobel(grey, 0), ndimage.sobel(grey, 1))[region.mask].max() / 8  # Sobel's gain is 8
    width = np.abs(1 - grey[region.mask]).max() / max(slope, 1e-6) / math.sqrt(2 * math.pi)
    return math.sqrt(max(width**2 - 1, 0))  # less the smoothing above


def _full_scale(cube: Floats) -> float:
    """What a saturated pixel held at least: the white of 8-bit counts, or the brightest other."""
    brightest = float(np.nanmax(cube, initial=1))
    return max(brightest, 255)


def _illumination(plane: Floats) -> Floats:
    """A closing as wide as the frame fills every dark object, and leaves a fall towards the edges as it is."""
    coarse = cv2.medianBlur(cv2.resize(plane, (COARSE_PX, COARSE_PX), interpolation=cv2.INTER_AREA), 3)
    padded = np.pad(coarse, COARSE_PX, mode="edge")
    closed = cv2.morphologyEx(padded, cv2.MORPH_CLOSE, np.ones((COARSE_PX + 1, COARSE_PX + 1), np.uint8))
    return np.asarray(cv2.resize(closed[COARSE_PX:-COARSE_PX, COARSE_PX:-COARSE_PX], plane.shape[::-1]), np.float32)


def _rim(planes: Floats) -> Floats:
    return np.concatenate([planes[:, 0], planes[:, -1], planes[:, :, 0], planes[:, :, -1]], axis=1)


def _noise(change: Floats) -> float:
    """A standard deviation about zero that objects do not inflate."""
    return MAD_TO_SIGMA * float(np.median(np.abs(change)))


def _outline(mask: NDArray[np.bool_], group: NDArray[np.bool_]) -> NDArray[np.int32]:
    """Of the object or, if that is in pieces, of the margin that joins them."""
    contours, _ = cv2.findContours(mask.astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    if len(contours) > 1:
        contours, _ = cv2.findContours(group.astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    return contours[0].reshape(-1, 2).astype(np.int32)
