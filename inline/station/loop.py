"""The inspection loop: every capture becomes exactly one result."""

import logging
import queue
import threading
from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import timedelta
from functools import partial

from drivers.capture import Capture
from inline.domain.clock import Clock, stamp
from inline.domain.graded import Context
from inline.domain.reasons import Reason
from inline.domain.release import RELEASE
from inline.domain.result import NewResult, Origin, PartLabel
from inline.domain.setup import Setup
from inline.files.journal import Journal
from inline.grading.inspection import inspect_capture, measuring_failed
from inline.grading.judge import judge, outcome
from inline.grading.measure import Measured
from inline.monitoring.instrument_drift import UNCHECKED, InstrumentCheck
from inline.pictures.small import shrunk, small_picture
from inline.station.check_gate import CheckGate
from inline.station.devices import Devices
from inline.station.intake import Arrived
from inline.station.publisher import Publisher, Unpublished
from inline.station.running_label import RunningLabel
from inline.station.setup_history import SetupHistory
from inline.station.tracking import PartTracker
from inline.station.washdown import Washdown
from models.core.findings import Doubt, Drawing

log = logging.getLogger(__name__)

WAITING_CAPTURES = 4  # further triggers wait without their frames
MOST_WAITING = 50_000
IDLE_S = 0.2
HALTED = Doubt(Reason.halted, "the station is halted")
CHECK_FAILED = Doubt(Reason.check_failed, "the last daily check failed")
OVERLOADED = Doubt(Reason.overloaded, "parts came faster than the station could grade them")


@dataclass(frozen=True)
class _Waiting:
    capture: Capture
    time: str
    label: PartLabel
    label_doubt: Doubt | None
    halted: bool
    shed: bool  # its frames were dropped, because too many were waiting
    arrived: Arrived | None = None  # from a watched folder, and measured already


