"""Raw frames to a cube: aligned reflectance on the common grid."""

from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from calibration.corners import Points
from calibration.errors import CalibrationError
from calibration.geometry import Geometry, height_weights
from calibration.references import Floats, References


class Rectifier:
    def __init__(self, geometry: Geometry, references: References | None) -> None:
        self._geometry, self._references = geometry, references
        # The maps are smooth, so they are worked out at nodes this far apart and interpolated.
        self._step = max(1, max(geometry.frame_shape) // 80)
        grid = geometry.grid
        x, y = ((np.arange(-1, side // self._step + 2) + 0.5) * self._step - 0.5 for side in (grid.columns, grid.rows))
        self._nodes_mm = np.dstack(np.meshgrid(x, y)) * grid.mm_per_px + (grid.left_mm, grid.top_mm)

    def rectify(
        self,
        frames: Sequence[NDArray[Any]] | NDArray[Any],
        height_mm: float | None = None,
        travel_mm: Points | None = None,
    ) -> Floats:
        """(band, y, x) reflectance of a surface at a height, by default the first board's.

        `travel_mm` (band, 2) is how far the part had moved when each band was exposed.
        NaN where a pixel has no valid value. Without references the values stay counts.
        """
        self.check(frames)
        grid = self._geometry.grid
        cube = np.empty((len(frames), grid.rows, grid.columns), np.float32)
        for band, pixel_map in enumerate(self.maps(height_mm, travel_mm)):
            values = self._correct(frames[band], band, height_mm)
            cv2.remap(values, pixel_map, None, cv2.INTER_LINEAR, cube[band], cv2.BORDER_CONSTANT, np.nan)
        return cube

    def maps(self, height_mm: float | None = None, travel_mm: Points | None = None) -> list[Floats]:
        """For each band, the position (y, x, 2) in its frame of every grid pixel."""
        grid, step = self._geometry.grid, self._step
        nodes = self._geometry.pixels(self._nodes_mm, height_mm, travel_mm).astype(np.float32)
        dense = (cv2.resize(each, None, fx=step, fy=step) for each in nodes)
        return [np.asarray(each[step : step + grid.rows, step : step + grid.columns]) for each in dense]

    def check(self, frames: Sequence[NDArray[Any]] | NDArray[Any]) -> None:
        bands, (rows, columns) = len(self._geometry.lenses), self._geometry.frame_shape
        if len(frames) != bands or any(frame.shape != (rows, columns) for frame in frames):
            raise CalibrationError(
                f"the calibration is for {bands} bands of {columns} x {rows} pixels, "
                f"but this capture has {len(frames)} of {frames[0].shape[1]} x {frames[0].shape[0]}"
            )

    def _correct(self, frame: NDArray[Any], band: int, height_mm: float | None) -> Floats:
        references = self._references
        values = frame.astype(np.float32)
        if references is None:
            return values
        values -= references.dark[band]
        values *= references.gain[band]
        if len(references.heights_mm) > 1:
            height_mm = self._geometry.heights_mm[0] if height_mm is None else height_mm
            weights = height_weights(references.heights_mm, height_mm)
            distance = np.tensordot(weights, references.light[:, band], axes=1).astype(np.float32)
            values *= cv2.resize(distance * distance, frame.shape[::-1])
        values[frame >= references.saturated_at] = np.nan
        return values
