"""Small pictures of past parts, as they were kept or else from a station's recordings."""

import logging
from contextlib import suppress
from pathlib import Path

from inline.config.folder import StationFolder
from inline.domain.result import Result
from inline.errors import UserError
from inline.files.recordings import RecordedPart, day_folder, read_drawing, read_recording
from inline.files.small_pictures import read_picture
from inline.grading.cube import rectified
from inline.grading.measure import findings_of
from inline.pictures.color import true_color
from inline.pictures.overlay import overlay
from inline.pictures.small import data_url, shrunk
from models.core.arrays import Image

log = logging.getLogger(__name__)


class KeptPictures:
    """Ask in the order of the parts, since it keeps one day's index."""

    def __init__(self, folder: StationFolder) -> None:
        self._folder = folder
        self._day: Path | None = None
        self._parts: dict[int, RecordedPart] = {}

    def data_url(self, result: Result) -> str | None:
        """Of the picture with what was found in it, or None if there is none."""
        if kept := read_picture(self._folder.pictures, result):
            return data_url(kept)
        try:
            picture = self._picture(result)
        except Exception as error:  # the part may be `manual` just because it cannot be measured
            log.warning("part %d has no picture: %s", result.seq, error)
            return None
        return None if picture is None else data_url(shrunk(picture))

    def _picture(self, result: Result) -> Image | None:
        day = day_folder(self._folder.recordings, result)
        if result.arrival:
            drawing = read_drawing(day, result.seq)
            return drawing.marked if drawing else None
        part = self._recorded_on(day).get(result.seq)
        if part is None or not part.has_all_frames or (calibration := part.setup().loaded_calibration) is None:
            return None
        cube = rectified(part.capture().pixels, part.wavelengths_nm, calibration)
        if (model := next(iter(part.setup().loaded_models.values()), None)) is None:
            return true_color(cube)
        findings = findings_of(cube, model if model.finds_objects else model.before_features())
        return overlay(true_color(cube), findings, model)

    def _recorded_on(self, day: Path) -> dict[int, RecordedPart]:
        if day != self._day:
            self._day, self._parts = day, {}
            with suppress(UserError):  # nothing is kept of that day
                self._parts = {part.result.seq: part for part in read_recording(day)}
        return self._parts
