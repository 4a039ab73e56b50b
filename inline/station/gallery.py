"""Pictures of the latest parts, drawn only when someone asks."""

import threading
from dataclasses import dataclass, field

from drivers.capture import Capture
from inline.files.setup import Setup
from inline.grading.inspection import inspect_capture
from inline.grading.pictures import jpeg, overlay, true_color
from inline.grading.workers import in_turn

KEPT = 6


@dataclass(frozen=True)
class _Entry:
    capture: Capture
    setup: Setup
    pictures: dict[str, bytes] = field(default_factory=dict)


class Gallery:
    """Keeps raw frames, which are a quarter the size of a cube, and measures them again for a picture."""

    def __init__(self, wavelengths_nm: tuple[float, ...]) -> None:
        self._wavelengths_nm = wavelengths_nm
        self._entries: dict[int, _Entry] = {}
        self._drawing = threading.Lock()  # viewers share one core at most

    def keep(self, seq: int, capture: Capture, setup: Setup) -> None:
        self._entries[seq] = _Entry(capture, setup)
        if len(self._entries) > KEPT:
            del self._entries[min(self._entries)]

    def picture(self, seq: int, kind: str) -> bytes | None:
        """A JPEG of the kind 'color' or 'overlay', or None if the part left no image or is too old."""
        with self._drawing:
            entry = self._entries.get(seq)
            if entry is None:
                return None
            if not entry.pictures:
                measured = inspect_capture(entry.capture, entry.setup, self._wavelengths_nm, each=in_turn)
                if measured.cube is None:
                    return None
                color = marked = true_color(measured.cube)
                for part, saved in zip(measured.parts, entry.setup.models.values(), strict=True):
                    marked = overlay(marked, part, saved.content)
                entry.pictures.update(color=jpeg(color), overlay=jpeg(marked))
            return entry.pictures[kind]
