"""The guided calibration on a running station, with a person at the dashboard as its operator."""

import logging
import threading
from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import replace
from typing import Any, Literal

from inline.commissioning.fitting import Calibrated
from inline.commissioning.guide import Plan, guided_calibration
from inline.commissioning.operator import Operator, Plate
from inline.domain.record import Record
from inline.errors import UserError
from inline.reports.page import Facts, Finding
from inline.station.station import Station

log = logging.getLogger(__name__)

PATIENCE_S = 1800


class CalibrationState(Record):
    stage: Literal["idle", "asking", "working", "doubting", "done", "cancelled", "failed"]
    """While it is `doubting`, an answer puts a calibration in force that is not good."""
    text: str = ""
    question: int = 0
    """Counts what has been asked, so that an answer cannot go to the next question."""
    findings: list[Finding] = []
    facts: Facts = []
    bands: list[dict[str, Any]] = []


class _CancelledError(UserError):
    pass


class CalibrationJob:
    """The dashboard polls `state`, and calls `answer` when the person has done as asked."""

    def __init__(self, station: Station, operator_for: Callable[[Operator], Operator]) -> None:
        self._station = station
        self._operator = operator_for(self)
        self._busy = threading.Lock()
        self._deciding = threading.Lock()  # a cancel comes wholly before the calibration is put in force, or after
        self._answered = threading.Event()
        self._cancelled = False
        self._questions = 0
        self.state = CalibrationState(stage="idle")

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
        with suppress(UserError):
            self.answer(cancel=True)
        self._busy.acquire()

    def answer(self, cancel: bool, question: int | None = None) -> None:
        with self._deciding:
            stage = self.state.stage
            if stage == "done":
                raise UserError("The new calibration is in force already. Roll it back if it is not wanted.")
            if cancel and stage in ("asking", "working", "doubting"):
                self._cancelled = True
                self.state = CalibrationState(stage="working", text="Cancelling.")
            elif stage in ("asking", "doubting") and question in (None, self.state.question):
                self.tell("Capturing." if stage == "asking" else "Putting it in force.")
            else:
                raise UserError("The calibration does not wait for that answer any more.")
            self._answered.set()

    def tell(self, words: str) -> None:
        if not self._cancelled:
            self.state = CalibrationState(stage="working", text=words)

    def ask(self, words: str, plate: Plate | None = None) -> None:
        self._wait_for_an_answer(CalibrationState(stage="asking", text=words))

    def _wait_for_an_answer(self, asking: CalibrationState) -> None:
        with self._deciding:
            self._end_if_cancelled()
            self._answered.clear()
            self._questions += 1
            self.state = asking.model_copy(update={"question": self._questions})
        if not self._answered.wait(PATIENCE_S):
            raise _CancelledError
        self._end_if_cancelled()

    def _end_if_cancelled(self) -> None:
        if self._cancelled:
            raise _CancelledError

    def _run(self, plan: Plan, who: str) -> None:
        if old := self._station.setup.loaded_calibration:
            # At another scale, models that know texture would refuse it.
            plan = replace(plan, mm_per_px=old.geometry.grid.mm_per_px, earlier=old)
        try:
            self._calibrate(plan, who)
        except _CancelledError:
            self.state = CalibrationState(
                stage="cancelled", text="The calibration was cancelled, and nothing has changed."
            )
        except Exception as error:  # or the page would wait for ever
            log.error("the calibration: %s", error, exc_info=not isinstance(error, UserError))
            if self.state.stage != "done":
                self.state = CalibrationState(stage="failed", text=self._station.folder.without_paths(str(error)))
        finally:
            self._busy.release()

    def _calibrate(self, plan: Plan, who: str) -> None:
        with ExitStack() as lending:
            hardware = lending.enter_context(self._station.cameras_lent())
            made, levels = guided_calibration(hardware, plan, self._operator)
            if not made.is_good:
                self._wait_for_an_answer(_report(made, "doubting"))
            with self._deciding:
                self._end_if_cancelled()
                self._station.install_calibration(made.calibration, levels, who)
                try:
                    lending.close()  # so that the station can be resumed as soon as it says "done"
                    made.write_report(self._station.folder.calibration_report)
                finally:
                    self.state = _report(made, "done")


def _report(made: Calibrated, stage: Literal["doubting", "done"]) -> CalibrationState:
    return CalibrationState(
        stage=stage, text=made.verdict, findings=made.findings, facts=made.facts_and_notes(), bands=made.bands
    )
