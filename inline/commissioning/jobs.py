"""The guided calibration, daily check and gauge study on a running station."""

from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from typing import Literal

from calibration.calibration import Calibration
from inline.commissioning.daily_check import check_config, daily_check
from inline.commissioning.dialogue import Dialogue, DialogueState
from inline.commissioning.fitting import Calibrated
from inline.commissioning.guide import Plan, guided_calibration
from inline.commissioning.operator import Operator
from inline.commissioning.study import StudyPlan, guided_study
from inline.domain.clock import Clock
from inline.reports.check import check_verdict
from inline.station.station import Station
from inline.store import Store

OperatorFor = Callable[[Operator], Operator]  # the person, or the simulator on their behalf


class CalibrationJob:
    def __init__(self, station: Station, operator_for: OperatorFor) -> None:
        if_done = "The new calibration is in force already. Roll it back if it is not wanted."
        self.dialogue = Dialogue(station, "calibration", if_done)
        self._station = station
        self._operator = operator_for(self.dialogue)

    def start(self, plan: Plan, who: str) -> None:
        self.dialogue.start(partial(self._calibrate, plan, who))

    def _calibrate(self, plan: Plan, who: str) -> None:
        dialogue = self.dialogue
        if old := self._station.setup.loaded_calibration:
            # At another scale, models that know texture would refuse it.
            plan = replace(plan, mm_per_px=old.geometry.grid.mm_per_px, earlier=old)
        with ExitStack() as lending:
            hardware = lending.enter_context(self._station.cameras_lent())
            made, levels = guided_calibration(hardware, plan, self._operator)
            if not made.is_good:
                dialogue.wait_for_an_answer(_report(made, "doubting"))
            with dialogue.deciding:
                dialogue.end_if_cancelled()
                self._station.install_calibration(made.calibration, levels, who)
                try:
                    lending.close()  # so that the station can be resumed as soon as it says "done"
                    made.write_report(self._station.folder.calibration_report)
                finally:
                    dialogue.state = _report(made, "done")


def _report(made: Calibrated[Calibration], stage: Literal["doubting", "done"]) -> DialogueState:
    return DialogueState(
        stage=stage, text=made.verdict, findings=made.findings, facts=made.facts_and_notes(), bands=made.bands
    )


class QualityJob:
    """A daily check or a gauge study, one at a time."""

    def __init__(self, station: Station, operator_for: OperatorFor, store: Store, clock: Clock) -> None:
        self.dialogue = Dialogue(station, "check or study", "It is over, and on record.")
        self._station = station
        self._operator = operator_for(self.dialogue)
        self._store = store
        self._clock = clock

    def start_check(self, who: str) -> None:
        check_config(self._station.config, self._station.setup)
        self.dialogue.start(partial(self._check, who))

    def start_study(self, plan: StudyPlan, who: str) -> None:
        self.dialogue.start(partial(self._study, plan.checked(self._station.config, self._station.setup), who))

    def _check(self, who: str) -> None:
        station = self._station
        with station.cameras_lent() as hardware:
            check = daily_check(hardware, station.setup, self._operator, station.record_check, who, self._clock)
        then = "Clear the belt, and resume." if check.passed else "Its record says what to mend."
        self._end(f"{check_verdict(check)} Count the test pieces. {then}")

    def _study(self, plan: StudyPlan, who: str) -> None:
        with self._station.cameras_lent() as hardware:
            study = guided_study(hardware, self._station.setup, plan, self._operator, who, self._clock)
            number = self._store.studies.add(study).id
        self._end(f"Gauge study {number} is done. Clear the belt, and resume.")

    def _end(self, words: str) -> None:
        with self.dialogue.deciding:
            self.dialogue.state = DialogueState(stage="done", text=words)
