"""A part's height map as a picture for people."""

import cv2
import numpy as np

from calibration.height_map import HeightMap
from inline.pictures.color import without_color
from models.core.arrays import Bytes
from models.core.findings import Pixels

SCALE_STEP_MM = 10
WHITE, BLACK = (255, 255, 255), (0, 0, 0)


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
    tinted = cv2.addWeighted(_colored((heights_mm - low_mm) / (high_mm - low_mm)), 0.85, plain, 0.15, 0)
    return np.vstack([cv2.copyTo(tinted, shown, plain // 2), _scale(low_mm, high_mm, columns)])


def _colored(shares: np.typing.NDArray[np.floating]) -> Bytes:
    levels = (255 * shares.clip(0, 1)).astype(np.uint8)
    return np.asarray(cv2.cvtColor(cv2.applyColorMap(levels, cv2.COLORMAP_VIRIDIS), cv2.COLOR_BGR2RGB), np.uint8)


def _scale(low_mm: float, high_mm: float, columns: int) -> Bytes:
    rows = max(columns // 14, 12)
    bar = _colored(np.tile(np.linspace(0, 1, columns), (rows, 1)))
    font, size, weight = cv2.FONT_HERSHEY_SIMPLEX, rows / 50, 1 + rows // 40
    for share, ink in ((0.0, WHITE), (0.5, WHITE), (1.0, BLACK)):
        text = f" {low_mm + share * (high_mm - low_mm):.0f} mm "
        (width, height), _ = cv2.getTextSize(text, font, size, weight)
        corner = (round(share * (columns - width)), (rows + height) // 2)
        cv2.putText(bar, text, corner, font, size, ink, weight, cv2.LINE_AA)
    return bar
