"""The inspection loop: every capture becomes exactly one stored result."""

import queue
import sqlite3
import threading
import time
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Any

from drivers.capture import Capture, Rig
from inline.errors import UserError
from inline.files.setup import Setup
from inline.grading.inspection import inspect_capture
from inline.grading.judge import Context, judge, outcome
from inline.station.gallery import Gallery
from inline.station.hardware import Hardware
from inline.station.metrics import Metrics
from inline.station.publisher import MOST_HELD, Publisher
from inline.station.recorder import Graded, Recorder
from inline.station.setup import misfit
from inline.store.database import Database
from inline.store.results import Result, Results
from models.part import Doubt

WAITING_CAPTURES = 4  # further triggers wait without their frames
IDLE_S = 0.2


@dataclass(frozen=True)
class _Waiting:
    capture: Capture
    time: str
    shed: bool


class Station:
    def __init__(self, hardware: Hardware, setup: Setup, database: Database) -> None:
        folder, config = hardware.folder, hardware.config
        self.hardware, self.config, self.setup, self.origin = hardware, config, setup, hardware.origin
        self.database, self.results = database, Results(database)
        self.gallery, self.metrics = Gallery(), Metrics()
        self.recorder = Recorder(folder.recordings, config)
        self.rig: Rig | None = None
        self.latest_seq: int = (self.results.latest() or {"seq": 0})["seq"]
        self._publisher = Publisher(self.results)
        self._waiting: queue.Queue[_Waiting] = queue.Queue(MOST_HELD)
        self._room_for_frames = threading.Semaphore(WAITING_CAPTURES)
        self._triggering, self._last_trigger_s = threading.Lock(), float("-inf")
        self.marking = threading.Lock()  # of laboratory samples
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._run, name="inspection", daemon=True)
        self.metrics.queue_depth.set_function(self._waiting.qsize)
        self.metrics.faults.set_function(lambda: len(self.faults()))
        self.results.remember_limits(setup.limits.id, setup.limits.model_dump_json(exclude_none=True))

    def start(self) -> None:
        self.recorder.start()
        self._thread.start()

    def stop(self) -> None:
        """Finish every part that has been triggered."""
        self._stopping.set()
        self._thread.join()
        self.recorder.stop()

    def trigger(self) -> None:
        if self.rig is None or self.config.trigger.source == "line":
            raise UserError('This station is triggered by its photo-eye. Set `trigger.source` to "software".')
        with self._triggering:
            if 1000 * (time.monotonic() - self._last_trigger_s) < self.config.trigger.min_gap_ms:
                raise UserError(f"The last trigger was under {self.config.trigger.min_gap_ms:g} ms ago.")
            self._last_trigger_s = time.monotonic()
        self.rig.trigger()

    def submit(self, capture: Capture) -> None:
        """Take a capture from the rig. A replay waits for room; a live rig never does."""
        triggered = datetime.fromtimestamp(time.time() - (time.monotonic() - capture.triggered_s), UTC)
        stamp = triggered.isoformat(timespec="milliseconds").replace("+00:00", "Z")
        shed = not self._room_for_frames.acquire(blocking=capture.recorded is not None)
        try:
            self._waiting.put_nowait(_Waiting(replace(capture, frames=()) if shed else capture, stamp, shed))
        except queue.Full:
            self._publisher.lost += 1

    def faults(self) -> list[str]:
        """What keeps parts from passing now."""
        devices = [f"{name}: {fault}" for name, fault in (self.rig.faults() if self.rig else {}).items()]
        others = [
            None if self._thread.is_alive() else "the inspection loop has stopped",
            self._calibration_misfit() if self.setup.calibration else "the station is not calibrated",
            None if self.setup.models else "the station has no model",
            self._publisher.fault,
        ]
        return devices + [fault for fault in others if fault]

    def status(self) -> dict[str, Any]:
        faults = self.faults()
        return {
            "name": self.config.name,
            "state": "error" if faults else "operational",
            "origin": self.origin,
            "faults": faults,
            "latest_seq": self.latest_seq or None,
            "waiting": self._waiting.qsize(),
            "lost_results": self._publisher.lost,
            "unrecorded_parts": self.recorder.missed,
            **self.setup.ids(),
        }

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
            try:
                waiting = self._waiting.get(timeout=IDLE_S)
            except queue.Empty:
                self._publish()
                continue
            graded = self._grade(waiting)
            stored = self._publish(graded.result)
            if not waiting.shed:
                self._room_for_frames.release()
            if stored:
                self.gallery.keep(graded := replace(graded, result=stored[-1]))
                self.recorder.offer(graded)

    def _grade(self, waiting: _Waiting) -> Graded:
        capture, setup, recorded = waiting.capture, self.setup, waiting.capture.recorded
        measured = inspect_capture(capture, setup, self.config.wavelengths_nm)
        context = Context.from_json(recorded["context"]) if recorded else self._context(waiting)
        result = {
            "time": recorded["result"]["time"] if recorded else waiting.time,
            "part_id": recorded["result"]["part_id"] if recorded else None,
            "source": self.config.name,
            "origin": self.origin,
            **outcome(measured, judge(measured, setup.limits, context)),
            "latency_ms": round(1000 * (time.monotonic() - capture.completed_s)),
            **setup.ids(),
        }
        return Graded(capture, setup, context, result)

    def _context(self, waiting: _Waiting) -> Context:
        fault = None
        if waiting.shed:
            fault = Doubt("overloaded", "parts came faster than the station could grade them")
        elif changed := self._calibration_misfit():
            fault = Doubt("not_calibrated", changed)
        age_ms = 1000 * (time.monotonic() - waiting.capture.triggered_s)
        return Context(fault, max(0.0, age_ms - self.config.deadline_ms))

    def _publish(self, *new: Result) -> list[Result]:
        stored = self._publisher.publish(*new)
        for result in stored:
            self.metrics.count(result)
            self.latest_seq = result["seq"]
        return stored
