"""Raw frames to a cube: aligned reflectance on the common grid."""

import math
from collections.abc import Iterator, Sequence
from functools import cache
from typing import Any

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from calibration.corners import Points
from calibration.errors import CalibrationError
from calibration.geometry import Geometry, height_weights
from calibration.height_map import HeightMap
from calibration.parallax import Map
from calibration.references import Floats, References

Frames = Sequence[NDArray[Any]] | NDArray[Any]
Surface = HeightMap | float | None  # uneven, level at a height in millimetres, or on the first board's plane

STRIP_PIXELS = 330_000  # smaller strips stay in a nearer cache, but lose more in waiting for the interpreter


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
        places = _around(self._nodes(heights, travel_mm)[:, :2], rows, columns, self.step)
        return [np.dstack(list(fields)) for fields in _interpolated(places, rows, columns, self.step)]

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
        values.ravel()[np.flatnonzero(counts >= references.saturated_counts)] = np.nan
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
        places_mm = places_mm.astype(np.float32)  # good to a thousandth of a pixel, and twice as quick
        if travel_mm is None:
            moved_mm = len(geometry.lenses) * [places_mm]
        else:
            moved_mm = list(np.add(places_mm, travel_mm, dtype=np.float32))
        in_frames = [points.transpose(2, 0, 1) for points in geometry.pixels_by_band(moved_mm, heights_mm)]
        nodes = np.array(in_frames, np.float32)
        if self.references is None or len(self.references.heights_mm) == 1:
            return nodes
        return np.concatenate([nodes, self._height_gains(self.references, nodes, heights_mm)[:, None]], axis=1)

    def _height_gains(self, references: References, places: Floats, heights_mm: Floats) -> Floats:
        """The gain (band, y, x) that undoes the brighter light higher up, at places (band, 2, y, x) in the frames."""
        weights = height_weights(references.heights_mm, heights_mm)
        scale = np.divide(references.light.shape[2:], self.geometry.frame_shape)[::-1].astype(np.float32)
        in_the_fields = (places + 0.5) * scale[:, None, None] - 0.5
        distances = [
            sum(
                weight * cv2.remap(field, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
                for weight, field in zip(weights, fields, strict=True)
            )
            for (x, y), fields in zip(in_the_fields, references.light.swapaxes(0, 1), strict=True)
        ]
        return np.square(np.array(distances, np.float32))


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
        return self._slice(bands, rows, columns, map)

    def whole(self, map_tiles: Map) -> Floats:
        bands, rows, columns = map(range, self.shape)
        return self._slice(bands, rows, columns, map_tiles)

    def _slice(self, bands: range, rows: range, columns: range, map_tiles: Map) -> Floats:
        cube = np.empty((len(bands), len(rows), len(columns)), np.float32)
        count = max(1, round(len(rows) * len(columns) / STRIP_PIXELS))
        length = math.ceil(len(rows) / count)
        strips = [slice(first, first + length) for first in range(0, len(rows), length)]

        def rectify(strip: slice) -> None:
            self._rectify(bands, rows[strip], columns, cube[:, strip])

        list(map_tiles(rectify, strips))
        return cube

    def _rectify(self, bands: range, rows: range, columns: range, out: Floats) -> None:
        step = self._rectifier.step
        sparse = min(rows.step, columns.step)
        nodes = _around(self._nodes, rows, columns, step)[list(bands)]  # a copy
        places = nodes[:, :2]  # a view, so changing it changes `nodes`
        places /= sparse
        # The window of each frame that holds those places, with a margin. It is at least 2 pixels each way.
        size = np.array(self._frames[0][::sparse, ::sparse].shape[::-1])
        corners = np.maximum(np.minimum(places.min(axis=(2, 3)) - 1, size - 2), 0).astype(int)
        ends = np.maximum(np.minimum(places.max(axis=(2, 3)) + 3, size), 2).astype(int)
        places -= corners.astype(np.float32)[..., None, None]

        windows = zip(corners.tolist(), ends.tolist(), strict=True)
        for band, ((left, top), (right, bottom)), (x, y, *gain), plane in zip(
            bands, windows, _interpolated(nodes, rows, columns, step), out, strict=True
        ):
            frame = self._frames[band][::sparse, ::sparse]
            # Corrected just now, the source is still in the cache when the remap jumps about in it.
            source = self._rectifier.corrected(frame, band, sparse, np.s_[top:bottom, left:right])
            cv2.remap(source, x, y, cv2.INTER_LINEAR, plane, cv2.BORDER_CONSTANT, np.nan)
            if gain:
                plane *= gain[0]


def _around(nodes: Floats, rows: range, columns: range, step: int) -> Floats:
    """Those of the nodes (..., y, x) that surround some rows and columns of the grid."""
    return nodes[..., rows[0] // step : rows[-1] // step + 2, columns[0] // step : columns[-1] // step + 2]


def _interpolated(around: Floats, rows: range, columns: range, step: int) -> Iterator[Floats]:
    """For each band in turn, its fields (field, y, x) at some pixels, from their values at the nodes around them."""
    if rows.step > 1 or columns.step > 1:
        yield from _sparsely(_sparsely(around, columns, step, axis=-1), rows, step, axis=-2)
        return
    # From one node up to the next, the values are the product of `_ramps` and that pair of nodes.
    pairs = np.stack([around[..., :-1], around[..., 1:]], axis=-1)
    wide = (pairs.reshape(-1, 2) @ _ramps(step).T).reshape(*around.shape[:-1], -1)
    wide = wide[..., columns.start % step :][..., : len(columns)]
    for pairs_of_rows in sliding_window_view(wide, 2, axis=-2).swapaxes(-1, -2):  # (field, gap, 2, x)
        tall = (_ramps(step) @ pairs_of_rows).reshape(len(pairs_of_rows), -1, len(columns))
        yield tall[:, rows.start % step :][:, : len(rows)]


def _sparsely(around: Floats, pixels: range, step: int, axis: int) -> Floats:
    before, beyond = np.divmod(pixels.start % step + pixels.step * np.arange(len(pixels)), step)
    values = around.take(before, axis)
    if beyond.any():
        shares = (beyond / step).astype(np.float32).reshape(-1, *(-1 - axis) * [1])
        values += shares * (around.take(before + 1, axis) - values)
    return values


@cache
def _ramps(step: int) -> Floats:
    """The weights (pixel, 2) of the nodes before and after, for each pixel from one node up to the next."""
    after = np.arange(step, dtype=np.float32) / step
    return np.column_stack([1 - after, after])