class InspectionLoop:
    """`submit` runs on a rig's threads, and all else on the inspection thread."""

    def __init__(
        self,
        origin: Origin,
        devices: Devices,
        setups: SetupHistory,
        tracker: PartTracker,
        running: RunningLabel,
        washdown: Washdown,
        check_gate: CheckGate,
        publisher: Publisher,
        journal: Journal,
        clock: Clock,
        feed_watchdog: Callable[[], None],
    ) -> None:
        self._origin = origin
        self._devices = devices
        self._setups = setups
        self._tracker = tracker
        self._running = running
        self._washdown = washdown
        self._check_gate = check_gate
        self._publisher = publisher
        self._journal = journal
        self._clock = clock
        self._feed_watchdog = feed_watchdog
        self._waiting: queue.Queue[_Waiting] = queue.Queue(MOST_WAITING)
        self._room_for_frames = threading.Semaphore(WAITING_CAPTURES)
        self._grading = False
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._run, name="inspection", daemon=True)
        self._last_measured: tuple[Capture, Measured] | None = None
        self.heartbeat = 0
        self.last_trigger_s = clock.monotonic()
        self.lost_frames = 0
        self.lost_triggers = 0

    @property
    def is_running(self) -> bool:
        return self._thread.is_alive()

    @property
    def queue_depth(self) -> int:
        return self._waiting.qsize()

    @property
    def busy(self) -> bool:
        return self._grading or not self._waiting.empty()

    def measured_of(self, capture: Capture) -> Measured | None:
        """All that was found in a capture, if it is the latest. Keeping more would take too much memory."""
        last = self._last_measured
        return last[1] if last and last[0] is capture else None

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        """Finish every part that has been triggered."""
        self._stopping.set()
        self._thread.join()

    def submit(self, capture: Capture) -> None:
        """Take a capture from the rig. A replay waits for room; a live rig never does."""
        self._journal.captured += 1
        self.last_trigger_s = capture.triggered_s
        self.lost_frames += len(capture.frames) - len(capture.pixels)
        if capture.recorded:
            recorded = NewResult.model_validate(capture.recorded["result"])
            time, label, label_doubt = recorded.time, recorded.part_label, None
        else:
            time = self._stamp(capture.triggered_s)
            label, label_doubt = self._tracker.bind(capture.triggered_s)
        halted = self._washdown.halted
        shed = not self._room_for_frames.acquire(blocking=capture.recorded is not None)
        if halted or shed:
            capture = replace(capture, frames=())
        try:
            self._waiting.put_nowait(_Waiting(capture, time, label, label_doubt, halted, shed))
        except queue.Full:
            self.lost_triggers += 1

    def submit_arrived(self, arrived: Arrived) -> None:
        """It waits for room. The journal does not count it, since its file is graded again if a kill loses it."""
        self._room_for_frames.acquire()
        self.last_trigger_s = arrived.taken_up_s
        capture = Capture((), arrived.taken_up_s, arrived.taken_up_s)
        label = PartLabel(part_id=arrived.part.part_id)
        self._waiting.put(_Waiting(capture, self._stamp(capture.triggered_s), label, None, False, False, arrived))

    def _stamp(self, monotonic_s: float) -> str:
        return stamp(self._clock.now() - timedelta(seconds=self._clock.monotonic() - monotonic_s))

    def _run(self) -> None:
        while not (self._stopping.is_set() and self._waiting.empty()):
            try:
                self._beat()
                self._take_the_next()
            except Exception:
                log.exception("the inspection loop failed, and goes on")
                self._stopping.wait(IDLE_S)
        self._publisher.publish()

    def _take_the_next(self) -> None:
        try:
            waiting = self._waiting.get(timeout=IDLE_S)
        except queue.Empty:
            self._publisher.publish()
            return
        self._grading = True
        try:
            part = self._grade(self._with_the_running_label(waiting))
        except BaseException:
            self.lost_triggers += 1
            raise
        finally:
            self._grading = False
            if not waiting.shed:
                self._room_for_frames.release()
        self._publisher.add(part, more_are_waiting=not self._waiting.empty())

    def _with_the_running_label(self, waiting: _Waiting) -> _Waiting:
        """What was announced for the part itself comes first."""
        if waiting.capture.recorded:
            return waiting
        running = self._running.at(waiting.capture.triggered_s)
        return replace(waiting, label=running.model_copy(update=waiting.label.model_dump(exclude_none=True)))

    def _beat(self) -> None:
        """A hung driver stops the heartbeat, so that the PLC sees it and systemd restarts the station."""
        if not any(fault.code == "device_hung" for fault in self._devices.faults()):
            self.heartbeat += 1
            self._feed_watchdog()

    def _grade(self, waiting: _Waiting) -> Unpublished:
        taken_up_s = self._clock.monotonic()
        capture = waiting.capture
        setup, watch = self._setups.in_force  # read once, so that a change falls between two parts
        setup, part = (waiting.arrived.setup, waiting.arrived.part) if waiting.arrived else (setup, None)
        try:
            misfit = self._devices.misfit(setup.calibration)
            wavelengths_nm, expected = self._devices.config.wavelengths_nm, waiting.label.expected_product
            measured = part.measured if part else inspect_capture(capture, setup, wavelengths_nm, expected=expected)
            self._last_measured = capture, measured
            instrument = watch.check_part(capture, measured) if watch else UNCHECKED
            context = self._context(waiting, setup, misfit, instrument.distrust)
            result = self._result(waiting, setup, measured, context, instrument)
            result.model_dump_json()  # what cannot be written must fail here, where it costs only this part
        except BaseException as error:  # a plug-in may even try to end the process
            context = self._context(waiting, setup, None, None)
            measured = measuring_failed(error)
            result = self._result(waiting, setup, measured, context, UNCHECKED)
        drawing = part.drawing if part else None
        draw_small = partial(_small_picture, measured, drawing)
        return Unpublished(capture, setup, context, result, taken_up_s, self._clock.monotonic(), drawing, draw_small)

    def _result(
        self, waiting: _Waiting, setup: Setup, measured: Measured, context: Context, instrument: InstrumentCheck
    ) -> NewResult:
        judged = outcome(measured, judge(measured, setup.limits, context))
        return NewResult(
            time=waiting.time,
            source=self._devices.config.name,
            origin=self._origin,
            release=RELEASE,
            steady=instrument.steady,
            latency_ms=round(1000 * (self._clock.monotonic() - waiting.capture.completed_s)),
            arrival=waiting.arrived.arrival if waiting.arrived else None,
            **dict(waiting.label),
            **dict(judged),
            **dict(setup.ids),
        )

    def _context(self, waiting: _Waiting, setup: Setup, misfit: str | None, distrust: str | None) -> Context:
        if waiting.capture.recorded:
            return Context.from_json(waiting.capture.recorded["context"])
        expected = waiting.label.expected_product
        is_unknown = expected is not None and not setup.knows(expected)
        gravest_first = (
            HALTED if waiting.halted else None,
            OVERLOADED if waiting.shed else None,
            CHECK_FAILED if self._check_gate.has_failed else None,
            Doubt(Reason.not_calibrated, misfit) if misfit else None,
            Doubt(Reason.instrument_drift, distrust) if distrust else None,
            waiting.label_doubt,
            Doubt(Reason.not_identified, f"{expected} is expected, and no model knows it") if is_unknown else None,
        )
        age_ms = 1000 * (self._clock.monotonic() - waiting.capture.triggered_s)
        late_by_ms = max(0.0, age_ms - self._devices.config.deadline_ms)
        return Context(next(filter(None, gravest_first), None), late_by_ms, expected)


def _small_picture(measured: Measured, drawing: Drawing | None) -> bytes | None:
    if drawing:
        return shrunk(drawing.marked)
    return small_picture(measured.cube, measured.findings) if measured.cube else None
