"""What one capture says about the instrument, whatever the part."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from calibration.calibration import Calibration
from calibration.geometry import Geometry

SPARSE = 4  # only every so many rows and columns are read
FOCUS_SIDE_PX = 192


@dataclass(frozen=True)
class Vitals:
    brightness: list[float]  # by band: the reflectance of what should be constant
    sharpness: list[float]  # by band: fine detail over coarse detail, in the middle of the frame
    saturated_pct: float


class VitalsReader:
    def __init__(self, calibration: Calibration, reference: tuple[float, float, float, float]) -> None:
        self._rectifier = calibration.rectifier
        self._windows = _reference_windows(calibration.geometry, reference)

    def read(self, frames: Sequence[NDArray[Any]]) -> Vitals:
        references = self._rectifier.references
        assert references is not None
        sparse_frames = [frame[::SPARSE, ::SPARSE] for frame in frames]
        brightness = [
            _interquartile_mean(self._rectifier.corrected(sparse_frames[band], band, SPARSE, window))
            for band, window in enumerate(self._windows)
        ]
        saturated = max(float(np.mean(frame[::2, ::2] >= references.saturated_counts)) for frame in sparse_frames)
        return Vitals(brightness, [_sharpness(frame) for frame in frames], 100 * saturated)


def _reference_windows(geometry: Geometry, reference: tuple[float, float, float, float]) -> list[tuple[slice, slice]]:
    """Where the reference lies in each band's sparse frame. It is given as shares of the cube's sides."""
    grid = geometry.grid
    left, top, width, height = reference
    shares = np.array([[left, top], [left + width, top + height], [left, top + height], [left + width, top]])
    corners_mm = shares * (grid.columns, grid.rows) * grid.mm_per_px + (grid.left_mm, grid.top_mm)
    places = np.sort(geometry.pixels(corners_mm, min(geometry.heights_mm)), axis=1) / SPARSE
    # The two middle corners along each axis bound the upright rectangle inside the turned one.
    lows = places[:, 1].clip(0, np.array(geometry.frame_shape[::-1]) // SPARSE - 2).astype(int)
    highs = np.maximum(places[:, 2].astype(int), lows + 2)
    return [(slice(low[1], high[1]), slice(low[0], high[0])) for low, high in zip(lows, highs, strict=True)]


def _interquartile_mean(values: NDArray[Any]) -> float:
    """Scraps on the reference do not move it."""
    ordered = np.sort(np.nan_to_num(values), axis=None)
    quarter = len(ordered) // 4
    return float(ordered[quarter : len(ordered) - quarter].mean())


def _sharpness(frame: NDArray[Any]) -> float:
    top, left = (max(0, (side - FOCUS_SIDE_PX) // 2) for side in frame.shape)
    fine = cv2.blur(frame[top : top + FOCUS_SIDE_PX, left : left + FOCUS_SIDE_PX].astype(np.float32), (2, 2))
    coarse = cv2.blur(fine, (7, 7))
    return _detail(fine) / max(_detail(coarse), 1e-9)


def _detail(image: NDArray[Any]) -> float:
    """How much pixels two apart differ, along both axes."""
    return cv2.norm(image[:, 2:], image[:, :-2]) + cv2.norm(image[2:], image[:-2])
