"""Pictures and spectra of parts, worked out only when someone asks."""

import threading
from functools import lru_cache
from typing import Any

import cv2
import numpy as np

from inline.grading.cube import Cube, conform, rectified
from inline.grading.workers import in_turn
from inline.pictures.color import grey, jpeg, true_color
from inline.pictures.heights import height_picture
from inline.pictures.overlay import legend, overlay
from inline.station.kept_parts import find_part
from inline.station.recorder import Graded
from inline.station.station import Station

THUMBNAIL_PX = 220


class PartPictures:
    """Every method raises LookupError if the part left no image, or is too old."""

    def __init__(self, station: Station) -> None:
        self._station = station
        self._drawing = threading.RLock()  # viewers share one core at most
        self._part = lru_cache(maxsize=1)(self._find)
        self._cube = lru_cache(maxsize=1)(self._rectify)
        self._pair = lru_cache(maxsize=6)(self._draw_pair)
        self._thumbnail = lru_cache(maxsize=100)(self._draw_thumbnail)

    def picture(self, seq: int, kind: str) -> bytes:
        """A JPEG: 'color', 'overlay', 'height' or 'thumbnail', which is plain grey rather than missing."""
        with self._drawing:
            if kind == "height":
                return self._draw_heights(seq)
            if kind != "thumbnail":
                return self._pair(seq)[kind]
            try:
                return self._thumbnail(seq)
            except LookupError:  # frames can go between a list being sent and its pictures being fetched
                return jpeg(np.full((3, 4), 203, np.uint8))

    def band(self, seq: int, band: int, raw: bool) -> bytes:
        with self._drawing:
            if not raw:
                return jpeg(grey(self._cube(seq).data[band]))
            frame = self._part(seq).capture.frames[band]
            if frame is None or frame.pixels is None:
                raise LookupError(seq)
            cameras = self._station.rig.cameras() if self._station.rig else []
            top_count = camera.top_count if cameras and (camera := cameras[band]) else max(frame.pixels.max(), 1)
            return jpeg(grey(frame.pixels[::2, ::2] / top_count))

    def spectrum(self, seq: int, x: float, y: float) -> list[float | None]:
        """At a place given as shares of the picture's sides."""
        with self._drawing:
            data = self._cube(seq).data
        values = data[:, round(y * (data.shape[1] - 1)), round(x * (data.shape[2] - 1))]
        return [float(value) if np.isfinite(value) else None for value in values]

    def legend(self) -> list[dict[str, Any]]:
        return next((legend(saved.content) for saved in self._station.setup.models.values()), [])

    def _find(self, seq: int) -> Graded:
        if (graded := find_part(self._station, seq)) is None:
            raise LookupError(seq)
        return graded

    def _rectify(self, seq: int) -> Cube:
        graded = self._part(seq)
        if graded.capture.problem or graded.setup.calibration is None or not graded.capture.frames:
            raise LookupError(seq)
        return rectified(
            graded.capture.pixels, self._station.config.wavelengths_nm, graded.setup.calibration.content, in_turn
        )

    def _draw_thumbnail(self, seq: int) -> bytes:
        cube = self._cube(seq)
        stride = max(1, cube.planes.shape[2] // THUMBNAIL_PX)
        small = Cube(cube.planes[:, ::stride, ::stride], cube.wavelengths_nm, None, cube.values)
        return jpeg(np.asarray(cv2.medianBlur(true_color(small), 3)))

    def _draw_heights(self, seq: int) -> bytes:
        cube = self._cube(seq)
        if cube.heights is None:
            raise LookupError(seq)
        models = (saved.content for saved in self._part(seq).setup.models.values())
        parts = (model.find(conform(cube, model.about.inputs).planes, cube.mm_per_px, in_turn) for model in models)
        pixels = next((part.pixels for part in parts if part.pixels), None)
        return jpeg(height_picture(cube.heights, true_color(cube), pixels))

    def _draw_pair(self, seq: int) -> dict[str, bytes]:
        cube = self._cube(seq)
        color = marked = true_color(cube)
        for saved in list(self._part(seq).setup.models.values())[:1]:
            model = saved.content
            planes = conform(cube, model.about.inputs).planes
            # An estimate adds nothing to the picture, unless it names objects.
            look = model.measure if model.finders else model.find
            marked = overlay(marked, look(planes, cube.mm_per_px, in_turn, cube.heights), model)
        return {"color": jpeg(color), "overlay": jpeg(marked)}
