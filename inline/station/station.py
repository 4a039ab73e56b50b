"""The inspection loop: every capture becomes exactly one stored result."""

import queue
import sqlite3
import threading
import time
from collections import OrderedDict
from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from datetime import UTC, datetime, timedelta

from drivers.capture import Capture, Rig
from drivers.reconnecting import HUNG, NOT_CONNECTED
from inline.domain.clock import stamp
from inline.domain.names import folded, listing
from inline.errors import UserError
from inline.files.recordings import capture_file, day_folder
from inline.files.setup_archive import Setup
from inline.grading.inspection import inspect_capture
from inline.grading.judge import Context, judge, outcome
from inline.monitoring.instrument_drift import InstrumentWatch
from inline.monitoring.metrics import Metrics
from inline.station.gallery import Gallery
from inline.station.hardware import Hardware
from inline.station.publisher import MOST_HELD, Publisher
from inline.station.recorder import Graded, Recorder
from inline.station.setup_checks import misfit
from inline.station.tracking import Label, Labels
from inline.store.database import Database
from inline.store.results import Result, Results
from models.core.findings import Doubt

WAITING_CAPTURES = 4  # further triggers wait without their frames
IDLE_S = 0.2
TEST_CAPTURE_S = 30
MOST_TIMINGS = 10_000
NOT_SET_UP = ("the station is not calibrated", "the station has no model")
HALTED = Doubt("halted", "the station is halted")
OVERLOADED = Doubt("overloaded", "parts came faster than the station could grade them")


@dataclass(frozen=True)
class _Waiting:
    capture: Capture
    time: str
    label: Label
    doubt: Doubt | None
    shed: bool


