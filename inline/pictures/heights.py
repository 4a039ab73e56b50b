"""A part's height map as a picture for people."""

import cv2
import numpy as np

from calibration.height_map import HeightMap
from inline.pictures.color import without_color
from inline.pictures.color_scale import colored, scale_bar
from models.core.arrays import Bytes
from models.core.findings import Pixels

SCALE_STEP_MM = 10


def height_picture(heights: HeightMap, picture: Bytes, pixels: Pixels | None) -> Bytes:
    """The heights in colour over a picture of the part, with their scale below. With a model, only the product's."""
    rows, columns = picture.shape[:2]
    heights_mm = heights.at_pixels(range(rows), range(columns))
    shown = np.zeros((rows, columns), np.uint8)
    if pixels and pixels.contents.any():
        shown[pixels.window] = pixels.contents
    else:
        shown.fill(255)
    low_mm, high_mm = np.percentile(heights_mm[shown > 0], [0.5, 99.5]).tolist()
    low_mm = SCALE_STEP_MM * np.floor(low_mm / SCALE_STEP_MM)
    high_mm = max(SCALE_STEP_MM * np.ceil(high_mm / SCALE_STEP_MM), low_mm + 2 * SCALE_STEP_MM)

    plain = without_color(picture)
    tinted = cv2.addWeighted(colored((heights_mm - low_mm) / (high_mm - low_mm)), 0.85, plain, 0.15, 0)
    scale = scale_bar([f"{mm:.0f} mm" for mm in np.linspace(low_mm, high_mm, 3)], columns)
    return np.vstack([cv2.copyTo(tinted, shown, plain // 2), scale])
