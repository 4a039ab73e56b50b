"""Pictures of parts, drawn only when someone asks."""

import threading
from functools import lru_cache

from inline.grading.inspection import inspect_capture
from inline.grading.pictures import jpeg, overlay, true_color
from inline.grading.workers import in_turn
from inline.station.samples import find_part
from inline.station.station import Station


class Studio:
    def __init__(self, station: Station) -> None:
        self._station = station
        self._drawing = threading.Lock()  # viewers share one core at most
        self._pictures = lru_cache(maxsize=16)(self._draw)

    def picture(self, seq: int, kind: str) -> bytes:
        """A JPEG of the kind 'color' or 'overlay'. LookupError if the part left no image or is too old."""
        with self._drawing:
            return self._pictures(seq)[kind]

    def _draw(self, seq: int) -> dict[str, bytes]:
        graded = find_part(self._station, seq)
        measured = graded and inspect_capture(
            graded.capture, graded.setup, self._station.config.wavelengths_nm, in_turn
        )
        if not graded or not measured or not measured.cube:
            raise LookupError(seq)
        color = marked = true_color(measured.cube)
        for part, saved in zip(measured.parts[:1], graded.setup.models.values(), strict=False):
            marked = overlay(marked, part, saved.content)
        return {"color": jpeg(color), "overlay": jpeg(marked)}
