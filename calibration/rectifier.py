"""Raw frames to a cube: aligned reflectance on the common grid."""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from calibration.corners import Points
from calibration.errors import CalibrationError
from calibration.geometry import Geometry, height_weights
from calibration.height_map import HeightMap
from calibration.references import Floats, References

Frames = Sequence[NDArray[Any]] | NDArray[Any]
Surface = HeightMap | float | None  # uneven, level at a height in millimetres, or on the first board's plane

STRIP_PIXELS = 130_000  # a strip's maps and values stay in a core's cache


class Rectifier:
    """The maps are smooth, so they are worked out at sparse nodes and interpolated where they are needed.

    That is quicker than reading whole maps from memory, and serves any height.
    """

    def __init__(self, geometry: Geometry, references: References | None) -> None:
        self.geometry = geometry
        self.references = references
        self.step = geometry.node_step_px
        self._thinned: dict[int, list[Floats]] = {}  # dark and gain at every n-th row and column, by n

    def view(self, frames: Frames, heights: Surface = None, travel_mm: Points | None = None) -> "CubeView":
        """`travel_mm` (band, y, x, 2) is how far each node had moved when each band was exposed."""
        self.check(frames)
        return CubeView(self, frames, self._nodes(heights, travel_mm))

    def rectify(self, frames: Frames, heights: Surface = None, travel_mm: Points | None = None) -> Floats:
        return self.view(frames, heights, travel_mm)[:, :, :]

    def maps(self, heights: Surface = None, travel_mm: Points | None = None) -> list[Floats]:
        """For each band, the position (y, x, 2) in its frame of every grid pixel."""
        rows, columns = range(self.geometry.grid.rows), range(self.geometry.grid.columns)
        maps = []
        for fields in self._nodes(heights, travel_mm):
            places = _around(fields[:2], rows, columns, self.step)
            maps.append(np.dstack(_interpolated(places, rows, columns, self.step)))
        return maps

    def corrected(self, frame: NDArray[Any], band: int, sparse: int, window: tuple[slice, slice]) -> Floats:
        """Reflectance in a window of a frame of which only every `sparse`-th row and column is given."""
        counts = frame[window]
        references = self.references
        if counts.dtype not in (np.uint8, np.uint16):
            counts = counts.astype(np.float32)
        if references is None:
            return counts.astype(np.float32)
        if sparse not in self._thinned:
            self._thinned[sparse] = [
                np.ascontiguousarray(planes[:, ::sparse, ::sparse]) for planes in (references.dark, references.gain)
            ]
        dark, gain = self._thinned[sparse]
        values = np.asarray(cv2.subtract(counts, dark[band][window], dtype=cv2.CV_32F), np.float32)
        cv2.multiply(values, gain[band][window], values)
        values.put(np.flatnonzero(counts >= references.saturated_counts), np.nan)
        return values

    def check(self, frames: Frames) -> None:
        bands = len(self.geometry.lenses)
        rows, columns = self.geometry.frame_shape
        if len(frames) != bands or any(frame.shape != (rows, columns) for frame in frames):
            raise CalibrationError(
                f"the calibration is for {bands} bands of {columns} x {rows} pixels, "
                f"but this capture has {len(frames)} of {frames[0].shape[1]} x {frames[0].shape[0]}"
            )

    def _nodes(self, heights: Surface, travel_mm: Points | None) -> Floats:
        """(band, field, y, x). The fields are x and y in the frame and, if it is known, the gain for the height."""
        geometry = self.geometry
        if isinstance(heights, HeightMap):
            places_mm = heights.places_mm()
            heights_mm = heights.heights_mm
        else:
            places_mm = geometry.nodes_mm
            level_mm = geometry.heights_mm[0] if heights is None else heights
            heights_mm = np.array(level_mm, np.float32)
        nodes = []
        for band in range(len(geometry.lenses)):
            moved_mm = places_mm if travel_mm is None else places_mm + travel_mm[band]
            x, y = geometry.band_pixels(band, moved_mm, heights_mm).transpose(2, 0, 1).astype(np.float32, order="C")
            nodes.append([x, y, *self._height_gain(band, x, y, heights_mm)])
        return np.array(nodes)

    def _height_gain(self, band: int, x: Floats, y: Floats, heights_mm: Floats) -> list[Floats]:
        """The gain that undoes the brighter light higher up, at places in a frame. Empty if it was not calibrated."""
        references = self.references
        if references is None or len(references.heights_mm) == 1:
            return []
        fields = references.light[:, band]
        y_scale, x_scale = np.divide(fields.shape[1:], self.geometry.frame_shape).tolist()
        x, y = (x + 0.5) * x_scale - 0.5, (y + 0.5) * y_scale - 0.5
        distance = sum(
            weight * cv2.remap(field, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
            for weight, field in zip(height_weights(references.heights_mm, heights_mm), fields, strict=True)
        )
        return [np.square(distance, dtype=np.float32)]


class CubeView:
    """A cube (band, y, x) that is rectified only where it is sliced, so that an empty belt costs next to nothing.

    NaN where a pixel has no valid value. Without references the values stay counts. A slice with a step reads
    the frames at that step too.
    """

    def __init__(self, rectifier: Rectifier, frames: Frames, nodes: Floats) -> None:
        self._rectifier = rectifier
        self._frames = frames
        self._nodes = nodes
        self.shape: tuple[int, ...] = (len(frames), rectifier.geometry.grid.rows, rectifier.geometry.grid.columns)

    def __getitem__(self, key: tuple[slice, slice, slice]) -> Floats:
        bands, rows, columns = (range(side)[part] for side, part in zip(self.shape, key, strict=True))
        cube = np.empty((len(bands), len(rows), len(columns)), np.float32)
        strips = max(1, round(len(rows) * len(columns) / STRIP_PIXELS))
        strip_rows = math.ceil(len(rows) / strips)
        for first in range(0, len(rows), strip_rows):
            for band, plane in zip(bands, cube[:, first : first + strip_rows], strict=True):
                self._rectify(band, rows[first : first + strip_rows], columns, plane)
        return cube

    def _rectify(self, band: int, rows: range, columns: range, out: Floats) -> None:
        step = self._rectifier.step
        sparse = min(rows.step, columns.step)
        frame = self._frames[band][::sparse, ::sparse]
        nodes = _around(self._nodes[band], rows, columns, step).copy()
        places = nodes[:2]  # a view, so changing it changes `nodes`
        places /= sparse
        # The window of the frame that holds those places, with a margin. It is at least 2 pixels each way.
        size = np.array(frame.shape[::-1])
        left, top = corner = np.maximum(np.minimum(places.min(axis=(1, 2)) - 1, size - 2), 0).astype(int)
        right, bottom = np.maximum(np.minimum(places.max(axis=(1, 2)) + 3, size), 2).astype(int)
        places -= corner.astype(np.float32)[:, None, None]
        # Corrected just now, the source is still in the cache when the remap jumps about in it.
        source = self._rectifier.corrected(frame, band, sparse, np.s_[top:bottom, left:right])
        x, y, *gain = _interpolated(nodes, rows, columns, step)
        cv2.remap(source, x, y, cv2.INTER_LINEAR, out, cv2.BORDER_CONSTANT, np.nan)
        if gain:
            out *= gain[0]


def _around(nodes: Floats, rows: range, columns: range, step: int) -> Floats:
    """Those of the nodes (field, y, x) that surround some rows and columns of the grid."""
    return nodes[:, rows[0] // step : rows[-1] // step + 2, columns[0] // step : columns[-1] // step + 2]


def _interpolated(around: Floats, rows: range, columns: range, step: int) -> list[Floats]:
    """Each field (y, x) at some pixels, from its values at the nodes around them: two small matrix products."""
    across = _weights(columns.start % step, len(columns), columns.step, step)
    down = _weights(rows.start % step, len(rows), rows.step, step).T
    wide = (around.reshape(-1, around.shape[2]) @ across).reshape(*around.shape[:2], -1)
    return [down @ field for field in wide]


@lru_cache(maxsize=32)
def _weights(first: int, count: int, stride: int, step: int) -> Floats:
    """The weights (node, pixel) of linear interpolation at `count` pixels, from nodes that are `step` apart."""
    places = (first + stride * np.arange(count)) / step
    nodes = np.arange(int(places[-1]) + 2)[:, None]
    return np.asarray((1 - np.abs(places - nodes)).clip(0), np.float32)
