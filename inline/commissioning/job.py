"""The guided calibration on a running station, with a person at the dashboard as its operator."""

import threading
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from inline.commissioning.guide import Plan, guided_calibration
from inline.commissioning.operator import Operator, Plate
from inline.errors import UserError
from inline.station.station import Station

PATIENCE_S = 1800


class CalibrationJob:
    """The dashboard polls `state`, and calls `answer` when the person has done as asked."""

    def __init__(self, station: Station, operator_for: Callable[[Operator], Operator]) -> None:
        self._station = station
        self._operator = operator_for(self)
        self._busy = threading.Lock()
        self._answered = threading.Event()
        self._cancelled = False
        self.state: dict[str, Any] = {"stage": "idle"}

    def start(self, plan: Plan, who: str) -> None:
        if not self._station.halted:
            raise UserError("Halt the station first.")
        if not self._busy.acquire(blocking=False):
            raise UserError("A calibration is running already.")
        self._cancelled = False
        self.tell("Opening the cameras.")
        threading.Thread(target=self._run, args=(plan, who), name="calibration", daemon=True).start()

    def close(self) -> None:
        """Cancel a calibration that is running, and wait until it has given the cameras back."""
        self.answer(cancel=True)
        self._busy.acquire()

    def answer(self, cancel: bool) -> None:
        self._cancelled = cancel
        if self.state["stage"] == "asking":
            self.tell("Capturing.")
        self._answered.set()

    def tell(self, words: str) -> None:
        self.state = {"stage": "working", "text": words}

    def ask(self, words: str, plate: Plate | None = None) -> None:
        self._answered.clear()
        self.state = {"stage": "asking", "text": words}
        answered = not self._cancelled and self._answered.wait(PATIENCE_S)
        if self._cancelled or not answered:
            raise UserError("The calibration was cancelled, and nothing has changed.")

    def _run(self, plan: Plan, who: str) -> None:
        if old := self._station.setup.loaded_calibration:
            plan = replace(plan, mm_per_px=old.geometry.grid.mm_per_px)  # or models that know texture would refuse it
        try:
            with self._station.cameras_lent() as hardware:
                made, levels = guided_calibration(hardware, plan, self._operator)
                self._station.install_calibration(made.calibration, levels, who)
            made.write_report(self._station.folder.calibration_report)
            self.state = {"stage": "done", "facts": made.facts_and_notes(), "bands": made.bands}
        except Exception as error:  # or the page would wait for ever
            self.state = {"stage": "failed", "text": str(error)}
        finally:
            self._busy.release()
