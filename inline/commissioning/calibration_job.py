"""The guided calibration on a running station, one prompt at a time."""

import threading
from dataclasses import replace
from typing import Any

from inline.commissioning.fitting import facts
from inline.commissioning.guide import Plan, guided_calibration
from inline.commissioning.levelling import write_levels
from inline.errors import UserError
from inline.files.bundles import Saved, write_calibration
from inline.reports.training import write_page
from inline.service import Service

PATIENCE_S = 1800


class CalibrationJob:
    def __init__(self, service: Service) -> None:
        self._service = service
        self._busy, self._answered = threading.Lock(), threading.Event()
        self._cancelled = False
        self.state: dict[str, Any] = {"stage": "idle"}

    def start(self, plan: Plan, who: str) -> None:
        if not self._service.station.halted:
            raise UserError("Halt the station first.")
        if not self._busy.acquire(blocking=False):
            raise UserError("A calibration is running already.")
        self.state, self._cancelled = {"stage": "working", "text": "Opening the cameras."}, False
        threading.Thread(target=self._run, args=(plan, who), daemon=True).start()

    def answer(self, cancel: bool) -> None:
        self._cancelled = cancel
        if self.state["stage"] == "asking":
            self._say("Capturing.")
        self._answered.set()

    def _say(self, text: str) -> None:
        self.state = {"stage": "working", "text": text}

    def _ask(self, text: str) -> None:
        self._answered.clear()
        self.state = {"stage": "asking", "text": text}
        if self._cancelled or not self._answered.wait(PATIENCE_S) or self._cancelled:
            raise UserError("The calibration was cancelled, and nothing has changed.")

    def _run(self, plan: Plan, who: str) -> None:
        service, station = self._service, self._service.station
        folder, old = station.hardware.folder, station.setup.calibration
        # The same grid as before, or models that know texture would refuse it.
        plan = replace(plan, mm_per_px=old.content.geometry.grid.mm_per_px if old else None)
        try:
            with service.devices.lent():
                made, config = guided_calibration(folder, station.config, plan, self._ask, self._say)
                identity = write_calibration(scratch := folder.versions / "new.calibration", made.calibration)
                scratch.unlink()
                service.changer.install(replace(station.setup, calibration=Saved(made.calibration, identity)), who)
                write_levels(folder, config)
                station.config = config
            shown = [*facts(made), *(("Note", text) for text in made.notes)]
            write_page(folder.path / "calibration.html", "Calibration", shown, {"Bands": made.bands})
            self.state = {"stage": "done", "facts": shown, "bands": made.bands}
        except Exception as error:  # or the page would wait for ever
            self.state = {"stage": "failed", "text": str(error)}
        finally:
            self._busy.release()
