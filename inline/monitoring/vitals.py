"""What one capture says about the instrument, whatever the part."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from calibration.calibration import Calibration

SPARSE = 4
FOCUS_SIDE_PX = 192


@dataclass(frozen=True)
class Vitals:
    brightness: list[float]  # by band: the reflectance of what should be constant
    sharpness: list[float]  # by band: fine detail over coarse detail, in the middle of the frame
    saturated_pct: float


class VitalsReader:
    def __init__(self, calibration: Calibration, reference: tuple[float, float, float, float]) -> None:
        self._rectifier, geometry = calibration.rectifier, calibration.geometry
        grid, (left, top, width, height) = geometry.grid, reference
        shares = np.array([[left, top], [left + width, top + height], [left, top + height], [left + width, top]])
        corners_mm = shares * (grid.columns, grid.rows) * grid.mm_per_px + (grid.left_mm, grid.top_mm)
        places = np.sort(geometry.pixels(corners_mm, min(geometry.heights_mm)), axis=1) / SPARSE
        # The upright rectangle inside the turned one, where there is one.
        lows = places[:, 1].clip(0, np.array(geometry.frame_shape[::-1]) // SPARSE - 2).astype(int)
        highs = np.maximum(places[:, 2].astype(int), lows + 2)
        self._windows = [np.s_[low[1] : high[1], low[0] : high[0]] for low, high in zip(lows, highs, strict=True)]

    def read(self, frames: Sequence[NDArray[Any]]) -> Vitals:
        references, sparse = self._rectifier.references, [frame[::SPARSE, ::SPARSE] for frame in frames]
        assert references is not None
        brightness = []
        for band, window in enumerate(self._windows):
            values = np.sort(np.nan_to_num(self._rectifier.corrected(sparse[band], band, SPARSE, window)), axis=None)
            brightness.append(float(values[len(values) // 4 : len(values) - len(values) // 4].mean()))  # scraps aside
        saturated = max(float(np.mean(each[::2, ::2] >= references.saturated_counts)) for each in sparse)
        return Vitals(brightness, [_sharpness(frame) for frame in frames], 100 * saturated)


def _sharpness(frame: NDArray[Any]) -> float:
    top, left = (max(0, (side - FOCUS_SIDE_PX) // 2) for side in frame.shape)
    fine = cv2.blur(frame[top : top + FOCUS_SIDE_PX, left : left + FOCUS_SIDE_PX].astype(np.float32), (2, 2))
    coarse = cv2.blur(fine, (7, 7))
    steps = [cv2.norm(each[:, 2:], each[:, :-2]) + cv2.norm(each[2:], each[:-2]) for each in (fine, coarse)]
    return steps[0] / max(steps[1], 1e-9)
