"""Figures that tell an integrator how good the images are."""

from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from calibration.references import Floats


def edge_width_px(frame: NDArray[Any], corners: NDArray[np.float64]) -> float:
    """Focus: the contrast of a board's edges over their steepest slope. A sharp lens gives 2 to 3 pixels."""
    left, top, width, height = cv2.boundingRect(corners.astype(np.float32))
    board = cv2.medianBlur(frame[top : top + height, left : left + width].astype(np.float32), 3)
    slope = cv2.magnitude(cv2.Sobel(board, -1, 1, 0, ksize=1), cv2.Sobel(board, -1, 0, 1, ksize=1)) / 2
    dark, bright = np.percentile(board, [20, 80])
    return float((bright - dark) / max(np.percentile(slope, 99.5), 1e-9))


def noise_pct(whites: Sequence[NDArray[Any]], gain: Floats) -> list[float]:
    """Each band's noise from frame to frame on the white plate, in points of reflectance."""
    difference = (whites[0].astype(np.float32) - whites[1]) * gain
    return [float(100 * np.nanstd(band) / np.sqrt(2)) for band in difference]
