"""Halting for wash-down, and resuming once the view is clear."""

import threading

import cv2
import numpy as np

from drivers.capture import Capture
from drivers.simulated.boxes import BoxScene
from inline.errors import UserError
from inline.station.station import Station
from inline.store.changes import log_change

STRIDE = 8
DROPLET_CONTRAST = 0.25  # in log units
MOST_DROPLETS_PCT = 0.1  # of the view


class Washdown:
    def __init__(self, station: Station) -> None:
        self._station = station
        self._lock = threading.Lock()

    def halt(self, who: str) -> None:
        with self._lock:
            was_halted, self._station.halted = self._station.halted, True
            self.apply()
            if not was_halted:
                self._note(True, who)

    def resume(self, who: str, check: bool = True) -> None:
        """Needs an empty belt. The station stays halted unless the view is clear."""
        station = self._station
        with self._lock:
            if not station.halted:
                return
            if station.rig is None:
                raise UserError("The cameras are being calibrated. Finish or cancel that first.")
            try:
                if check and station.watch and station.origin != "replayed":
                    station.rig.light(station.config.levels_pct)
                    if problem := self._in_the_way(station.test_capture()):
                        raise UserError(
                            f"The view is not clear: {problem}. Clear the belt, dry the window and try again."
                        )
                self._note(False, who if check else f"{who}, without a check of the view")
                station.halted = False
            finally:
                self.apply()

    def apply(self) -> None:
        station, line = self._station, self._station.hardware.line
        if station.rig:
            station.rig.light([0.0 if station.halted else level for level in station.config.levels_pct])
        if line and station.halted != (line.staged is not None):
            line.stage(BoxScene("", None, ()) if station.halted else None)

    def _note(self, halted: bool, who: str) -> None:
        with self._station.database.writing() as db:
            self._station.database.put_fact(db, "halted", halted)
            log_change(db, who, "halted", not halted, halted)

    def _in_the_way(self, capture: Capture) -> str | None:
        station = self._station
        assert station.watch is not None
        assert station.setup.calibration is not None
        if problem := capture.problem or station.watch.fog(capture):
            return problem
        cube = station.setup.calibration.content.rectifier.view(capture.pixels)[:, ::STRIDE, ::STRIDE]
        rows, columns = (side // 6 for side in cube.shape[1:])
        middle = np.nan_to_num(cube[:, rows:-rows, columns:-columns]).clip(0.01)
        logs = np.array([cv2.medianBlur(np.log(band), 3) for band in middle])
        odd = logs - np.median(logs, axis=(1, 2), keepdims=True)
        if not station.config.sequential and len(odd) > 2:
            odd -= np.median(odd, axis=0)  # a pattern on the belt is in every band; a droplet is before one lens
        spotted_pct = 100 * (np.abs(odd) > DROPLET_CONTRAST).mean(axis=(1, 2))
        nm = station.config.wavelengths_nm[int(spotted_pct.argmax())]
        return f"the {nm:g} nm band shows droplets or an object" if spotted_pct.max() > MOST_DROPLETS_PCT else None
