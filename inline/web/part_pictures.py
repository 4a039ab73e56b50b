"""Pictures and spectra of parts, worked out only when someone asks."""

from dataclasses import replace
from functools import lru_cache
from typing import Literal

import numpy as np

from inline.domain.graded import Graded
from inline.domain.reasons import Reason
from inline.grading.cube import Cube, conform, rectified
from inline.grading.measure import findings_of
from inline.grading.workers import GivingWay
from inline.pictures.color import grey, jpeg, true_color
from inline.pictures.heights import height_picture
from inline.pictures.overlay import overlay
from inline.pictures.small import shrunk, small_picture
from inline.station.station import Station
from inline.store.results import Results
from models.core.findings import Drawing, Findings
from models.core.model import Model

PictureKind = Literal["color", "overlay", "height", "thumbnail"]

PATIENCE_S = 0.3  # a line that never rests must still get its pictures
BLANK_THUMBNAIL = np.full((3, 4), 203, np.uint8)


class NotKeptError(Exception):
    """The part left no such image, or is too old."""


class PartPictures:
    """For one thread at a time. Every method can raise NotKeptError."""

    def __init__(self, station: Station, results: Results) -> None:
        self._station = station
        self._results = results
        self._part = lru_cache(maxsize=1)(self._find)
        self._as_graded = lru_cache(maxsize=1)(lambda seq: station.measured_of(self._part(seq)))
        self._cube = lru_cache(maxsize=1)(self._rectify)
        self._whole_cube = lru_cache(maxsize=1)(self._rectify_whole)
        self._color_and_overlay = lru_cache(maxsize=6)(self._draw_color_and_overlay)
        self._thumbnail = lru_cache(maxsize=100)(self._draw_thumbnail)

    def picture(self, seq: int, kind: PictureKind) -> bytes:
        """A JPEG."""
        if kind == "height":
            return self._draw_heights(seq)
        if kind != "thumbnail":
            return self._color_and_overlay(seq)[kind]
        try:
            return self._thumbnail(seq)
        except NotKeptError:  # frames can go between a list being sent and its pictures being fetched
            return jpeg(BLANK_THUMBNAIL)

    def band(self, seq: int, band: int, raw: bool) -> bytes:
        frames = self._part(seq).capture.frames
        frame = frames[band] if band < len(frames) else None
        if frame is None or frame.pixels is None:
            raise NotKeptError
        if not raw:
            return jpeg(grey(self._whole_cube(seq).data[band]))
        camera = self._station.health().bands[band].camera
        top_count = camera.top_count if camera else max(frame.pixels.max(), 1)
        return jpeg(grey(frame.pixels[::2, ::2] / top_count))

    def spectrum(self, seq: int, x: float, y: float) -> list[float | None]:
        """At a place given as shares of the picture's sides."""
        data = self._whole_cube(seq).data
        values = data[:, round(y * (data.shape[1] - 1)), round(x * (data.shape[2] - 1))]
        return [float(value) if np.isfinite(value) else None for value in values]

    def _find(self, seq: int) -> Graded:
        if (part := self._station.find_part(seq)) is None:
            raise NotKeptError
        return part

    def _drawing(self, seq: int) -> Drawing:
        if (drawing := self._station.drawing_of(seq)) is None:
            raise NotKeptError
        return drawing

    def _rectify(self, seq: int) -> Cube:
        part = self._part(seq)
        if (measured := self._as_graded(seq)) and measured.cube:
            return measured.cube
        calibration = part.setup.loaded_calibration
        if part.capture.problem or not part.capture.frames or calibration is None:
            raise NotKeptError
        return rectified(part.capture.pixels, self._station.config.wavelengths_nm, calibration, self._giving_way())

    def _rectify_whole(self, seq: int) -> Cube:
        return self._cube(seq).in_memory(self._giving_way())

    def _giving_way(self) -> GivingWay:
        return GivingWay(lambda: self._station.busy, PATIENCE_S)

    def _draw_thumbnail(self, seq: int) -> bytes:
        if (result := self._results.get(seq)) and (kept := self._station.small_picture(result)):
            return kept
        return shrunk(self._drawing(seq).marked) if self._station.config.watch else small_picture(self._cube(seq))

    def _draw_heights(self, seq: int) -> bytes:
        cube = self._whole_cube(seq)
        if cube.heights is None or self._part(seq).result.reason_code is Reason.measuring_failed:
            raise NotKeptError
        models = self._part(seq).setup.loaded_models.values()
        all_findings = (findings_of(cube, model.before_features(), self._giving_way()) for model in models)
        pixels = next((findings.pixels for findings in all_findings if findings.pixels), None)
        return jpeg(height_picture(cube.heights, true_color(cube), pixels))

    def _draw_color_and_overlay(self, seq: int) -> dict[str, bytes]:
        """The overlay is that of the first model."""
        if self._station.config.watch:
            plain, marked = self._drawing(seq)
            return {"color": jpeg(plain), "overlay": jpeg(marked)}
        cube = self._whole_cube(seq)
        part = self._part(seq)
        giving_way = self._giving_way()
        giving_way.wait()
        color = marked = true_color(cube)
        model = next(iter(part.setup.loaded_models.values()), None)
        if model and part.result.reason_code is not Reason.measuring_failed:  # or it would fail here too
            marked = overlay(color, self._first_findings(seq, model, giving_way), model)
        giving_way.wait()
        return {"color": jpeg(color), "overlay": jpeg(marked)}

    def _first_findings(self, seq: int, model: Model, giving_way: GivingWay) -> Findings:
        if (measured := self._as_graded(seq)) and measured.findings:
            findings = measured.findings[0]
        else:
            # An estimate adds nothing to the picture, unless it names objects.
            drawn_steps = model if model.finds_objects else model.before_features()
            findings = findings_of(self._cube(seq), drawn_steps, giving_way)
        rectified_already = conform(self._whole_cube(seq), model.about.inputs).planes
        return replace(findings, source=rectified_already, map_tiles=giving_way)
