"""The inspection loop: every capture becomes exactly one stored result."""

import fcntl
import queue
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Any

from drivers.capture import Capture
from drivers.rig import Rig
from inline.errors import UserError
from inline.files.config import StationConfig, StationFolder
from inline.grading.judge import Context, judge, outcome
from inline.station.gallery import Gallery
from inline.station.hardware import running_rig
from inline.station.inspection import Inspection, inspect_capture
from inline.station.metrics import Metrics
from inline.station.publisher import MOST_HELD, Publisher
from inline.station.setup import Setup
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
    def __init__(self, config: StationConfig, setup: Setup, results: Results) -> None:
        self.config, self.setup, self.results = config, setup, results
        self.gallery, self.metrics = Gallery(config.wavelengths_nm), Metrics()
        self.rig: Rig | None = None
        self._publisher = Publisher(results)
        self._waiting: queue.Queue[_Waiting] = queue.Queue(MOST_HELD)
        self._room_for_frames = threading.Semaphore(WAITING_CAPTURES)
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._run, name="inspection", daemon=True)
        self.metrics.queue_depth.set_function(self._waiting.qsize)
        self.metrics.faults.set_function(lambda: len(self.faults()))
        results.remember_limits(setup.limits.id, setup.limits.model_dump_json(exclude_none=True))

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        """Finish every part that has been triggered."""
        self._stopping.set()
        self._thread.join()

    def submit(self, capture: Capture) -> None:
        """Take a capture from the rig, without blocking it."""
        triggered = datetime.fromtimestamp(time.time() - (time.monotonic() - capture.triggered_s), UTC)
        stamp = triggered.isoformat(timespec="milliseconds").replace("+00:00", "Z")
        shed = not self._room_for_frames.acquire(blocking=False)
        try:
            self._waiting.put_nowait(_Waiting(replace(capture, frames=()) if shed else capture, stamp, shed))
        except queue.Full:
            self._publisher.lost += 1

    def faults(self) -> list[str]:
        """What keeps parts from passing now."""
        cameras = self.rig.faults if self.rig else {}
        found = [f"camera {name}: {fault}" for name, fault in cameras.items() if fault]
        checks = {
            "the inspection loop has stopped": not self._thread.is_alive(),
            "the station is not calibrated": self.setup.calibration is None,
            "the station has no model": not self.setup.models,
            self._publisher.fault or "": self._publisher.fault,
        }
        return found + [fault for fault, present in checks.items() if present]

    def status(self) -> dict[str, Any]:
        faults, latest = self.faults(), self.results.latest()
        return {
            "name": self.config.name,
            "state": "error" if faults else "operational",
            "origin": self.config.origin,
            "faults": faults,
            "latest_seq": latest["seq"] if latest else None,
            "waiting": self._waiting.qsize(),
            "lost_results": self._publisher.lost,
            **self.setup.ids(),
        }

    def _run(self) -> None:
        while not (self._stopping.is_set() and self._waiting.empty()):
            try:
                waiting = self._waiting.get(timeout=IDLE_S)
            except queue.Empty:
                self._publish()
                continue
            stored = self._publish(self._grade(waiting))
            if not waiting.shed:
                self._room_for_frames.release()
                if stored:
                    self.gallery.keep(stored[-1]["seq"], waiting.capture, self.setup)

    def _grade(self, waiting: _Waiting) -> Result:
        capture = waiting.capture
        if waiting.shed:
            inspection = Inspection(fault=Doubt("overloaded", "parts came faster than the station could grade them"))
        else:
            inspection = inspect_capture(capture, self.setup, self.config.wavelengths_nm)
        now_s = time.monotonic()
        late_by_ms = max(0.0, 1000 * (now_s - capture.triggered_s) - self.config.deadline_ms)
        judgement = judge(inspection.measured, self.setup.limits, Context(inspection.fault, late_by_ms))
        return {
            "time": waiting.time,
            "part_id": None,
            "source": self.config.name,
            "origin": self.config.origin,
            **outcome(inspection.measured, judgement),
            "latency_ms": round(1000 * (now_s - capture.completed_s)),
            **self.setup.ids(),
        }

    def _publish(self, *new: Result) -> list[Result]:
        stored = self._publisher.publish(*new)
        for result in stored:
            self.metrics.count(result)
        return stored


@contextmanager
def sole_use(folder: StationFolder) -> Iterator[None]:
    """The kernel lets go of this lock however the process ends."""
    with (folder.path / ".lock").open("a") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise UserError(f"Another process is using the station {folder.path}. Stop it first.") from None
        yield


@contextmanager
def running_station(folder: StationFolder, config: StationConfig) -> Iterator[Station]:
    with ExitStack() as stack:
        stack.enter_context(sole_use(folder))
        setup = Setup.load(folder, config)
        database = stack.enter_context(closing(Database(folder.database, config.origin)))
        station = Station(config, setup, Results(database))
        station.start()
        stack.callback(station.stop)
        station.rig = stack.enter_context(running_rig(config, station.submit))
        yield station