class Station:
    def __init__(
        self, hardware: Hardware, setup: Setup, database: Database, alive: Callable[[], None] = lambda: None
    ) -> None:
        self.hardware, self.config, self.origin = hardware, hardware.config, hardware.origin
        self.database, self.results = database, Results(database)
        self.gallery, self.metrics, self.publisher = Gallery(), Metrics(), Publisher(self.results)
        self.recorder = Recorder(hardware.folder.recordings, self.config)
        self.labels = Labels(database, self.config.parts)
        self.rig: Rig | None = None
        self.latest_seq: int = (self.results.latest() or {"seq": 0})["seq"]
        self.last_trigger_s, self.lost_frames = time.monotonic(), 0
        self.halted: bool = database.fact("halted", False)
        self.heartbeat, self._alive = 0, alive
        # For the latest results of this run, by seq: when each was triggered and published, on the monotonic clock.
        self.timings: OrderedDict[int, tuple[float, float]] = OrderedDict()
        self._test_captures: queue.Queue[Capture] | None = None
        self.marking = threading.Lock()  # of laboratory samples
        self._waiting: queue.Queue[_Waiting] = queue.Queue(MOST_HELD)
        self._room_for_frames = threading.Semaphore(WAITING_CAPTURES)
        self._between_parts, self._triggering = threading.Lock(), threading.Lock()
        self._asked_s = float("-inf")
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._run, name="inspection", daemon=True)
        self.use(setup)

    def start(self) -> None:
        self.recorder.start()
        self._thread.start()

    def stop(self) -> None:
        """Finish every part that has been triggered."""
        self._stopping.set()
        self._thread.join()
        self.recorder.stop()

    def use(self, setup: Setup) -> None:
        """Judge by this from the next part on."""
        self.results.remember_limits(setup.limits.id, setup.limits.model_dump_json(exclude_none=True))
        watch = InstrumentWatch(self.database, self.config, setup.calibration) if setup.calibration else None
        with self._between_parts:
            self.setup, self.watch = setup, watch

    @property
    def queue_depth(self) -> int:
        return self._waiting.qsize()

    @property
    def state(self) -> str:
        """Named as in OPC UA Machine Vision."""
        if self.halted:
            return "halted"
        faults = self.faults()
        if self.rig is None or (faults and all(each.endswith((NOT_CONNECTED, *NOT_SET_UP)) for each in faults)):
            return "preoperational"
        return "error" if faults else "operational"

    @property
    def busy(self) -> bool:
        return self._between_parts.locked() or not self._waiting.empty()

    def test_capture(self) -> Capture:
        """One that is no part's. Only while halted."""
        assert self.rig is not None
        captures: queue.Queue[Capture] = queue.Queue()
        self._test_captures = captures
        try:
            time.sleep(self.hardware.timing.min_gap_s)
            self.rig.trigger()
            return captures.get(timeout=TEST_CAPTURE_S)
        except queue.Empty:
            raise UserError("The cameras sent no frames.") from None
        finally:
            self._test_captures = None

    def with_frames(self, result: Result) -> Result:
        """The result, and whether its frames are still kept."""
        folder, seq = self.hardware.folder, result["seq"]
        files = (capture_file(each, seq) for each in (day_folder(folder.recordings, result), folder.laboratory))
        whole = result["calibration"] is not None and result["reason_code"] != "bad_capture"
        return result | {
            "has_frames": whole and (self.gallery.get(seq) is not None or any(file.exists() for file in files))
        }

    def products(self) -> list[str]:
        """Those that a model names or, where none does, those that have limits."""
        named = next(filter(None, (saved.content.labels() for saved in self.setup.models.values())), None)
        return named or [name for name in self.setup.limits.limits if name != "all"]

    def product_named(self, typed: str | None) -> str | None:
        known = {folded(name): name for name in self.products()}
        if typed and self.setup.models and folded(typed) not in known:
            raise UserError(f"{typed!r} is not one of this station's products: {listing(self.products()) or 'none'}.")
        return known.get(folded(typed), typed) if typed else None

    def trigger(self) -> None:
        if self.rig is None or self.config.trigger.source == "line":
            raise UserError('This station is triggered by its photo-eye. Set `trigger.source` to "software".')
        with self._triggering:
            if 1000 * (time.monotonic() - self._asked_s) < self.config.trigger.min_gap_ms:
                raise UserError(f"The last trigger was under {self.config.trigger.min_gap_ms:g} ms ago.")
            self._asked_s = time.monotonic()
        self.rig.trigger()

    def submit(self, capture: Capture) -> None:
        """Take a capture from the rig. A replay waits for room; a live rig never does."""
        if (test_captures := self._test_captures) is not None:
            return test_captures.put(capture)
        self.last_trigger_s = capture.triggered_s
        self.lost_frames += len(capture.frames) - len(capture.pixels)
        if capture.recorded:
            then = capture.recorded["result"]
            when, label, doubt = then["time"], Label(**{name: then[name] for name in asdict(Label())}), None
        else:
            when = stamp(datetime.now(UTC) - timedelta(seconds=time.monotonic() - capture.triggered_s))
            label, doubt = self.labels.bind(capture.triggered_s)
        if self.halted:
            capture, doubt = replace(capture, frames=()), HALTED
        shed = not self._room_for_frames.acquire(blocking=capture.recorded is not None)
        try:
            self._waiting.put_nowait(
                _Waiting(replace(capture, frames=()) if shed else capture, when, label, doubt, shed)
            )
        except queue.Full:
            self.publisher.lost += 1
        return None

    def faults(self) -> list[str]:
        """What keeps parts from passing now."""
        devices = [f"{name}: {fault}" for name, fault in (self.rig.faults() if self.rig else {}).items()]
        others = [
            None if self._thread.is_alive() else "the inspection loop has stopped",
            self._calibration_misfit() if self.setup.calibration else NOT_SET_UP[0],
            None if self.setup.models else NOT_SET_UP[1],
            self.publisher.fault,
        ]
        return devices + [fault for fault in others if fault]

    def _calibration_misfit(self) -> str | None:
        calibration = self.setup.calibration
        now = self.hardware.instrument(self.rig) if self.rig else None
        if calibration is None or now is None:
            return None
        try:
            # A calibration made from files does not know its cameras, and is tied to those it first meets.
            then = calibration.content.instrument or self.database.first_seen(f"instrument {calibration.id}", now)
        except sqlite3.Error as error:
            return f"the calibration cannot be checked: {error}"
        return misfit(then, now, self.config.wavelengths_nm)

    def _run(self) -> None:
        while not (self._stopping.is_set() and self._waiting.empty()):
            if not (self.rig and any(fault == HUNG for fault in self.rig.faults().values())):
                self.heartbeat += 1
                self._alive()
            try:
                waiting = self._waiting.get(timeout=IDLE_S)
            except queue.Empty:
                self._publish()
                continue
            stages, capture = self.metrics.stages, waiting.capture
            stages.labels("queue").observe(time.monotonic() - capture.completed_s)
            with self._between_parts, stages.labels("measure").time():
                graded = self._grade(waiting)
            with stages.labels("store").time():
                self._publish(graded)
            stages.labels("total").observe(time.monotonic() - capture.completed_s)
            if not waiting.shed:
                self._room_for_frames.release()

    def _grade(self, waiting: _Waiting) -> Graded:
        capture, setup = waiting.capture, self.setup
        measured = inspect_capture(capture, setup, self.config.wavelengths_nm)
        steady, distrust = self.watch.see(capture, measured) if self.watch else (False, None)
        context = (
            Context.from_json(capture.recorded["context"]) if capture.recorded else self._context(waiting, distrust)
        )
        result = {
            "time": waiting.time,
            "source": self.config.name,
            "origin": self.origin,
            **asdict(waiting.label),
            **outcome(measured, judge(measured, setup.limits, context)),
            "steady": steady,
            "latency_ms": round(1000 * (time.monotonic() - capture.completed_s)),
            **setup.ids(),
        }
        return Graded(capture, setup, context, result)

    def _context(self, waiting: _Waiting, distrust: str | None) -> Context:
        changed = self._calibration_misfit()
        faults = (
            HALTED if waiting.doubt is HALTED else None,
            OVERLOADED if waiting.shed else None,
            Doubt("not_calibrated", changed) if changed else None,
            Doubt("instrument_drift", distrust[0].lower() + distrust[1:]) if distrust else None,
            waiting.doubt,
        )
        late_by_ms = max(0.0, 1000 * (time.monotonic() - waiting.capture.triggered_s) - self.config.deadline_ms)
        return Context(next(filter(None, faults), None), late_by_ms, waiting.label.expected_product)

    def _publish(self, graded: Graded | None = None) -> None:
        stored: list[Result] = self.publisher.publish(*[graded.result] if graded else [])
        if graded and stored:
            self.timings[stored[-1]["seq"]] = graded.capture.triggered_s, time.monotonic()
            if len(self.timings) > MOST_TIMINGS:
                self.timings.popitem(last=False)
            self.gallery.keep(graded := replace(graded, result=stored[-1]))
            self.recorder.offer(graded)
        for result in stored:
            self.metrics.parts.labels(result["verdict"], result["reason_code"]).inc()
            self.latest_seq = result["seq"]
